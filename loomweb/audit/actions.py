"""The one way to add to the audit."""

import json
from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils import timezone

from loomweb.audit import chain, versions
from loomweb.audit.keys import current_key
from loomweb.audit.models import DigestSet, Record, SetMember
from loomweb.base.text import storable
from loomweb.server.prepared import insert, prepared


@prepared
def _last_record() -> QuerySet[Record, tuple[int, str]]:
    return Record.objects.order_by("-id").values_list("id", "seal")[:1]


@prepared
def _set_with(fingerprint: str) -> QuerySet[DigestSet]:
    return DigestSet.objects.filter(fingerprint=fingerprint)


def record(
    kind: str, *, actor: str, project: str = "", digests: Iterable[str] = (), **details: object
) -> Record:
    """Joins the caller's transaction. Lock your own rows first: this lock is held until commit."""
    key = current_key()
    distinct = frozenset(digests)
    with chain.appending():
        [(last_id, last_seal)] = _last_record() or [(0, "")]
        digest_set = _stored_set(distinct) if distinct else None
        entry = Record(
            id=last_id + 1,
            time=timezone.now(),
            kind=kind,
            actor=storable(actor),
            project=storable(str(project)),
            digest_set=digest_set,
            details_json=json.dumps(details, default=str),
            versions_kept=versions.count(),
            key_id=key.id,
        )
        fingerprint = digest_set.fingerprint if digest_set else ""
        entry.seal = chain.record_seal(key, entry, fingerprint, last_seal)
        insert([entry])
    return entry


def _stored_set(digests: frozenset[str]) -> DigestSet:
    fingerprint = chain.fingerprint(digests)
    for known in _set_with(fingerprint):
        return known
    digest_set = DigestSet.objects.create(fingerprint=fingerprint, size=len(digests))
    insert([SetMember(digest_set=digest_set, digest=digest) for digest in digests])
    return digest_set
