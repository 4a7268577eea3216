"""What waits for an approver or an admin, by each project's last assessment and not the disk."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from loomweb.server.prepared import prepared
from loomweb.trust.access import current_memberships
from loomweb.trust.models import Approval, CheckoutRoot, Project, ReviewRequest, Role, TrustState


@prepared
def approved_by(user_id: int) -> QuerySet[Project]:
    """The projects in which the user is an approver."""
    own = current_memberships().filter(user=user_id, role=Role.APPROVER)
    return Project.objects.filter(pk__in=own.values("project"))


def under_review() -> QuerySet[Project]:
    """Those in which someone has asked for a review, or given the first of several approvals."""
    asked = Exists(ReviewRequest.objects.filter(project=OuterRef("pk")))
    return Project.objects.filter(Q(state=TrustState.PENDING) | asked)


@prepared
def short_of_approvers() -> QuerySet[Project]:
    return under_review().filter(approvers_short__gt=0)


def candidates_for(user: User) -> set[Project]:
    """The projects that a fresh assessment could put in the user's inbox, or take out of it."""
    return {*approved_by(user.pk), *(under_review() if user.is_superuser else ())}


def inbox_of(user: User) -> list[Project]:
    stuck = short_of_approvers() if user.is_superuser else []
    return stuck + [project for project in to_review(user) if project not in stuck]


def to_review(user: User) -> list[Project]:
    projects = [project for project in approved_by(user.pk) if project.waiting]
    if not projects:
        return []
    voted = votes_of(user, [project.pk for project in projects])
    return [p for p in projects if any((p.pk, digest) not in voted for digest in p.waiting)]


@prepared
def waiting_checkouts() -> QuerySet[CheckoutRoot]:
    """Without those whose author can no longer chat in them."""
    is_member = current_memberships().filter(project=OuterRef("project"), user=OuterRef("author"))
    return CheckoutRoot.objects.filter(Exists(is_member)).exclude(waiting=[]).order_by("id")


def checkouts_for(user: User) -> list[CheckoutRoot]:
    if not (checkouts := waiting_checkouts()):
        return []
    approving = {project.pk for project in approved_by(user.pk)}
    voted = votes_of(user, approving.intersection(each.project_id for each in checkouts))

    def is_theirs(checkout: CheckoutRoot) -> bool:
        if user.is_superuser and checkout.asked and checkout.approvers_short:
            return True
        waiting = {(checkout.project_id, digest) for digest in checkout.waiting}
        return checkout.project_id in approving and not waiting <= voted

    return list(filter(is_theirs, checkouts))


def votes_of(user: User, projects: Iterable[int]) -> set[tuple[int, str]]:
    mine = Approval.objects.filter(project__in=projects, approver=user, voided=False)
    return set(mine.filter(chat="", unread=False).values_list("project_id", "digest"))


def inbox_count(user: User) -> int:
    return len(inbox_of(user)) + len(checkouts_for(user))


def header(request: HttpRequest) -> dict[str, object]:
    user = getattr(request, "user", None)  # a request for another host is refused before it has one
    return {"inbox_count": lambda: inbox_count(user) if isinstance(user, User) else 0}
