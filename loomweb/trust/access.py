"""Who may see and do what in a project."""

from datetime import UTC, datetime

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from loomweb.audit.roles import AUDITOR_GROUP, is_auditor
from loomweb.base.errors import NotAllowed, NotFound
from loomweb.server.prepared import prepared
from loomweb.trust.models import Decision, Membership, Project, Role

BEGINNING = datetime.fromtimestamp(0, UTC)


@prepared
def project_with_id(project_id: int) -> QuerySet[Project]:
    return Project.objects.filter(pk=project_id)


def current_memberships() -> QuerySet[Membership]:
    """Without those of disabled people and auditors, which are kept but give no access."""
    active = Membership.objects.filter(user__is_active=True, project__removed=False)
    return active.exclude(user__groups__name=AUDITOR_GROUP)


@prepared
def membership_of(user_id: int, project_id: int) -> QuerySet[Membership, str]:
    own = current_memberships().filter(user=user_id, project=project_id)
    return own.values_list("role", flat=True)


def role_of(user: User, project: Project) -> Role | None:
    """An admin has no role until appointed."""
    return next(map(Role, membership_of(user.pk, project.pk)), None)


def member_ids(project_id: int) -> set[int]:
    """Approvers included."""
    members = current_memberships().filter(project_id=project_id)
    return set(members.values_list("user_id", flat=True))


def projects_of(user: User) -> QuerySet[Project]:
    """Those that the user may see: for an admin, all."""
    if user.is_superuser:
        return Project.objects.all()
    return Project.objects.filter(pk__in=current_memberships().filter(user=user).values("project"))


def approved_text_for(user: User) -> QuerySet[Project]:
    """Those whose approved items the user may read: their own, and every library."""
    return Project.objects.filter(Q(is_library=True) | Q(pk__in=projects_of(user)))


def project_for(user: User, project_id: int, role: Role | None = None) -> Project:
    """Chatting takes `Role.MEMBER`, which approvers have too; merely looking takes none."""
    project = projects_of(user).filter(pk=project_id).first()
    if project is None:
        raise NotFound(
            f"there is no project {project_id}: it may have been removed, or you are not in it"
        )
    if role:
        require_role(user, project, role)
    return project


def refuse_library(project: Project, act: str) -> None:
    if project.is_library:
        raise NotAllowed(f"{project.name} is a library, so you cannot {act}")


def require_role(user: User, project: Project, role: Role) -> None:
    if role_of(user, project) in (role, Role.APPROVER):
        return
    fix = "appoint yourself on its page" if user.is_superuser else "ask one of its approvers"
    who = "an approver" if role == Role.APPROVER else "a member"
    raise NotAllowed(f"only {who} of {project.name} can do that: {fix}")


def refuse_auditor(user: User, act: str) -> None:
    if is_auditor(user):
        raise NotAllowed(f"an auditor only reads the audit, and cannot {act}")


def history_start(user: User, project: Project) -> datetime:
    """Adding what others removed does not open their comments and versions."""
    if user.is_superuser:
        return BEGINNING
    taken_over = project.decisions.filter(kind=Decision.TAKE_OVER).order_by("id").last()
    return taken_over.at if taken_over else BEGINNING


def may_manage(user: User, project: Project) -> bool:
    return user.is_superuser or role_of(user, project) == Role.APPROVER


def managed_by(user: User) -> QuerySet[Project]:
    """Without libraries."""
    projects = Project.objects.filter(is_library=False)
    seats = current_memberships().filter(user=user, role=Role.APPROVER)
    return projects if user.is_superuser else projects.filter(pk__in=seats.values("project"))


def require_manager(user: User, project: Project) -> None:
    if not user.is_superuser:
        require_role(user, project, Role.APPROVER)
