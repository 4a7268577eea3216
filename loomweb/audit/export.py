"""The records as JSON lines or CSV, a batch at a time."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from django.db.models import QuerySet

from loomweb.audit.models import Record, digests_in
from loomweb.audit.verify import in_batches

FORMATS = {"jsonl": "application/x-ndjson", "csv": "text/csv; charset=utf-8"}
COLUMNS = ["id", "time", "kind", "actor", "project", "digests", "details", "seal"]
BATCH = 200


def exported(records: QuerySet[Record], format: str) -> Iterator[str]:
    digests = lru_cache(maxsize=64)(digests_in)
    if format == "csv":
        yield as_csv([COLUMNS])
    for batch in in_batches(records, BATCH):
        rows = [values(record, digests(record.digest_set_id), format) for record in batch]
        if format == "csv":
            yield as_csv(rows)
        else:
            yield "".join(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)


def values(record: Record, digests: list[str], format: str) -> list[object]:
    nested: list[object] = (
        [" ".join(digests), record.details_json] if format == "csv" else [digests, record.details]
    )
    time = record.time.isoformat()
    return [record.id, time, record.kind, record.actor, record.project, *nested, record.seal]


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Every cell is quoted, for spreadsheets that split at semicolons.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(inert, row) for row in rows)
    return text.getvalue()


def inert(value: object) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe for text."""
    text = str(value)
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    is_formula = first in ("=", "+", "-", "@") or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if is_formula else text
