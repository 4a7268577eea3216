"""A person's secrets, encrypted with a key that is in the data folder and in no backup."""

import hashlib
import json
import os
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts.models import Secret
from loomweb.audit.actions import record
from loomweb.base import environment
from loomweb.base.errors import BadInput, Conflict, NotFound, Refusal

KEY_FILE = "vault-key"
NONCE_BYTES = 12
LONGEST = 8000
MOST = 100  # for each person
PAGES = {"git": "Account", "mcp": "project's Secrets", "model": "Keys"}  # by kind


class Unreadable(Conflict):
    pass


def cipher() -> AESGCM:
    file = settings.DATA / KEY_FILE
    try:
        key = environment.secret(file)
    except (OSError, UnicodeError) as error:
        raise Refusal(f"cannot read the key {file}: {error}") from error
    if not key:
        raise Refusal(f"the key {file} is empty: put it back, or delete it to start afresh")
    return AESGCM(hashlib.sha256(key.encode()).digest())


def binding(secret: Secret) -> bytes:
    """A row that is given to another person or host in the database no longer decrypts."""
    return json.dumps([secret.user_id, secret.kind, secret.name]).encode()


def encrypted(value: str, bound: bytes) -> str:
    nonce = os.urandom(NONCE_BYTES)
    return b64encode(nonce + cipher().encrypt(nonce, value.encode(), bound)).decode()


def decrypted(text: str, bound: bytes) -> str | None:
    """None if it was encrypted with another key, or bound to something else."""
    try:
        stored = b64decode(text)
        return cipher().decrypt(stored[:NONCE_BYTES], stored[NONCE_BYTES:], bound).decode()
    except (InvalidTag, ValueError):
        return None


@transaction.atomic
def keep(user: User, kind: Secret.Kind, name: str, value: str, login: str = "") -> Secret:
    """Replaces one of the same kind and name."""
    if len(value) > LONGEST:
        raise BadInput(f"a secret may have {LONGEST:,} characters")
    if user.secrets.exclude(kind=kind, name=name).count() >= MOST:
        raise Conflict(f"you have {MOST} secrets, which is the most: remove one first")
    text = encrypted(value, binding(Secret(user=user, kind=kind, name=name)))
    secret, _ = user.secrets.update_or_create(
        kind=kind, name=name, defaults={"encrypted": text, "login": login}
    )
    record("secret.saved", actor=user.username, user=user.username, label=f"{kind}: {name}")
    return secret


@transaction.atomic
def forget(user: User, kind: str, name: str, *, actor: str) -> None:
    if not user.secrets.filter(kind=kind, name=name).delete()[0]:
        raise NotFound(f"you keep nothing for {name}: it may be removed already")
    record("secret.removed", actor=actor, user=user.username, label=f"{kind}: {name}")


def value_of(secret: Secret) -> str:
    if (value := decrypted(secret.encrypted, binding(secret))) is None:
        raise Unreadable(
            f"what you saved for {secret.name} cannot be decrypted with this server's key: "
            f"enter it again on the {PAGES[secret.kind]} page"
        )
    return value


def is_readable(secret: Secret) -> bool:
    try:
        value_of(secret)
    except Refusal:
        return False
    return True
