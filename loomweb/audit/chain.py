"""What each seal covers, and the lock that puts writers in one order."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from loomweb.audit.keys import Key
from loomweb.audit.models import Record, Version

ADVISORY_LOCK = int.from_bytes(b"loomweb")


@contextmanager
def appending() -> Iterator[None]:
    """Other writers wait until the caller's transaction ends, so commit order is chain order."""
    with transaction.atomic(savepoint=False):
        # On SQLite an IMMEDIATE transaction already holds the only write lock.
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield


def fingerprint(digests: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(digests)).encode()).hexdigest()


def record_seal(key: Key, record: Record, digests_fingerprint: str, previous_seal: str) -> str:
    return key.seal(
        "record",
        previous_seal,
        record.id,
        record.time,
        record.kind,
        record.actor,
        record.project,
        digests_fingerprint,
        record.details_json,
        record.versions_kept,
    )


def version_seal(key: Key, version: Version) -> str:
    return key.seal("version", version.id, version.digest, version.path, version.manifest)
