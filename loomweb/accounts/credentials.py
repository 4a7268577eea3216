"""Finds the person behind a request, a token or a link."""

import hashlib

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from loomweb.accounts.models import Link
from loomweb.base.errors import BadInput, NotAllowed, NotFound
from loomweb.base.text import storable
from loomweb.server.prepared import prepared


def hashed(secret: str) -> str:
    """The secrets are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def person(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise NotAllowed("sign in first")
    return request.user


def names_like(typed: str) -> list[str]:
    """The stored name that is spelled just so, or else all that differ from it only by case."""
    name = User.normalize_username(storable(typed.strip()))
    if User.objects.filter(username=name).exists():
        return [name]
    # SQLite folds only ASCII, so the database cannot be asked.
    stored = User.objects.values_list("username", flat=True)
    return sorted(other for other in stored if other.casefold() == name.casefold())


def stored_name(typed: str) -> str | None:
    names = names_like(typed)
    return names[0] if len(names) == 1 else None


def user_named(name: str) -> User:
    names = names_like(name)
    if not names:
        raise NotFound(f"there is no user {name[:150]!r}: an admin can add one")
    if len(names) > 1:
        raise BadInput(f"{name!r} could be {' or '.join(names)}: type it in its exact letter case")
    return User.objects.get(username=names[0])


@prepared
def holders_of(token_hash: str) -> QuerySet[User]:
    return User.objects.filter(tokens__hash=token_hash, is_active=True)


def user_of_token(secret: str) -> User | None:
    return next(iter(holders_of(hashed(secret))), None)


def live_link(secret: str, purpose: Link.Purpose) -> Link | None:
    links = Link.objects.filter(purpose=purpose, expires__gt=timezone.now(), user__is_active=True)
    return links.select_related("user").filter(hash=hashed(secret)).first()


def require_admin(user: User, act: str) -> None:
    if not user.is_superuser:
        raise NotAllowed(f"only an admin can {act}")
