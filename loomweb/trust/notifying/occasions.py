"""What is worth telling the team. It is read from saved state, so no change waits for it.

A message holds counts and a project's name, and never an item's name or a person's comment.
"""

import re
from collections.abc import Collection, Iterator
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from loomweb.base import addresses
from loomweb.base.wording import counted
from loomweb.instructions.reading import digest_of
from loomweb.trust.models import Notification, Project, Recall, TrustState
from loomweb.trust.recalled import subscribers_to
from loomweb.trust.tally import tally_of

QUIET = timedelta(hours=1)  # after a message on a project's edits, unless someone decides
RECENT = timedelta(days=1)
NAMED = 10  # projects in one message
# Many services read `@` and `<` as a mention, and brackets as a link.
NOT_PLAIN = re.compile(r"[^\w .+-]")


class Occasion(NamedTuple):
    key: str
    title: str
    body: str
    project: Project | None = None
    digests: Collection[str] = ()


def key_of(*parts: object) -> str:
    return digest_of(*(str(part).encode() for part in parts))


def plain(name: str) -> str:
    return NOT_PLAIN.sub("_", name[:100])


def link(name: str, *arguments: object) -> str:
    address = settings.PUBLIC_URL or addresses.last_served(settings.DATA)
    return address + reverse(name, args=arguments)


def occasions_in(project: Project) -> Iterator[Occasion]:
    """Save each before the next is asked for: what one has told, a later one leaves out."""
    name, review = plain(project.name), link("review", project.pk)
    last = project.decisions.filter(source="person").order_by("id").last()
    for checkout in project.checkouts.exclude(asked=None).select_related("author"):
        key = key_of("asked", checkout.chat, sorted(checkout.waiting))
        body = f"{counted(len(checkout.waiting), 'item')} in a chat's checkout: {review}"
        title = f"{plain(checkout.author.username)} asks for a review in {name}"
        yield Occasion(key, title, f"{body}?chat={checkout.chat}")
    if not (waiting := sorted(project.waiting)):
        return
    items = counted(len(waiting), "item")
    for request in project.requests.select_related("user"):
        title = f"{plain(request.user.username)} asks for a review in {name}"
        key = key_of("asked", project.pk, request.pk)
        yield Occasion(key, title, f"{items} to review: {review}", project, waiting)
    if project.state == TrustState.PENDING:
        votes = tally_of(project).votes
        if voted := [(digest, len(votes[digest])) for digest in waiting if digest in votes]:
            body = f"{counted(len(voted), 'item')} still short of approvals: {review}"
            key = key_of("needed", project.pk, voted)
            yield Occasion(key, f"{name} needs another approval", body, project, waiting)
    # Whoever has just added a project is about to review it, and needs no message.
    if new := untold(project, waiting) if last or project.is_library else []:
        told = project.notifications.order_by("id").last()
        is_quiet = told and told.at > timezone.now() - QUIET and not (last and last.at > told.at)
        if project.is_library or not is_quiet:
            what = f"The library {name}" if project.is_library else name
            body = f"{counted(len(new), 'item')} new or changed, {len(waiting):,} waiting: {review}"
            key = key_of("waits", project.pk, waiting)
            yield Occasion(key, f"{what} waits for a review", body, project, waiting)


def untold(project: Project, waiting: list[str]) -> list[str]:
    """Without what the last message counted, and what an approver had before them and left."""
    if project.decisions.filter(source="person", offer_digest=project.offer_digest).exists():
        return []
    told = project.notifications.order_by("id").last()
    return sorted(set(waiting).difference(told.digests if told else ()))


def recalls() -> Iterator[Occasion]:
    for recall in Recall.objects.filter(lifted=None, at__gte=timezone.now() - RECENT):
        if Notification.objects.filter(key=(key := key_of("recall", recall.pk))).exists():
            continue
        approving = Project.objects.filter(approvals__content=recall.content)
        touched = {project.pk: project for project in approving.distinct()}
        touched |= {each.project.pk: each.project for each in subscribers_to(recall.content)}
        names = [plain(project.name) for project in touched.values()]
        listed = ", ".join(names[:NAMED]) + (", …" if names[NAMED:] else "")
        where = f"It was approved for {counted(len(names), 'project')}"
        body = f"{where}{f' ({listed})' if names else ''}: {link('recall', recall.pk)}"
        yield Occasion(key, f"{plain(recall.actor)} recalled 1 item", body)
