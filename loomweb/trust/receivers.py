"""What trust does for the apps below it, which may not import it."""

from collections.abc import Iterator

from django.dispatch import receiver

from loomweb.accounts.signals import access_changed
from loomweb.audit import overview
from loomweb.trust import checkouts
from loomweb.trust.libraries.shelves import refresh_shelf
from loomweb.trust.libraries.subscribers import subscribers_of
from loomweb.trust.libraries.supply import served_by
from loomweb.trust.mirror import Assessment, assess, reassess
from loomweb.trust.models import Project, Role
from loomweb.trust.notifying.courier import courier
from loomweb.trust.signals import announce, trust_changed
from loomweb.trust.tally import tally_of


@receiver(access_changed)
def recount_approvals(user_id: int, **kwargs: object) -> None:
    theirs = Project.objects.filter(memberships__user=user_id, memberships__role=Role.APPROVER)
    reassess(list(theirs.values_list("id", flat=True)))


@receiver(trust_changed)
def recount_checkouts(project_id: int, **kwargs: object) -> None:
    checkouts.recount(project_id)


@receiver(trust_changed)
def pass_on_to_subscribers(project_id: int, **kwargs: object) -> None:
    refresh_shelf(project_id)
    for subscriber in subscribers_of(project_id):
        announce(subscriber)


@receiver(trust_changed)
def tell_the_team(project_id: int, **kwargs: object) -> None:
    courier.hear(project_id)


def for_chats(assessment: Assessment) -> frozenset[str]:
    """The digests that have enough approvals in some chat."""
    project, policy = assessment.project, assessment.tally.policy
    live = project.approvals.filter(voided=False).exclude(chat="")
    chats = set(live.values_list("chat", flat=True))
    return frozenset(
        digest for chat in chats for digest in tally_of(project, chat, policy).standing
    )


def item_rows(assessment: Assessment) -> tuple[overview.ItemRow, ...]:
    """A library also serves approved versions that its folder no longer holds."""
    project, status = assessment.project, assessment.tally.status
    rows = {
        item.digest: overview.ItemRow(item.path, item.digest, status(item.path, item.digest))
        for item in assessment.offer.items
    }
    for item in assessment.recalled:
        rows[item.digest] = overview.ItemRow(item.path, item.digest, "recalled")
    for skill in served_by(project).values() if project.is_library else ():
        rows[skill.digest] = overview.ItemRow(skill.path, skill.digest, "approved")
    return tuple(rows.values())


def project_rows() -> Iterator[overview.ProjectRow]:
    for project_id in list(Project.objects.values_list("id", flat=True)):
        assessment = assess(project_id)
        project = assessment.project
        live = project.approvals.filter(voided=False)
        yield overview.ProjectRow(
            id=project_id,
            path=project.path,
            state=project.state,
            items=item_rows(assessment),
            approved=frozenset(live.values_list("digest", flat=True)),
            for_chats=for_chats(assessment),
            error=assessment.error,
            library=project.name if project.is_library else "",
        )


overview.register(project_rows)
