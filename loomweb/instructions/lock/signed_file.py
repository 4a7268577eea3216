"""The lock file's format: what it says, and how that is signed and verified."""

import json
import re
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ValidationError

from loomweb.base.errors import BadInput, TooLarge
from loomweb.base.paths import tidied
from loomweb.instructions.layouts import LOCK_FILE

VERSION = 1
LARGEST = 16 * 1024 * 1024
KEY_PREFIX = "ed25519:"
SIGNED_AS = b"loomweb lock file\n"
REMEDY = "get a new one with `loomweb lock`, or from the project's page"


class Approved(BaseModel):
    path: str
    digest: str
    approvers: list[str]
    unpinned: list[str] = []  # as in `McpServer`


class Lock(BaseModel):
    version: int
    skill_dirs: list[str]  # in the project's order, which decides between a folder and its link
    sources: list[str]
    not_covered: dict[str, list[str]]  # paths, by source
    approved: list[Approved]


def key_text(key: Ed25519PublicKey) -> str:
    return KEY_PREFIX + key.public_bytes_raw().hex()


def typed_key(typed: str) -> Ed25519PublicKey:
    """The refusal never repeats the text, which may be a secret pasted by mistake."""
    text = tidied(typed.removeprefix("\ufeff")).lower()
    if not re.fullmatch(f"{KEY_PREFIX}[0-9a-f]{{64}}", text):
        fault = f"not {KEY_PREFIX} and 64 hex digits" if text else "empty (is its variable set?)"
        raise BadInput(f"the key is {fault}: `loomweb lock DIR --public-key` prints it")
    return Ed25519PublicKey.from_public_bytes(bytes.fromhex(text.removeprefix(KEY_PREFIX)))


def message_of(fields: dict[str, Any]) -> bytes:
    """The values are signed and not their layout, so line ends and formatters do no harm."""
    return SIGNED_AS + json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def signed(lock: Lock, key: Ed25519PrivateKey) -> bytes:
    """ASCII, so that no hidden character reaches a diff. The same lock gives the same bytes."""
    fields = lock.model_dump(exclude_defaults=True)
    text = json.dumps(fields | {"signature": key.sign(message_of(fields)).hex()}, indent=2)
    if len(text) + text.count("\n") >= LARGEST:  # it must still fit once it has CRLF
        raise TooLarge(f"a lock file may hold {LARGEST >> 20} MiB: withdraw some old versions")
    return f"{text}\n".encode()


def verified(content: bytes, key: Ed25519PublicKey) -> Lock:
    fields = fields_in(content)
    if fields["version"] != VERSION:
        raise BadInput(f"{LOCK_FILE} is not of version {VERSION}: scan it with a newer Loomweb")
    try:
        key.verify(bytes.fromhex(str(fields.pop("signature"))), message_of(fields))
        return Lock.model_validate(fields)
    except ValidationError:
        raise BadInput(f"{LOCK_FILE} is signed, but is no lock file: {REMEDY}") from None
    except (InvalidSignature, ValueError, RecursionError):
        raise BadInput(
            f"this key did not sign {LOCK_FILE}. The file was edited or merged, it is another "
            f"project's, or the project has a new key: check the key, or {REMEDY}"
        ) from None


def fields_in(content: bytes) -> dict[str, Any]:
    if len(content) > LARGEST:
        raise TooLarge(f"{LOCK_FILE} is over {LARGEST >> 20} MiB, so it is no lock file: {REMEDY}")
    try:
        fields = json.loads(content, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if b"\n=======" in content else error
        raise BadInput(f"{LOCK_FILE} is not valid JSON ({cause}): {REMEDY}") from None
    if not isinstance(fields, dict) or not {"version", "signature"} <= fields.keys():
        raise BadInput(f"{LOCK_FILE} lacks a version or a signature: {REMEDY}")
    return fields


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The earlier of two values would be in the file for people to read, and not be signed."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a name comes twice in one object")
    return fields
