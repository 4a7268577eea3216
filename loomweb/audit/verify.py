"""Checks the whole audit against its seals, in flat memory."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.db.models import Model, QuerySet

from loomweb.audit import chain
from loomweb.audit.keys import Key, known_keys
from loomweb.audit.models import Content, Record, Version, digests_in
from loomweb.base.errors import BadInput

M = TypeVar("M", bound=Model)

BATCH = 2000
HEAD = re.compile(r"(\d{1,18}):([0-9a-f]{64})")


class Broken(Exception):
    pass


@dataclass(frozen=True)
class ChainReport:
    records: int
    head: str  # the last sound record's number and seal
    fault: str = ""


def in_batches(rows: QuerySet[M], size: int = BATCH) -> Iterator[list[M]]:
    """Reads batches by primary key, so that no cursor stays open while the server writes."""
    page = rows = rows.order_by("pk")
    while batch := list(page[:size]):
        yield batch
        page = rows.filter(pk__gt=batch[-1].pk)


def each(rows: QuerySet[M], size: int = BATCH) -> Iterator[M]:
    return (row for batch in in_batches(rows, size) for row in batch)


def verify(earlier_head: str = "") -> ChainReport:
    """`earlier_head` is a head from an earlier check, which the chain must still hold."""
    head = HEAD.fullmatch(earlier_head.strip())
    if earlier_head.strip() and not head:
        raise BadInput(f"{earlier_head[:80]!r} is not a head: it looks like NUMBER:SEAL")
    keys = known_keys()
    number, seal, versions = 0, "", 0
    try:
        for record in sound_records(keys):
            if head and record.id == int(head[1]) and record.seal != head[2]:
                raise Broken(f"record {record.id} is not the one that the earlier head names")
            number, seal, versions = record.id, record.seal, record.versions_kept
        if head and number < int(head[1]):
            raise Broken(f"the records after {number} were cut off: there were {head[1]}")
        check_versions(keys, at_least=versions)
    except Broken as fault:
        return ChainReport(number, f"{number}:{seal}", str(fault))
    return ChainReport(number, f"{number}:{seal}" if number else "")


def key_of(row: Record | Version, name: str, keys: dict[str, Key]) -> Key:
    if row.key_id not in keys:
        raise Broken(f"{name} was sealed with a key that is not in the data folder")
    return keys[row.key_id]


def sound_records(keys: dict[str, Key]) -> Iterator[Record]:
    @lru_cache(maxsize=1024)
    def fingerprint(digest_set_id: int | None) -> str:
        return "" if digest_set_id is None else chain.fingerprint(digests_in(digest_set_id))

    previous = ""
    for number, record in enumerate(each(Record.objects.all()), 1):
        if record.id != number:
            raise Broken(f"record {number} is missing")
        key = key_of(record, f"record {number}", keys)
        if record.seal != chain.record_seal(
            key, record, fingerprint(record.digest_set_id), previous
        ):
            raise Broken(f"record {number} was altered")
        previous = record.seal
        yield record


def check_versions(keys: dict[str, Key], at_least: int) -> None:
    number = 0
    for number, version in enumerate(each(Version.objects.all(), 100), 1):
        name = f"the kept version {version.digest[:12]}"
        if version.id != number:
            raise Broken(f"kept version {number} is missing")
        if version.seal != chain.version_seal(key_of(version, name, keys), version):
            raise Broken(f"{name} was altered")
        manifest: list[list[Any]] = json.loads(version.manifest)
        wanted = {sha256 for _, _, sha256 in manifest}
        if Content.objects.filter(pk__in=wanted).count() != len(wanted):
            raise Broken(f"a file of {name} is missing")
    if number < at_least:
        raise Broken(f"kept version {number + 1} is missing")
    for content in each(Content.objects.all(), 4):
        data = content.data
        if isinstance(data, str) or hashlib.sha256(data).hexdigest() != content.sha256:
            raise Broken(f"the kept file {content.sha256[:12]} was altered")
