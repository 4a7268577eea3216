"""The secrets that seal the audit. They live in the data folder, never in the database."""

import hmac
import json
from dataclasses import dataclass

from django.conf import settings

from loomweb.base import environment
from loomweb.base.caching import cached_property
from loomweb.base.errors import Refusal

FILE_NAME = "audit-key"


@dataclass(frozen=True)
class Key:
    secret: bytes

    @cached_property
    def id(self) -> str:
        """Stored beside each seal, to tell a lost key from an altered row."""
        return self.seal("id")[:16]

    def seal(self, *values: object) -> str:
        return hmac.digest(self.secret, json.dumps(values, default=str).encode(), "sha256").hex()


def current_key() -> Key:
    file = settings.DATA / FILE_NAME
    try:
        secret = environment.secret(file)
    except (OSError, UnicodeError) as error:
        raise Refusal(f"cannot read the audit key {file}: {error}") from error
    if not secret:
        raise Refusal(f"the audit key {file} is empty: restore it from a backup")
    return Key(secret.encode())


def known_keys() -> dict[str, Key]:
    """The current key and any earlier ones kept beside it, by id. Generates none."""
    try:
        keys = [Key(file.read_bytes().strip()) for file in settings.DATA.glob(f"{FILE_NAME}*")]
    except OSError as error:
        raise Refusal(f"cannot read the audit key {error.filename}: {error.strerror}") from error
    return {key.id: key for key in keys if key.secret}
