"""The values that a person keeps for the `${NAME}` placeholders of MCP servers."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from loomweb.accounts import vault
from loomweb.accounts.models import Secret
from loomweb.base.errors import BadInput
from loomweb.base.text import storable


def secrets_of(user: User) -> QuerySet[Secret]:
    return user.secrets.filter(kind=Secret.Kind.MCP)


def keep(user: User, name: str, value: str) -> Secret:
    if not (value := value.strip()) or not value.isprintable():
        raise BadInput(f"give a value for {name}, on one line")
    return vault.keep(user, Secret.Kind.MCP, name, value)


def forget(user: User, name: str) -> None:
    """Its agreements end with it."""
    vault.forget(user, Secret.Kind.MCP, storable(name[:300]), actor=user.username)
