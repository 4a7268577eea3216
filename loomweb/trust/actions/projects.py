"""Adding, setting up and removing a project, and choosing its people."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts.credentials import require_admin, stored_name, user_named
from loomweb.audit.actions import record
from loomweb.audit.models import Record
from loomweb.audit.roles import is_auditor
from loomweb.base.errors import BadInput, Conflict, NotAllowed, NotFound
from loomweb.base.paths import typed_skill_dir
from loomweb.instructions.layouts import MOST_SKILL_DIRS
from loomweb.instructions.sources.catalog import checked_sources
from loomweb.trust import ledger, store
from loomweb.trust.access import (
    project_for,
    projects_of,
    refuse_auditor,
    refuse_library,
    require_manager,
)
from loomweb.trust.lock_keys import discard_key
from loomweb.trust.mirror import Assessment, assess_in_full, changing
from loomweb.trust.models import Decision, Project, Role
from loomweb.trust.places import project_path, relays_of
from loomweb.trust.signals import announce
from loomweb.trust.tally import policy_of

MOST_APPROVALS = 20


class ChangedMeanwhile(Conflict):
    """Saving would overwrite values that the person has not seen."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(f"{' and '.join(names)} changed while this form was open")
        self.names = names


def register(user: User, typed: str) -> Assessment:
    """Registering a directory again grants nothing."""
    refuse_auditor(user, "add a project")
    path = project_path(typed)
    with store.locked(), transaction.atomic():
        project = Project.objects.filter(path=str(path)).first() or added(user, path)
    if not projects_of(user).filter(pk=project.pk).exists():
        raise NotAllowed(f"{path} is someone else's project: ask one of its approvers to add you")
    return assess_in_full(project.pk)


def added(user: User, path: Path, remote: str = "") -> Project:
    require_free(user, path)
    defaults = {"removed": False, "name": path.name or str(path)}
    cloned = {"remote": remote} if remote else {}
    project, is_new = Project.with_removed.update_or_create(
        path=str(path), defaults=defaults | cloned
    )
    if not is_new:
        discard_key(project)  # or whoever adds it could sign for the repository's CI
        kind = Decision.RESTORE if user.is_superuser or was_in(user, path) else Decision.TAKE_OVER
        project.decisions.create(kind=kind, actor=user.username)
    project.memberships.create(user=user, role=Role.APPROVER)
    record("project.added", actor=user.username, project=project.path, digests=(), **cloned)
    announce(project.pk)
    return project


def require_free(user: User, path: Path, moving: int = 0) -> None:
    """Refuses a path that only an admin may give a project."""
    projects = Project.objects.filter(is_library=False).exclude(pk=moving)
    others = map(Path, projects.values_list("path", flat=True))
    if any(path.is_relative_to(other) or other.is_relative_to(path) for other in others):
        require_admin(user, f"add {path}, since it overlaps another project")
    if removed_by_an_admin(path):
        require_admin(user, f"add {path} again, since an admin removed it")
    # Such a folder holds what someone's token fetched.
    for project in Project.with_removed.filter(removed=True).exclude(remote=""):
        overlaps = path.is_relative_to(project.root) or project.root.is_relative_to(path)
        if overlaps and not project.missing and not was_in(user, project.root):
            require_admin(user, f"add {path}, since it holds a clone that others made")


def removal_of(path: Path) -> Record | None:
    """The record that freed the path, unless a project has taken it since."""
    kinds = ["project.added", "project.moved", "project.removed"]
    last = Record.objects.filter(kind__in=kinds, project=str(path)).last()
    return last if last and last.kind == "project.removed" else None


def removed_by_an_admin(path: Path) -> bool:
    if (removal := removal_of(path)) is None:
        return False
    # The first release did not record the role, so there the present one stands in.
    is_admin_now = User.objects.filter(username=removal.actor, is_superuser=True).exists()
    return bool(removal.details.get("by_admin", is_admin_now))


def was_in(user: User, path: Path) -> bool:
    removal = removal_of(path)
    return removal is not None and user.username in removal.details.get("members", [removal.actor])


def remove(user: User, project_id: int) -> None:
    """Its approvals end. Its directory, its history, its chats and a `never` stay."""
    require_manager(user, project_for(user, project_id))
    with changing(project_id) as change:
        project = change.project
        if project.is_library:
            require_admin(user, "remove a library")
        if policy_of(project).most_required > 1:
            require_admin(user, "remove a project that needs several approvals")
        digests = [digest for _, digest in ledger.void_all(project)]
        members = sorted(roles_in(project))
        project.memberships.all().delete()
        project.requests.all().delete()
        project.removed = True
        project.decisions.create(kind=Decision.REMOVE, actor=user.username)
        record(
            "project.removed",
            actor=user.username,
            project=project.path,
            digests=digests,
            members=members,
            by_admin=user.is_superuser,
        )
    shutil.rmtree(relays_of(project_id), ignore_errors=True)
    if project.is_library:  # its folder is only Loomweb's copy
        shutil.rmtree(project.root.parent, ignore_errors=True)


