"""What chats' checkouts offer. Nothing there is followed, imported or mirrored in the store."""

from dataclasses import replace
from pathlib import Path
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from loomweb.base.errors import NotAllowed
from loomweb.instructions.survey import Survey
from loomweb.server.prepared import prepared
from loomweb.trust import mirror
from loomweb.trust.access import may_manage
from loomweb.trust.discovery import discover_in
from loomweb.trust.mirror import Assessment
from loomweb.trust.models import CheckoutRoot, Project
from loomweb.trust.offers import offer_of, offer_of_copy
from loomweb.trust.signals import announce
from loomweb.trust.tally import policy_of, tally_of


@prepared
def checkout_of(chat: str) -> QuerySet[CheckoutRoot]:
    return CheckoutRoot.objects.filter(chat=chat)


def remember_checkout(project: Project, author: User, chat: str, folder: str, branch: str) -> None:
    """Call it in the transaction that saves the chat."""
    project.checkouts.create(author=author, chat=chat, folder=folder, branch=branch)
    transaction.on_commit(lambda: look_at(chat, anew=True), robust=True)


def forget_checkout(chat: str) -> None:
    for checkout in checkout_of(chat):
        checkout.delete()
        announce(checkout.project_id)


def checkout_for(user: User, project: Project, chat: str) -> CheckoutRoot | None:
    """None unless the chat is one of this project's, and has a checkout."""
    try:
        found = checkout_of(str(UUID(chat)))
    except ValueError:
        return None
    for checkout in found:
        if checkout.project_id == project.pk:
            if checkout.author_id != user.pk and not may_manage(user, project):
                raise NotAllowed("only its author and the project’s approvers see a checkout")
            return checkout
    return None


def in_copy(of_project: Assessment, root: Path) -> Assessment:
    """What a copy of the project offers, under the project's approvals and rules."""
    project = of_project.project
    offer = offer_of_copy(project, root)
    tally = tally_of(project, policy=of_project.tally.policy.over_copy(offer))
    tally = tally.emptied() if of_project.error else tally
    return replace(of_project, offer=offer, tally=tally, survey=Survey())


def assess(of_project: Assessment, checkout: CheckoutRoot) -> Assessment:
    found = replace(in_copy(of_project, checkout.root), checkout=checkout)
    if save(checkout, found, of_project):
        announce(checkout.project_id)
    return found


def as_seen_by(user: User, of_project: Assessment, chat: str, anew: bool = True) -> Assessment:
    """What the chat's own root offers. `anew` may walk the tree."""
    if (checkout := checkout_for(user, of_project.project, chat)) is None:
        return of_project
    if anew:
        discover_in(checkout)
    return assess(of_project, checkout)


def save(checkout: CheckoutRoot, found: Assessment, of_project: Assessment) -> bool:
    """Whether it is news. What the project offers too is the project's to list in the inbox."""
    shared = {item.digest for item in of_project.offer.items}
    fields: dict[str, object] = {
        "offer_digest": found.offer.digest,
        "waiting": [digest for digest in found.waiting if digest not in shared],
        "approvers_short": found.approvers_short,
    }
    if not fields["waiting"]:
        fields |= {"asked": None, "comment": ""}
    changes = {name: value for name, value in fields.items() if getattr(checkout, name) != value}
    if changes:
        CheckoutRoot.objects.filter(pk=checkout.pk).update(**changes)
        vars(checkout).update(changes)
    return bool(changes)


def look_at(chat: str, anew: bool = False) -> None:
    """`anew` may walk the tree."""
    for checkout in checkout_of(chat):
        if anew:
            discover_in(checkout)
        assess(mirror.assess(checkout.project_id), checkout)


def recount(project_id: int) -> None:
    """Looks again at the checkouts in which something waits. It takes no lock."""
    waiting = CheckoutRoot.objects.filter(project=project_id, project__removed=False)
    if not (checkouts := list(waiting.exclude(waiting=[]).select_related("project"))):
        return
    project = checkouts[0].project
    offer = offer_of(project)
    of_project = Assessment(project, offer, tally_of(project, policy=policy_of(project, offer)))
    news = [save(each, in_copy(of_project, each.root), of_project) for each in checkouts]
    if any(news):
        announce(project_id)
