"""Each project's signing key, derived from its own salt and a secret in the data folder."""

import hmac
import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings

from loomweb.base import environment
from loomweb.base.errors import Conflict, Refusal
from loomweb.instructions.lock.signed_file import key_text
from loomweb.trust.models import LockKey, Project

SECRET_FILE = "lock-key"


def server_secret() -> bytes:
    file = settings.DATA / SECRET_FILE
    try:
        secret = environment.secret(file)
    except (OSError, UnicodeError) as error:
        raise Refusal(f"cannot read the key {file}: {error}") from error
    if not secret:
        raise Refusal(f"the key {file} is empty: restore it from a backup")
    return secret.encode()


def derived(project: Project, salt: str) -> Ed25519PrivateKey:
    """A row that is given to another project in the database yields another key."""
    seed = hmac.digest(server_secret(), f"{project.pk}:{salt}".encode(), "sha256")
    return Ed25519PrivateKey.from_private_bytes(seed)


def key_of(project: Project) -> LockKey:
    """It is made on first use."""
    if key := LockKey.objects.filter(project=project).first():
        return key
    salt = secrets.token_hex(32)
    fields = {"salt": salt, "public": key_text(derived(project, salt).public_key())}
    return LockKey.objects.get_or_create(project=project, defaults=fields)[0]


def private_key_of(project: Project) -> Ed25519PrivateKey:
    key = key_of(project)
    private = derived(project, key.salt)
    if key_text(private.public_key()) != key.public:
        raise Conflict(
            f"{settings.DATA / SECRET_FILE} is not the file that made this project's key: "
            "restore it from a backup, or replace the project's key"
        )
    return private


def discard_key(project: Project) -> None:
    LockKey.objects.filter(project=project).delete()
