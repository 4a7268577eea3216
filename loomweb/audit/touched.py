"""The turns that ran with any of some versions, and the calls that they made."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast

from loomweb.audit import kinds, timeline
from loomweb.audit.export import as_csv
from loomweb.audit.models import DETAILS_START, Record, SetMember
from loomweb.audit.search import holding

COLUMNS = [
    *("turn", "record", "time", "kind", "project", "person", "chat", "used"),
    *("tool", "summary", "command", "sandboxed", "allowed_by", "outcome"),
]
BATCH = 50
IS_RESUMED = Q(details_json__contains=timeline.RESUMED)


def all_records() -> QuerySet[Any]:
    """Given the bare kind, SQLite would walk every record of it, and not a narrower index."""
    return Record.objects.alias(of_kind=Cast("kind", TextField())).order_by()


def turns_of(records: QuerySet[Any]) -> QuerySet[Any]:
    """The numbers that `timeline.turn_of` would give, as a subquery."""
    in_the_chat = all_records().alias(start=DETAILS_START).filter(start=OuterRef("chat_start"))
    before = in_the_chat.filter(~IS_RESUMED, of_kind=kinds.TURN, id__lte=OuterRef("id"))
    latest = Subquery(before.order_by("-id").values("id")[:1])
    numbered: QuerySet[Any] = records.annotate(chat_start=DETAILS_START, turn=latest)
    return numbered.values("turn")


@dataclass(frozen=True)
class Touched:
    digests: Collection[str]

    def records(self, kind: str) -> QuerySet[Any]:
        members = SetMember.objects.filter(digest__in=self.digests)
        return all_records().filter(holding(members), of_kind=kind)

    @property
    def is_used(self) -> Q:
        return Q(id__in=turns_of(self.records(kinds.SKILL_USED)))

    @property
    def turns(self) -> QuerySet[Record]:
        """Newest first. A turn that went on after a restart counts once."""
        holders = self.records(kinds.TURN)
        begun = Q(id__in=holders.exclude(IS_RESUMED).values("id"))
        resumed = Q(id__in=turns_of(holders.filter(IS_RESUMED)))
        return Record.objects.filter(begun | resumed).order_by("-id")

    def by_project_and_person(self) -> list[dict[str, Any]]:
        groups = self.turns.order_by().values("project", "actor")
        used = Count("id", filter=self.is_used)
        return list(groups.annotate(turns=Count("id"), used=used, last=Max("time")))

    def exported(self, format: str) -> Iterator[str]:
        """A row for each turn, oldest first, and under it one for each of its calls."""
        if format == "csv":
            yield as_csv([COLUMNS])
        numbers = sorted(self.turns.values_list("id", flat=True))
        used = set(Record.objects.filter(self.is_used).values_list("id", flat=True))
        for first in range(0, len(numbers), BATCH):
            turns = Record.objects.filter(id__in=numbers[first : first + BATCH])
            rows = [row for turn in turns for row in rows_of(turn, turn.id in used)]
            if format == "csv":
                yield as_csv([row.get(column, "") for column in COLUMNS] for row in rows)
            else:
                yield "".join(f"{json.dumps(row)}\n" for row in rows)


def rows_of(turn: Record, used: bool) -> Iterator[dict[str, object]]:
    def row(record: Record) -> dict[str, object]:
        return {
            "turn": turn.id,
            "record": record.id,
            "time": record.time.isoformat(),
            "kind": record.kind,
            "project": record.project,
            "person": record.actor,
            "chat": record.details.get("chat"),
            "used": used,
        }

    yield row(turn)
    calls = [step for step in timeline.steps_of(turn) if step.kind in kinds.STARTS]
    for step in timeline.with_outcomes(calls):
        details = step.record.details
        told = {key: details[key] for key in COLUMNS if key in details}
        yield told | row(step.record) | {"outcome": "; ".join(end.outcome for end in step.ends)}
