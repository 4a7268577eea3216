"""The trust gate: the only way from a directory to the agent's instructions."""

from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet

from loomweb.instructions.approved import Instructions, Withheld
from loomweb.instructions.items import Item
from loomweb.instructions.offer import why_unusable
from loomweb.server.prepared import prepared
from loomweb.trust import checkouts, mirror
from loomweb.trust.libraries.serving import served_to, shelf_of
from loomweb.trust.models import Approval
from loomweb.trust.offers import offer_of_copy
from loomweb.trust.own import own_offer, own_place
from loomweb.trust.tally import Tally, policy_of, tally_of


@prepared
def approvals_for_the_chat(project_id: int, chat: str) -> QuerySet[Approval]:
    return Approval.objects.filter(project=project_id, voided=False, chat=chat)[:1]


def load(project_id: int, chat: str, root: Path | None = None) -> Instructions:
    """`root` is a copy of the project to read in its place. The same approvals hold there."""
    assessment = mirror.assess(project_id)
    if root:
        assessment = at_root(assessment, chat, root)
    project, offer, tally = assessment.project, assessment.offer, assessment.tally
    followed = tally.policy.follows(project) and not root
    if chat and not assessment.error and approvals_for_the_chat(project_id, chat):
        tally = tally_of(project, chat, tally.policy)
    own = own_offer()
    error = why_unusable(offer.root)
    unapproved = [item for item in offer.items if item.digest not in tally.standing]
    served = served_to(project_id, tally.policy.required)
    return Instructions(
        root=offer.root,
        home=settings.LOOM_HOME,
        own=own.items if own else (),
        library=served.skills,
        library_short=served.short,
        shelf=shelf_of(project_id) if served.skills else None,
        project=tuple(item for item in offer.items if item.digest in tally.standing),
        withheld=tuple(withheld(item, tally) for item in unapproved),
        approved=tally.standing | served.approved,
        sources=offer.sources,
        source_names=offer.source_names,
        own_sources=own.sources if own else (),
        skill_dirs=tuple(project.skill_dirs),
        problems=0 if error else len(offer.problems),
        own_problems=tuple(
            f"{own_place(p.path)}: {p.message}" for p in (own.problems if own else ())
        ),
        error=error or assessment.error,
        refused=tally.policy.refused or bool(unapproved and not tally.waiting(offer)),
        followed=followed,
        held=len(mirror.held_items(project, offer, tally)) if followed else 0,
        listed=offer.listed + (own.listed if own else ()),
    ).less_recalled(tally.policy.recalled)


def at_root(of_project: mirror.Assessment, chat: str, root: Path) -> mirror.Assessment:
    for checkout in checkouts.checkout_of(chat):
        if checkout.root == root:
            return checkouts.assess(of_project, checkout)
    return checkouts.in_copy(of_project, root)


def withheld(item: Item, tally: Tally) -> Withheld:
    if tally.policy.recalls(item):
        return Withheld.of(item, "recalled")
    if (rule := tally.policy.item_rule(item.path)) and rule.bars:
        return Withheld.of(item, "barred")
    return Withheld.of(item, "changed" if item.path in tally.latest else "untrusted")


def standing(project_id: int, chat: str, root: Path | None = None) -> frozenset[str]:
    """What is still approved, asked before each request. It reads the directory only if it must."""
    project = mirror.current(project_id)
    entry, error = mirror.stored_entry(project)
    if not error and entry not in (project.mirrored, project.intended):
        project = mirror.assess(project_id).project
    policy = policy_of(project)
    if root and policy.inner_rules:
        policy = policy.over_copy(offer_of_copy(project, root))
    own = frozenset() if error else tally_of(project, chat, policy).standing
    return own | served_to(project_id, policy.required).approved
