"""The model servers that an admin has named, and each person's own keys."""

import json
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from loomweb.accounts import vault
from loomweb.accounts.credentials import require_admin
from loomweb.accounts.models import Secret
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, Conflict, NotFound
from loomweb.chat import limits
from loomweb.chat.models import NamedServer
from loomweb.providers.catalog import PROVIDERS
from loomweb.providers.credentials import Credentials, server_credentials
from loomweb.providers.servers import BUILT_IN, TITLES, Server
from loomweb.server.prepared import prepared

NAME = re.compile(r"[a-z][a-z0-9-]{0,29}")
# Printable ASCII without a space. A shorter key could not be masked in a server's error.
KEY = re.compile(r"[!-~]{8,}")
ADDRESS = re.compile(r"https?://[!-~]{1,290}", re.I)


@prepared
def named(name: str) -> QuerySet[NamedServer]:
    return NamedServer.objects.filter(name=name)


@prepared
def key_for(user_id: int, address: str) -> QuerySet[Secret]:
    return Secret.objects.filter(user=user_id, kind=Secret.Kind.MODEL, name=address)


@dataclass(frozen=True)
class Offered:
    """A server, with none of its stored keys decrypted yet."""

    server: Server
    encrypted_key: str = ""  # of a named server

    @classmethod
    def built_in(cls, name: str) -> "Offered":
        return cls(Server(name, server_credentials(name)))

    @classmethod
    def stored(cls, row: NamedServer) -> "Offered":
        return cls(Server(row.name, Credentials(row.url)), row.encrypted_key)

    def to(self, user_id: int) -> Server:
        """With the person's own key if they keep one. A faulty one is never passed over."""
        for own in key_for(user_id, self.server.address):
            return self.server.with_key_of(user_id, vault.value_of(own))
        return self.to_anyone()

    def to_anyone(self) -> Server:
        name, url = self.server.name, self.server.credentials.url
        if not self.encrypted_key:
            return self.server
        if (key := vault.decrypted(self.encrypted_key, binding(name, url))) is None:
            raise vault.Unreadable(
                f"The server's key for {name} cannot be decrypted. "
                "An admin can enter it again on the Keys page."
            )
        return Server(name, Credentials(url, key))


def binding(name: str, url: str) -> bytes:
    return json.dumps(["model server", name, url]).encode()


def all_offered() -> list[Offered]:
    return [*map(Offered.built_in, TITLES), *map(Offered.stored, NamedServer.objects.all())]


def names() -> list[str]:
    return list(NamedServer.objects.values_list("name", flat=True))


def takes_keys(provider: str) -> bool:
    return provider in BUILT_IN or provider not in PROVIDERS


def server_for(user_id: int, provider: str) -> Server:
    if provider in BUILT_IN:
        return Offered.built_in(BUILT_IN[provider]).to(user_id)
    for row in named(provider):
        return Offered.stored(row).to(user_id)
    raise NotFound(
        f"There is no model server named {provider[:40]!r}: an admin may have removed it. "
        "Choose another model with /model, or on the Models page."
    )


def keys_of(user: User) -> QuerySet[Secret]:
    return user.secrets.filter(kind=Secret.Kind.MODEL)


def checked_key(typed: str) -> str:
    if not KEY.fullmatch(key := typed.strip()) or len(key) > vault.LONGEST:
        raise BadInput(
            f"a key has 8 to {vault.LONGEST:,} ASCII characters and no space: paste the key alone"
        )
    return key


def keep_key(user: User, address: str, key: str) -> None:
    """By the address that the person saw, since a name may have been given to another meanwhile."""
    if address not in (offered.server.address for offered in all_offered()):
        raise Conflict("no model server has that address now, and only an admin can add one")
    vault.keep(user, Secret.Kind.MODEL, address, checked_key(key))


def forget_key(user: User, address: str) -> None:
    vault.forget(user, Secret.Kind.MODEL, address, actor=user.username)


def checked_address(typed: str) -> str:
    """No refusal repeats it, since it may hold a password."""
    url = typed.strip().rstrip("/")
    if re.search("[@?#]", url):
        raise BadInput("an address has no @, ? or #: give a key in its own field")
    try:
        if ADDRESS.fullmatch(url) and (parts := urlsplit(url)).hostname and parts.port != 0:
            return parts._replace(netloc=parts.netloc.lower()).geturl()
    except ValueError:
        pass
    raise BadInput("give an address such as https://openrouter.ai/api/v1, of up to 290 characters")


@transaction.atomic
def add_server(admin: User, name: str, url: str, key: str) -> NamedServer:
    require_admin(admin, "add a model server")
    name, url = name.strip().lower(), checked_address(url)
    if not NAME.fullmatch(name):
        raise BadInput("a name starts with a letter, and has up to 30 of a-z, 0-9 and -")
    if name in PROVIDERS:
        raise Conflict(f"{name}: is built in, so choose another name")
    encrypted = vault.encrypted(checked_key(key), binding(name, url)) if key.strip() else ""
    row, is_new = NamedServer.objects.get_or_create(
        name=name, defaults={"url": url, "encrypted_key": encrypted}
    )
    if not is_new:
        raise Conflict(f"there is a server named {name} already")
    if NamedServer.objects.count() > limits.MODEL_SERVERS:
        raise Conflict(f"there are {limits.MODEL_SERVERS} servers, which is the most")
    record(
        "model_server.added", actor=admin.username, server=name, url=url, has_key=bool(encrypted)
    )
    return row


def locked(server_id: int) -> NamedServer:
    if row := NamedServer.objects.select_for_update().filter(id=server_id).first():
        return row
    raise NotFound("that server has been removed")


@transaction.atomic
def set_server_key(admin: User, server_id: int, key: str) -> NamedServer:
    require_admin(admin, "change the server's key")
    row = locked(server_id)
    row.encrypted_key = vault.encrypted(checked_key(key), binding(row.name, row.url))
    row.save()
    record("model_server.key", actor=admin.username, server=row.name, url=row.url)
    return row


@transaction.atomic
def remove_server(admin: User, server_id: int) -> NamedServer:
    require_admin(admin, "remove a model server")
    row = locked(server_id)
    row.delete()
    record("model_server.removed", actor=admin.username, server=row.name, url=row.url)
    return row
