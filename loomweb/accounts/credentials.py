"""Finds the person behind a request, a token or a link."""

import hashlib

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from loomweb.accounts.models import Link
from loomweb.errors import NotAllowed, NotFound
from loomweb.instructions.text import storable
from loomweb.prepared import prepared


def hashed(secret: str) -> str:
    """The secrets are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def person(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise NotAllowed("sign in first")
    return request.user


def user_named(name: str) -> User:
    user = User.objects.filter(username=User.normalize_username(storable(name.strip()))).first()
    if user is None:
        raise NotFound(f"there is no user {name[:150]!r}: an admin can add one")
    return user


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
