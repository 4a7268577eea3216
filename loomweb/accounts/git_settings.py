"""A person's git tokens, and the name and address on their commits."""

import re

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from loomweb.accounts import vault
from loomweb.accounts.models import CommitIdentity, Secret
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput
from loomweb.base.git_addresses import git_host
from loomweb.server.prepared import prepared


def tokens_of(user: User) -> QuerySet[Secret]:
    return user.secrets.filter(kind=Secret.Kind.GIT)


def keep_token(user: User, host: str, token: str, username: str = "") -> Secret:
    host, token, username = git_host(host), token.strip(), username.strip()
    if not token or not token.isprintable():
        raise BadInput("give the token, on one line")
    if len(username) > 150 or ":" in username or not username.isprintable():
        raise BadInput("a user name has at most 150 characters, on one line, and no colon")
    return vault.keep(user, Secret.Kind.GIT, host, token, username)


def forget_token(user: User, host: str) -> None:
    vault.forget(user, Secret.Kind.GIT, git_host(host), actor=user.username)


@prepared
def identities_of(user_id: int) -> QuerySet[CommitIdentity, tuple[str, str]]:
    return CommitIdentity.objects.filter(user=user_id).values_list("name", "email")


def commit_identity(user_id: int) -> tuple[str, str]:
    """The name and the address. Either is empty until the person gives it."""
    return next(iter(identities_of(user_id)), ("", ""))


@transaction.atomic
def set_commit_identity(user: User, name: str, email: str) -> None:
    name, email = " ".join(name.split()), email.strip()
    if name and not (re.fullmatch(r"[^<>\0-\x1f]{1,150}", name) and re.search(r"\w", name)):
        raise BadInput("a name has a letter, at most 150 characters, and no < or >")
    is_address = re.fullmatch(r"[^<>@\s]+@[^<>@\s]+", email) and email.isprintable()
    if email and not (is_address and len(email) <= 254):
        raise BadInput("give an address such as you@example.com")
    if (name, email) != commit_identity(user.pk):
        CommitIdentity.objects.update_or_create(user=user, defaults={"name": name, "email": email})
        record("user.commits", actor=user.username, user=user.username, name=name, email=email)
