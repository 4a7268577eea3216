"""trusted-dirs.json, in the terminal loom's format."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from filelock import FileLock

from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.text import decode

NAME = "trusted-dirs.json"
LARGEST = 16 * 1024 * 1024

# An entry is held as one string, so that it can be stored and compared: "true <time>".
NONE = ""


class Unreadable(Exception):
    pass


def entry(trusted: bool, decided: datetime) -> str:
    return f"{json.dumps(trusted)} {decided.astimezone(UTC).isoformat()}"


def verdict_of(entry: str) -> bool | None:
    return entry.startswith("true") if entry else None


def store_file() -> Path | None:
    # A link, as dotfile managers make, is written through.
    return real(settings.LOOM_HOME / NAME) if settings.LOOM_HOME else None


@contextmanager
def locked() -> Iterator[None]:
    """Take it before a database transaction, never inside one."""
    try:
        lock = FileLock((settings.LOOM_HOME or settings.DATA) / f"{NAME}.lock").acquire()
    except OSError:  # then the store can't be written either, and only our processes matter
        lock = FileLock(settings.DATA / f"{NAME}.lock").acquire()
    with lock:
        yield


def read(file: Path) -> Mapping[str, Any]:
    try:
        with open_file(file) as opened:
            content = opened.read(LARGEST + 1)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise Unreadable((error.strerror or "").lower()) from error
    return parse(content)


@lru_cache(maxsize=1)
def parse(content: bytes) -> Mapping[str, Any]:
    if len(content) > LARGEST:
        raise Unreadable(f"it is over {LARGEST >> 20} MiB")
    try:
        entries = json.loads(decode(content))
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is not JSON: {error}") from error
    if not isinstance(entries, dict):
        raise Unreadable("it is not a JSON object")
    return entries


def entry_in(entries: Mapping[str, Any], path: str) -> str:
    key = next((key for key in (path, f"{path}/") if key in entries), None)
    if key is None:
        return NONE
    fields = entries[key]
    if not isinstance(fields, dict) or not isinstance(fields.get("trusted"), bool):
        raise Unreadable('the entry for this directory has no "trusted": true or false')
    try:
        return entry(fields["trusted"], datetime.fromisoformat(fields["decided"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return entry(fields["trusted"], datetime.fromtimestamp(0, UTC))


def write(file: Path, others: Mapping[str, Any], ours: Mapping[str, str], keep_old: bool) -> None:
    """Atomically. With `keep_old`, the file that was there stays beside the new one."""
    entries = {key: value for key, value in others.items() if key.removesuffix("/") not in ours}
    for path, held in ours.items():
        if held:
            entries[path] = {"trusted": verdict_of(held), "decided": held.partition(" ")[2]}
    text = json.dumps(dict(sorted(entries.items())), indent=2, ensure_ascii=False) + "\n"
    descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=f".{NAME}.")
    try:
        with os.fdopen(descriptor, "wb") as opened:
            opened.write(text.encode(errors="backslashreplace"))
            opened.flush()
            os.fsync(descriptor)
        if keep_old:
            os.rename(file, f"{file}.broken-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")
        elif file.exists():
            shutil.copymode(file, draft)
        os.replace(draft, file)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    # Were the rename lost in a power cut, the old entry would come back as an outside edit.
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
