"""A turn's records in order, with each call's outcome beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from django.db.models import QuerySet

from loomweb.audit import kinds
from loomweb.audit.models import Record, records_of_chat

STEPS = (kinds.SKILL_USED, kinds.ANSWER, kinds.REFUSED, *kinds.STARTS)
RESUMED = '"resumed": true'  # a turn that went on after a restart has a second record


@dataclass
class Step:
    record: Record
    outcome: Record | None = None
    job_end: Record | None = None

    @property
    def is_call(self) -> bool:
        return self.record.kind in kinds.STARTS

    @property
    def ends(self) -> list[Record]:
        return [end for end in (self.outcome, self.job_end) if end]


def beside(record: Record, of_kinds: Sequence[str]) -> QuerySet[Record]:
    return records_of_chat(str(record.details.get("chat")), of_kinds)


def beginnings(record: Record) -> QuerySet[Record]:
    return beside(record, [kinds.TURN]).exclude(details_json__contains=RESUMED)


def turn_of(record: Record) -> Record | None:
    if record.kind not in kinds.OF_A_TURN:
        return None
    # A job may end many turns after the one that started it.
    started = record.details.get("started")
    return beginnings(record).filter(id__lte=started if type(started) is int else record.id).last()


def turn_before(turn: Record) -> Record | None:
    return beginnings(turn).filter(id__lt=turn.id).last()


def turn_after(turn: Record) -> Record | None:
    return beginnings(turn).filter(id__gt=turn.id).first()


def steps_of(turn: Record) -> QuerySet[Record]:
    steps = beside(turn, STEPS).filter(id__gt=turn.id)
    return steps.filter(id__lt=after.id) if (after := turn_after(turn)) else steps


def is_told_by(answer: Record, following: Record | None) -> bool:
    """A call's own record says who allowed it."""
    if answer.kind != kinds.ANSWER or not following or following.kind not in kinds.STARTS:
        return False
    said, ran = answer.details, following.details
    is_the_same = all(said.get(key, "") == ran.get(key, "") for key in ("summary", "command"))
    return is_the_same and said.get("answer") != "deny" and not said.get("note")


def with_outcomes(records: Sequence[Record]) -> list[Step]:
    pairs = pairwise([*records, None])
    steps = {r.id: Step(r) for r, following in pairs if r and not is_told_by(r, following)}
    calls = sorted((s.record for s in steps.values() if s.is_call), key=lambda call: -call.id)
    for first in {str(call.details.get("chat")): call for call in calls}.values():
        ends = beside(first, kinds.ENDS).filter(id__gt=first.id)
        for end in ends.iterator():
            started = end.details.get("started")
            if type(started) is int and (step := steps.get(started)):
                if end.kind == kinds.JOB_ENDED:
                    step.job_end = end
                else:
                    step.outcome = end
    return list(steps.values())
