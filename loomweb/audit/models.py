"""The audit's tables. Triggers (triggers.py) let rows in, and never change or out."""

import json
from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models.functions import Cast
from django.urls import reverse

from loomweb.audit import kinds
from loomweb.audit.wording import effects_of, note_of, outcome_of
from loomweb.base.caching import cached_property

APPROVING = [
    "decision.always",
    "decision.follow",
    "decision.chat",
    "import.always",
    "follow.change",
]
REFUSING = [
    *("decision.no", "decision.never", "decision.forget", "decision.withdraw"),
    *("import.never", "import.forget"),
]


CHAT_PREFIX = len('{"chat": "') + 36
# A turn's records begin with their chat's id. An index on that text needs no unsealed column.
# The length is written out, since SQLite uses the index only for the very same expression.
DETAILS_START = models.Func(
    "details_json",
    template=f"substr(%(expressions)s, 1, {CHAT_PREFIX})",
    output_field=models.TextField(),
)


class DigestSet(models.Model):
    """Stored once, since turn after turn runs with the same thousands of digests."""

    fingerprint = models.CharField(max_length=64, unique=True)
    size = models.IntegerField()


class SetMember(models.Model):
    digest_set = models.ForeignKey(DigestSet, models.DO_NOTHING, related_name="members")
    digest = models.CharField(max_length=64, db_index=True)


class Record(models.Model):
    id = models.BigIntegerField("number", primary_key=True)  # 1, 2, 3, with no gap
    time = models.DateTimeField(db_index=True)
    kind = models.TextField(db_index=True)
    actor = models.TextField(db_index=True)
    project = models.TextField(db_index=True, blank=True)
    digest_set = models.ForeignKey(DigestSet, models.DO_NOTHING, null=True)
    # Text, because a JSON column may rewrite the bytes that were sealed.
    details_json = models.TextField()
    # How many versions were kept by then, so that none can vanish unnoticed.
    versions_kept = models.BigIntegerField()
    key_id = models.CharField(max_length=16)
    seal = models.CharField(max_length=64)

    class Meta:
        ordering = ["id"]
        default_permissions = ()
        indexes = [
            models.Index(DETAILS_START, "id", name="audit_record_by_chat"),
            models.Index(fields=["kind", "id"], name="audit_record_by_kind"),
        ]

    def __str__(self) -> str:
        return f"Record {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("admin:audit_record", args=[self.id])

    @cached_property
    def details(self) -> dict[str, Any]:
        try:
            details = json.loads(self.details_json)
        except ValueError:
            details = None
        # An altered record must still be shown and exported.
        return details if isinstance(details, dict) else {"unreadable": self.details_json}

    @property
    def tone(self) -> str:
        """Never green: the panel keeps that for what loads now."""
        if self.kind in (kinds.UNSANDBOXED, kinds.REFUSED):
            return "danger"
        if self.kind == kinds.CUT_OFF or self.details.get("failed") or self.details.get("status"):
            return "warn"
        return "info" if self.kind in APPROVING else "danger" if self.kind in REFUSING else ""

    @property
    def note(self) -> str:
        """The details that say most, for a list."""
        if self.kind in kinds.ENDS:
            effects = (f"{label}: {fact}" for label, fact in self.effects)
            return " · ".join([f"of #{self.details.get('started')}", self.outcome, *effects])
        return note_of(self.details)

    @property
    def outcome(self) -> str:
        return outcome_of(self.kind, self.details)

    @property
    def effects(self) -> list[tuple[str, str]]:
        return effects_of(self.details)

    @property
    def digests(self) -> list[str]:
        return digests_in(self.digest_set_id)


class Version(models.Model):
    """An item as it was under one digest."""

    id = models.BigIntegerField(primary_key=True)  # 1, 2, 3, with no gap
    digest = models.CharField(max_length=64, unique=True)
    path = models.TextField()
    manifest = models.TextField()  # JSON: [path, executable, SHA-256] for each file
    key_id = models.CharField(max_length=16)
    seal = models.CharField(max_length=64)


class Content(models.Model):
    """A file's bytes, shared by every version that has them."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    data = models.BinaryField()


def records_of_chat(chat: str, of_kinds: Sequence[str]) -> models.QuerySet[Record]:
    start = json.dumps({"chat": chat})[:CHAT_PREFIX]
    # Given the bare column, SQLite would walk its index, and not the chat's.
    records = Record.objects.alias(start=DETAILS_START, of_kind=Cast("kind", models.TextField()))
    return records.filter(start=start, of_kind__in=of_kinds)


def digests_in(digest_set_id: int | None) -> list[str]:
    if digest_set_id is None:
        return []
    members = SetMember.objects.filter(digest_set_id=digest_set_id)
    return sorted(members.values_list("digest", flat=True))
