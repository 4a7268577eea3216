"""Writes a decision down: its approvals, its line in the history, and its audit record."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User

from loomweb.audit.actions import record
from loomweb.audit.versions import keep_all
from loomweb.instructions.content import content_of
from loomweb.instructions.items import Item
from loomweb.trust.models import Approval, Decision, Project
from loomweb.trust.tally import policy_of, previous_versions


def approve(
    project: Project, items: Sequence[Item], by: User | None, chat: str = "", unread: bool = False
) -> None:
    """Call `write_down` first: it reads the earlier approvals, which these replace."""
    same = project.approvals.filter(voided=False, approver=by, chat=chat, unread=unread)
    given = set(same.values_list("digest", flat=True))
    fields = {"project": project, "approver": by, "chat": chat, "unread": unread}
    new = [item for item in items if item.digest not in given]
    keep_all(new)
    Approval.objects.bulk_create(
        Approval(digest=i.digest, content=content_of(i), path=i.path, **fields) for i in new
    )


def void_all(project: Project) -> list[tuple[str, str]]:
    """Gives the paths and digests whose approvals ended."""
    live = project.approvals.filter(voided=False)
    ended = sorted(set(live.values_list("path", "digest")))
    live.update(voided=True)
    project.follower = None
    return ended


def void_unread(project: Project) -> None:
    """What the terminal loom approved stays, unless the project was being followed."""
    unread = project.approvals.filter(unread=True)
    (unread if project.follower_id else unread.exclude(approver=None)).update(voided=True)


def not_withdrawn(project: Project, items: Sequence[Item]) -> list[Item]:
    barred = set(project.withdrawals.values_list("digest", flat=True))
    return [item for item in items if item.digest not in barred]


def versions(items: Sequence[Item]) -> list[tuple[str, str]]:
    return [(item.path, item.digest) for item in items]


def write_down(
    project: Project,
    kind: str,
    items: Sequence[tuple[str, str]],
    *,
    actor: str,
    source: Decision.Source = Decision.Source.PERSON,
    offer_digest: str = "",
    comment: str = "",
    chat: str = "",
    ended: Sequence[tuple[str, str]] = (),
    branch: str = "",
) -> None:
    """`ended` had loaded unread, and this decision left them out. `branch` is a checkout's."""
    previous = previous_versions(project, policy_of(project), items, chat)
    Decision.objects.create(
        project=project,
        kind=kind,
        source=source,
        actor=actor,
        comment=comment,
        offer_digest=offer_digest,
        branch=branch,
        items=[{"path": p, "digest": d, "previous": previous.get(d, "")} for p, d in items],
        ended=[{"path": path, "digest": digest} for path, digest in ended],
    )
    audit_kind = {
        Decision.Source.PERSON: f"decision.{kind}",
        Decision.Source.STORE: f"import.{kind}",
        Decision.Source.FOLLOW: "follow.change",
    }[source]
    where: dict[str, Any] = {"branch": branch} if branch else {}
    record(
        audit_kind,
        actor=actor,
        project=project.path,
        digests=[digest for _, digest in items],
        offer=offer_digest,
        comment=comment,
        chat=chat,
        previous=previous,
        ended=[digest for _, digest in ended],
        **where,
    )
