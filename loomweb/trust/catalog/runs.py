"""In how many turns each skill was used. The audit only grows, so each record is read once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Max

from loomweb.audit import kinds
from loomweb.audit.models import CHAT_PREFIX, Record, SetMember, records_of_chat
from loomweb.audit.timeline import RESUMED
from loomweb.audit.versions import in_parts, manifests_of
from loomweb.instructions.content import content_from
from loomweb.trust.models import RunCheckpoint

SAVED_AFTER = 2_000  # records
READ_AT_ONCE = 100_000
KINDS = (kinds.TURN, kinds.SKILL_USED)

# A record's set of digests; or the name of a global skill, which a personal server does not keep.
Used = int | str


@dataclass(frozen=True)
class Runs:
    turns: dict[str, dict[str, int]]  # by content or by `unkept(name)`, then by the project's path
    until: datetime | None = None  # how far the count has come, if that is not the end


def unkept(name: str) -> str:
    return f"name:{name}"


def runs_so_far() -> Runs:
    saved = RunCheckpoint.objects.order_by("last_record").last()
    start, turns = (saved.last_record, saved.turns) if saved else (0, {})
    last = Record.objects.aggregate(last=Max("id", default=0))["last"]
    end = min(last, start + READ_AT_ONCE)
    counts = Counter(first_uses(start, end))
    contents = contents_of({used for used, _ in counts if isinstance(used, int)})
    for (used, project), count in counts.items():
        for key in contents.get(used, ()) if isinstance(used, int) else [unkept(used)]:
            by_project = turns.setdefault(key, {})
            by_project[project] = by_project.get(project, 0) + count
    if end - start >= SAVED_AFTER:
        with transaction.atomic():
            RunCheckpoint.objects.filter(last_record__lte=end).delete()
            RunCheckpoint.objects.create(last_record=end, turns=turns)
    times = Record.objects.filter(id=end).values_list("time", flat=True)
    return Runs(turns, times.first() if end < last else None)


def first_uses(start: int, end: int) -> Iterator[tuple[Used, str]]:
    """With the project's path. One turn may have several records of one skill."""
    in_turn: dict[str, set[Used]] = {}  # by how a chat's records begin
    records = Record.objects.filter(id__gt=start, id__lte=end, kind__in=KINDS)
    columns = "kind", "details_json", "digest_set", "project"
    for kind, details, digest_set, project in records.values_list(*columns).iterator():
        chat = details[:CHAT_PREFIX]
        if kind == kinds.SKILL_USED:
            if chat not in in_turn:
                in_turn[chat] = used_in_last_turn(chat.rpartition('"')[2], start)
            if (used := used_by(digest_set, details)) not in in_turn[chat]:
                in_turn[chat].add(used)
                yield used, project
        elif RESUMED not in details:
            in_turn[chat] = set()


def used_by(digest_set: int | None, details_json: str) -> Used:
    return digest_set or str(Record(details_json=details_json).details.get("skill"))


def used_in_last_turn(chat: str, until: int) -> set[Used]:
    """For a turn that was running when the count was last saved."""
    used = set()
    for record in records_of_chat(chat, KINDS).filter(id__lte=until).order_by("-id").iterator(50):
        if record.kind == kinds.SKILL_USED:
            used.add(used_by(record.digest_set_id, record.details_json))
        elif RESUMED not in record.details_json:
            break
    return used


def contents_of(digest_sets: set[int]) -> dict[int, set[str]]:
    members = SetMember.objects.values_list("digest_set", "digest")
    pairs = [pair for part in in_parts(digest_sets) for pair in members.filter(digest_set__in=part)]
    manifests, contents = manifests_of(digest for _, digest in pairs), dict[int, set[str]]()
    for digest_set, digest in (pair for pair in pairs if pair[1] in manifests):
        hashed = [(path, sha256) for path, _, sha256 in manifests[digest]]
        contents.setdefault(digest_set, set()).add(content_from(hashed))
    return contents
