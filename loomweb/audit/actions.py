"""The one way to add to the audit."""

import json
from collections.abc import Iterable

from django.utils import timezone

from loomweb.audit import chain, versions
from loomweb.audit.keys import current_key
from loomweb.audit.models import DigestSet, Record, SetMember
from loomweb.instructions.text import storable


def record(
    kind: str, *, actor: str, project: str = "", digests: Iterable[str] = (), **details: object
) -> Record:
    """Joins the caller's transaction. Lock your own rows first: this lock is held until commit."""
    key = current_key()
    distinct = frozenset(digests)
    with chain.appending():
        last = Record.objects.values_list("id", "seal").last()
        last_id, last_seal = last or (0, "")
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
        entry.save(force_insert=True)
    return entry


def _stored_set(digests: frozenset[str]) -> DigestSet:
    digest_set, is_new = DigestSet.objects.get_or_create(
        fingerprint=chain.fingerprint(digests), defaults={"size": len(digests)}
    )
    if is_new:
        SetMember.objects.bulk_create(
            SetMember(digest_set=digest_set, digest=digest) for digest in digests
        )
    return digest_set
