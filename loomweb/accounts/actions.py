"""Changes to accounts. Each writes its audit record in the same transaction."""

import secrets
from datetime import timedelta
from typing import Literal

from django.apps import apps
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from loomweb.accounts import throttle, vault
from loomweb.accounts.credentials import hashed, names_like
from loomweb.accounts.models import Link, Token
from loomweb.accounts.signals import announce
from loomweb.audit.actions import record
from loomweb.audit.roles import AUDITOR_GROUP
from loomweb.base.errors import BadInput, Conflict, NotFound
from loomweb.base.text import one_line, storable

SiteRole = Literal["user", "auditor", "admin"]

OWNER = "owner"
LIFETIMES = {Link.Purpose.SIGN_IN: timedelta(days=1), Link.Purpose.PASSWORD: timedelta(days=7)}


class AddressTaken(Conflict):
    pass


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
    if taken := [OWNER] if user.username.casefold() == OWNER else names_like(user.username):
        raise Conflict(f"there is already a user {taken[0]}")
    require_free_address(user)
    user.save()
    give_role(user, role)
    record("user.added", actor=actor, user=user.username, role=role)
    return user


def require_free_address(user: User) -> None:
    holders = User.objects.filter(email__iexact=user.email).exclude(pk=user.pk)
    if user.email and (holder := holders.first()):
        raise AddressTaken(f"the user {holder} already has the address {user.email}")


def lock(user: User) -> None:
    """Also reads the user afresh, so that two admins' changes come one after the other."""
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))


def require_unchanged(what: str, now: str, was: str | None) -> None:
    """`was` is what the page showed when its form was sent."""
    if was is not None and was != now:
        raise Conflict(f"nothing was saved: {what} has meanwhile become {now or 'empty'}")


@transaction.atomic
def set_email(user: User, email: str, *, actor: str, was: str | None = None) -> None:
    """Whoever holds the address can claim the account by single sign-on, so it is for admins."""
    lock(user)
    before, email = user.email, storable(email.strip())
    if email == before:
        return
    require_unchanged(f"the address of {user}", before, was)
    try:
        user.email = User._meta.get_field("email").clean(email, user)
    except ValidationError as error:
        raise BadInput(f"cannot use {email[:254]!r}: {' '.join(error.messages)}") from None
    require_free_address(user)
    user.save(update_fields=["email"])
    if email.lower() != before.lower() and apps.is_installed("allauth.socialaccount"):
        apps.get_model("socialaccount.SocialAccount").objects.filter(user=user).delete()
    record("user.email", actor=actor, user=user.username, email=email, was={"email": before})


def role_of(user: User) -> SiteRole:
    if user.is_superuser:
        return "admin"
    return "auditor" if any(group.name == AUDITOR_GROUP for group in user.groups.all()) else "user"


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
def set_role(user: User, role: SiteRole, *, actor: User, was: str | None = None) -> None:
    require_someone_else(user, actor)
    lock(user)
    if role == (before := role_of(user)):
        return
    require_unchanged(f"the role of {user}", before, was)
    give_role(user, role)
    record("user.role", actor=actor.username, user=user.username, role=role, was={"role": before})
    announce(user.pk)


@transaction.atomic
def set_active(user: User, active: bool, *, actor: User) -> None:
    require_someone_else(user, actor)
    lock(user)
    if user.is_active == active:
        return
    user.is_active = active
    user.save(update_fields=["is_active"])
    # On enabling too: the first release left a disabled person their sessions and tokens.
    end_access(user, actor=actor.username)
    record("user.enabled" if active else "user.disabled", actor=actor.username, user=user.username)
    announce(user.pk)


def end_access(user: User, *, actor: str) -> None:
    user.links.all().delete()
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()
    labels = [token.label for token in user.tokens.all()]
    user.tokens.all().delete()
    for label in labels:
        record("token.revoked", actor=actor, user=user.username, label=label)
    for secret in user.secrets.all():
        vault.forget(user, secret.kind, secret.name, actor=actor)


def require_enabled(user: User) -> None:
    if not user.is_active:
        raise BadInput(f"the user {user} is disabled: an admin can enable them on the People page")


@transaction.atomic
def issue_link(user: User, purpose: Link.Purpose, *, actor: str, replace: bool = True) -> str:
    """The link's path. It ends any earlier link with the same purpose, if it may `replace` one."""
    lock(user)
    if purpose == Link.Purpose.PASSWORD:
        require_enabled(user)
    if not replace and user.links.filter(purpose=purpose, expires__gt=timezone.now()).exists():
        raise Conflict(f"no link was made: {user} has meanwhile been given one, which still works")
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
    """It ends the user's other sessions, and any lockout of their name."""
    if link:
        spend(link)
    user.set_password(password)
    user.save(update_fields=["password"])
    throttle.forgive(user)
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
        raise NotFound("you have no such token: it may be revoked already")
    token.delete()
    record("token.revoked", actor=user.username, user=user.username, label=token.label)
    announce(user.pk)
