"""Adding, setting up and removing a project, and choosing its people."""

from collections.abc import Sequence
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts.credentials import require_admin, user_named
from loomweb.audit.actions import record
from loomweb.errors import BadInput, NotAllowed, NotFound
from loomweb.instructions.typed_paths import typed_skill_dir
from loomweb.trust import ledger, store
from loomweb.trust.access import project_for, projects_of, require_manager
from loomweb.trust.mirror import Sight, changing, look
from loomweb.trust.models import Project, Role
from loomweb.trust.places import project_path
from loomweb.trust.signals import announce
from loomweb.trust.tally import policy_of

MOST_APPROVALS = 20
MOST_SKILL_DIRS = 100


def register(user: User, typed: str) -> Sight:
    """Registering a directory again grants nothing."""
    path = project_path(typed)
    with store.locked(), transaction.atomic():
        project = Project.objects.filter(path=str(path)).first() or added(user, path)
    if not projects_of(user).filter(pk=project.pk).exists():
        raise NotAllowed(f"{path} is someone else's project: ask one of its approvers to add you")
    return look(project.pk)


def added(user: User, path: Path) -> Project:
    others = map(Path, Project.objects.values_list("path", flat=True))
    if any(path.is_relative_to(other) or other.is_relative_to(path) for other in others):
        require_admin(user, f"add {path}, since it overlaps another project")
    defaults = {"removed": False, "name": path.name or str(path)}
    project, _ = Project.with_removed.update_or_create(path=str(path), defaults=defaults)
    project.memberships.create(user=user, role=Role.APPROVER)
    record("project.added", actor=user.username, project=project.path)
    announce(project.pk)
    return project


def remove(user: User, project_id: int) -> None:
    """Its approvals end. Its directory, its history, its chats and a `never` stay."""
    require_manager(user, project_for(user, project_id))
    with changing(project_id) as change:
        project = change.project
        if policy_of(project).required > 1:
            require_admin(user, "remove a project that needs several approvals")
        digests = [digest for _, digest in ledger.void_all(project)]
        project.memberships.all().delete()
        project.requests.all().delete()
        project.removed = True
        record("project.removed", actor=user.username, project=project.path, digests=digests)


def configure(
    user: User,
    project_id: int,
    required_approvals: int | None = None,
    skill_dirs: Sequence[str] | None = None,
) -> Sight:
    require_manager(user, project_for(user, project_id))
    with changing(project_id) as change:
        project, changed = change.project, dict[str, object]()
        if required_approvals is not None and required_approvals != project.required_approvals:
            if not 1 <= required_approvals <= MOST_APPROVALS:
                raise BadInput(
                    f"required_approvals is {required_approvals}: give 1 to {MOST_APPROVALS}"
                )
            if required_approvals < project.required_approvals:
                require_admin(user, "lower the number of approvals")
            changed["required_approvals"] = project.required_approvals = required_approvals
        if skill_dirs is not None:
            if len(skill_dirs) > MOST_SKILL_DIRS:
                raise BadInput(f"a project may have {MOST_SKILL_DIRS} skill folders")
            folders = list(dict.fromkeys(map(typed_skill_dir, skill_dirs)))
            if folders != project.skill_dirs:
                changed["skill_dirs"] = project.skill_dirs = folders
        if changed:
            record("project.changed", actor=user.username, project=project.path, settings=changed)
    return change.sight


def set_member(user: User, project_id: int, username: str, role: Role) -> None:
    require_manager(user, project_for(user, project_id))
    member = user_named(username)
    with changing(project_id) as change:
        project, policy = change.project, policy_of(change.project)
        if role == Role.MEMBER:
            require_another_approver(user, project, member)
        elif policy.required > 1 and member.pk not in policy.approvers:
            require_admin(user, "appoint approvers where several approvals are needed")
        project.memberships.update_or_create(user=member, defaults={"role": role})
        record("member.set", actor=user.username, project=project.path, user=username, role=role)


def remove_member(user: User, project_id: int, username: str) -> None:
    """Anyone may leave."""
    project = project_for(user, project_id)
    if username != user.username:
        require_manager(user, project)
    member = user_named(username)
    with changing(project_id) as change:
        require_another_approver(user, change.project, member)
        if not project.memberships.filter(user=member).delete()[0]:
            raise NotFound(f"{member} is not in this project")
        project.requests.filter(user=member).delete()
        record("member.removed", actor=user.username, project=project.path, user=member.username)


def require_another_approver(user: User, project: Project, leaving: User) -> None:
    if list(policy_of(project).approvers) == [leaving.pk] and not user.is_superuser:
        raise BadInput(f"{leaving} is the only approver: appoint another first")
