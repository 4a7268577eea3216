"""What waits for an approver. It goes by each project's last look, so it reads no directory."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from loomweb.prepared import prepared
from loomweb.trust.access import current_memberships
from loomweb.trust.models import Approval, Project, Role


@prepared
def approved_by(user_id: int) -> QuerySet[Project]:
    """The projects in which the user is an approver."""
    own = current_memberships().filter(user=user_id, role=Role.APPROVER)
    return Project.objects.filter(pk__in=own.values("project"))


def inbox_of(user: User) -> list[Project]:
    projects = [project for project in approved_by(user.pk) if project.waiting]
    if not projects:
        return []
    mine = Approval.objects.filter(project__in=projects, approver=user, voided=False)
    voted = set(mine.filter(chat="", unread=False).values_list("project_id", "digest"))
    return [p for p in projects if any((p.pk, digest) not in voted for digest in p.waiting)]


def header(request: HttpRequest) -> dict[str, object]:
    user = getattr(request, "user", None)  # a request for another host is refused before it has one
    return {"inbox_count": lambda: len(inbox_of(user)) if isinstance(user, User) else 0}
