"""Changes to accounts. Each writes its audit record in the same transaction."""

import secrets
from datetime import timedelta
from typing import Literal

from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from loomweb.accounts.credentials import hashed
from loomweb.accounts.models import Link, Token
from loomweb.accounts.signals import announce
from loomweb.audit.actions import record
from loomweb.audit.roles import AUDITOR_GROUP
from loomweb.errors import BadInput, Conflict, NotFound
from loomweb.instructions.text import one_line, storable

SiteRole = Literal["user", "auditor", "admin"]

OWNER = "owner"
LIFETIMES = {Link.Purpose.SIGN_IN: timedelta(days=1), Link.Purpose.PASSWORD: timedelta(days=7)}


@transaction.atomic
def owner() -> User:
    """The admin that commands act as. It has no password until one is set."""
    user, is_new = User.objects.get_or_create(
        username=OWNER, defaults={"is_superuser": True, "is_staff": True, "password": "!"}
    )
    if is_new:
        record("user.added", actor=OWNER, user=OWNER, role="admin")
    return user


@transaction.atomic
def add_user(name: str, role: SiteRole = "user", email: str = "", *, actor: str) -> User:
    user = User(username=User.normalize_username(storable(name.strip())), email=email.strip())
    user.set_unusable_password()
    try:
        user.clean_fields()
    except ValidationError as error:
        raise BadInput(f"cannot add {name[:150]!r}: {' '.join(error.messages)}") from None
    if user.username.lower() == OWNER or User.objects.filter(username__iexact=user.username):
        raise Conflict(f"there is already a user {user.username}")
    if user.email and User.objects.filter(email__iexact=user.email):
        raise Conflict(f"another user has the address {user.email}")
    user.save()
    give_role(user, role)
    record("user.added", actor=actor, user=user.username, role=role)
    return user


def give_role(user: User, role: SiteRole) -> None:
    user.is_superuser = user.is_staff = role == "admin"
    user.save(update_fields=["is_superuser", "is_staff"])
    user.groups.set(
        [Group.objects.get_or_create(name=AUDITOR_GROUP)[0]] if role == "auditor" else []
    )


def require_someone_else(user: User, actor: User) -> None:
    if user == actor:
        raise BadInput("ask another admin to do that, so that you cannot lock yourself out")


@transaction.atomic
def set_role(user: User, role: SiteRole, *, actor: User) -> None:
    require_someone_else(user, actor)
    give_role(user, role)
    record("user.role", actor=actor.username, user=user.username, role=role)
    announce(user.pk)


@transaction.atomic
def set_active(user: User, active: bool, *, actor: User) -> None:
    require_someone_else(user, actor)
    user.is_active = active
    user.save(update_fields=["is_active"])
    user.links.all().delete()
    record("user.enabled" if active else "user.disabled", actor=actor.username, user=user.username)
    announce(user.pk)


@transaction.atomic
def issue_link(user: User, purpose: Link.Purpose, *, actor: str) -> str:
    """The link's path. It ends any earlier link with the same purpose."""
    secret = secrets.token_urlsafe(32)
    user.links.filter(purpose=purpose).delete()
    expires = timezone.now() + LIFETIMES[purpose]
    Link.objects.create(user=user, purpose=purpose, hash=hashed(secret), expires=expires)
    if purpose == Link.Purpose.PASSWORD:
        record("user.invited", actor=actor, user=user.username)
    return reverse(f"{purpose}-link", args=[secret])


def spend(link: Link) -> None:
    if not link.delete()[0]:
        raise NotFound("this link has just been used")


@transaction.atomic
def set_password(user: User, password: str, link: Link | None = None) -> None:
    """It ends the user's other sessions."""
    if link:
        spend(link)
    user.set_password(password)
    user.save(update_fields=["password"])
    record("user.password", actor=user.username)
    announce(user.pk)


@transaction.atomic
def create_token(user: User, label: str, *, actor: str) -> str:
    secret = f"loom_{secrets.token_urlsafe(32)}"
    label = one_line(storable(label))[:100] or "unnamed"
    Token.objects.create(user=user, label=label, hash=hashed(secret))
    record("token.created", actor=actor, user=user.username, label=label)
    return secret


@transaction.atomic
def revoke_token(user: User, token_id: int) -> None:
    token = user.tokens.filter(pk=token_id).first()
    if token is None:
        raise NotFound("you have no such token")
    token.delete()
    record("token.revoked", actor=user.username, user=user.username, label=token.label)
    announce(user.pk)
