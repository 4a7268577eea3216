"""The trust gate: the only way from a directory to the agent's instructions."""

from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet

from loomweb.instructions.approved import Instructions, Withheld
from loomweb.instructions.items import Item
from loomweb.instructions.offer import read_offer, read_own, why_unusable
from loomweb.server.prepared import prepared
from loomweb.trust import mirror
from loomweb.trust.models import Approval
from loomweb.trust.tally import Tally, tally_of


@prepared
def approvals_for_the_chat(project_id: int, chat: str) -> QuerySet[Approval]:
    return Approval.objects.filter(project=project_id, voided=False, chat=chat)[:1]


def load(project_id: int, chat: str, root: Path | None = None) -> Instructions:
    """`root` is a copy of the project to read in its place. The same approvals hold there."""
    assessment = mirror.assess(project_id)
    project, offer, tally = assessment.project, assessment.offer, assessment.tally
    if root:
        offer = read_offer(root, project.skill_dirs)
    if not assessment.error and approvals_for_the_chat(project_id, chat):
        tally = tally_of(project, chat, tally.policy)
    own = read_own(settings.LOOM_HOME) if settings.LOOM_HOME else None
    error = why_unusable(offer.root)
    unapproved = [item for item in offer.items if item.digest not in tally.standing]
    return Instructions(
        root=offer.root,
        home=settings.LOOM_HOME,
        own=own.items if own else (),
        project=tuple(item for item in offer.items if item.digest in tally.standing),
        withheld=tuple(withheld(item, tally) for item in unapproved),
        approved=tally.standing,
        sources=offer.sources,
        own_sources=own.sources if own else (),
        skill_dirs=tuple(project.skill_dirs),
        problems=0 if error else len(offer.problems),
        own_problems=tuple(f"~/.loom/{p.path}: {p.message}" for p in (own.problems if own else ())),
        error=error or assessment.error,
        refused=tally.policy.refused or bool(unapproved and not tally.waiting(offer)),
        followed=tally.policy.follows(project) and not root,
    )


def withheld(item: Item, tally: Tally) -> Withheld:
    if (rule := tally.policy.item_rule(item.path)) and rule.bars:
        return Withheld(item.kind, item.path, "barred")
    return Withheld(item.kind, item.path, "changed" if item.path in tally.latest else "untrusted")


def standing(project_id: int, chat: str) -> frozenset[str]:
    """What is still approved, asked before each request. It reads the directory only if it must."""
    project = mirror.current(project_id)
    entry, error = mirror.stored_entry(project)
    if error:
        return frozenset()
    if entry not in (project.mirrored, project.intended):
        project = mirror.assess(project_id).project
    return tally_of(project, chat).standing