def configure(
    user: User,
    project_id: int,
    required_approvals: int | None = None,
    skill_dirs: Sequence[str] | None = None,
    seen: Mapping[str, object] | None = None,
    sources: Sequence[str] | None = None,
) -> Assessment:
    """`seen` has the settings as the person saw them. One that differs now is not overwritten."""
    require_manager(user, project_for(user, project_id))
    wanted: dict[str, object] = {}
    if required_approvals is not None:
        if not 1 <= required_approvals <= MOST_APPROVALS:
            raise BadInput(
                f"required_approvals is {required_approvals}: give 1 to {MOST_APPROVALS}"
            )
        wanted["required_approvals"] = required_approvals
    if skill_dirs is not None:
        wanted["skill_dirs"] = checked_skill_dirs(skill_dirs)
    if sources is not None:
        wanted["sources"] = checked_sources(sources)
    with changing(project_id) as change:
        project = change.project
        now = settings_of(project)
        if seen and (unseen := [n for n in wanted if now[n] not in (wanted[n], seen.get(n))]):
            raise ChangedMeanwhile(unseen)
        if required_approvals is not None and required_approvals < project.required_approvals:
            require_admin(user, "lower the number of approvals")
        change_settings(user, project, wanted)
    return assess_in_full(project_id)


def add_skill_dirs(
    user: User, project_id: int, folders: Sequence[str], sources: Sequence[str] = ()
) -> Assessment:
    require_manager(user, project_for(user, project_id))
    with changing(project_id) as change:
        project = change.project
        together = {
            "skill_dirs": checked_skill_dirs([*dict.fromkeys([*project.skill_dirs, *folders])]),
            "sources": checked_sources([*project.sources, *sources]),
        }
        change_settings(user, project, together)
    return assess_in_full(project_id)


def checked_skill_dirs(typed: Sequence[str]) -> list[str]:
    if len(typed) > MOST_SKILL_DIRS:
        raise BadInput(f"a project may have {MOST_SKILL_DIRS} skill folders")
    return list(dict.fromkeys(map(typed_skill_dir, typed)))


def settings_of(project: Project) -> dict[str, object]:
    return {
        name: getattr(project, name) for name in ("required_approvals", "skill_dirs", "sources")
    }


def change_settings(user: User, project: Project, wanted: Mapping[str, object]) -> None:
    now = settings_of(project)
    if changed := {name: value for name, value in wanted.items() if value != now[name]}:
        if changed.keys() - {"required_approvals"}:
            refuse_library(project, "choose its folders or sources")
        for name, value in changed.items():
            setattr(project, name, value)
        was = {name: now[name] for name in changed}
        record(
            "project.changed", actor=user.username, project=project.path, settings=changed, was=was
        )


def roles_in(project: Project) -> dict[str, str]:
    return dict(project.memberships.values_list("user__username", "role"))


def set_member(
    user: User, project_id: int, username: str, role: Role, seen: Mapping[str, str] | None = None
) -> None:
    """`seen` has the roles as the person saw them. One that differs now is not overwritten."""
    require_manager(user, project_for(user, project_id))
    member = user_named(username)
    if is_auditor(member):
        raise NotAllowed(f"{member} is an auditor, who only reads the audit and joins no project")
    with changing(project_id) as change:
        project, policy = change.project, policy_of(change.project)
        was = roles_in(project).get(member.username)
        if was == role:
            return
        if seen is not None and was != seen.get(member.username):
            deed = f"given the role {was}" if was else "removed"
            raise Conflict(
                f"{member} was {deed} while this page was open: send this again to change that"
            )
        if role == Role.MEMBER:
            require_another_approver(user, project, member)
        elif policy.most_required > 1 and member.pk not in policy.approvers:
            require_admin(user, "appoint approvers where several approvals are needed")
        project.memberships.update_or_create(user=member, defaults={"role": role})
        record(
            "member.set",
            actor=user.username,
            project=project.path,
            user=member.username,
            role=role,
            was={"role": was} if was else {},
        )


def remove_member(user: User, project_id: int, username: str) -> None:
    """Anyone may leave."""
    project = project_for(user, project_id)
    if stored_name(username) != user.username:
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
