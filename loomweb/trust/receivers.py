"""What trust does for the apps below it, which may not import it."""

from collections.abc import Iterator

from django.dispatch import receiver

from loomweb.accounts.signals import access_changed
from loomweb.audit import overview
from loomweb.trust.mirror import look, look_again
from loomweb.trust.models import Project, Role


@receiver(access_changed)
def recount_approvals(user_id: int, **kwargs: object) -> None:
    theirs = Project.objects.filter(memberships__user=user_id, memberships__role=Role.APPROVER)
    look_again(list(theirs.values_list("id", flat=True)))


def project_rows() -> Iterator[overview.ProjectRow]:
    for project_id in list(Project.objects.values_list("id", flat=True)):
        sight = look(project_id)
        project, status = sight.project, sight.tally.status
        yield overview.ProjectRow(
            id=project_id,
            path=project.path,
            state=project.state,
            items=tuple(
                overview.ItemRow(item.path, item.digest, status(item.path, item.digest))
                for item in sight.offer.items
            ),
            approved=frozenset(
                project.approvals.filter(voided=False).values_list("digest", flat=True)
            ),
        )


overview.register(project_rows)
