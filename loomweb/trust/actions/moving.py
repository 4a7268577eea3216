"""Giving a project the new path of its directory."""

import math
from pathlib import Path

from django.contrib.auth.models import User

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.base.errors import Conflict
from loomweb.trust import store
from loomweb.trust.access import project_for, refuse_library, require_manager
from loomweb.trust.actions.projects import require_free
from loomweb.trust.actions.rules import save_rule
from loomweb.trust.mirror import Assessment, Change, assess, changing, import_edit, stored_entry
from loomweb.trust.models import Decision, PathRule, Project
from loomweb.trust.offers import offer_of
from loomweb.trust.places import project_path
from loomweb.trust.tally import policy_of, rule_for


def move(user: User, project_id: int, typed: str) -> Assessment:
    """Chats, members and approvals stay. Following ends, since it was granted to another place."""
    require_manager(user, project := project_for(user, project_id))
    refuse_library(project, "move it")
    path = project_path(typed)
    assess(project_id)  # this takes a `true` for the missing directory out of the store
    with changing(project_id) as change:
        if change.project.root != path:
            require_movable(user, change.project, path)
            relocate(user, change, path)
    return change.assessment


def require_movable(user: User, project: Project, path: Path) -> None:
    if not project.missing:
        raise Conflict(f"the project’s directory is there, at {project}, so it needs no new path")
    if Project.objects.filter(path=str(path)).exists():
        raise Conflict(f"{path} is another project: it must be removed first")
    require_free(user, path, moving=project.pk)
    if policy_of(project).required > 1:
        require_admin(user, "move a project that needs several approvals")


def relocate(user: User, change: Change, path: Path) -> None:
    project, old = change.project, change.project.root
    carry_rules(user, old, path)
    if removed := Project.with_removed.filter(path=str(path)).first():
        displace(removed, project)
    project.path, project.name, project.follower = str(path), path.name or str(path), None
    entry, error = stored_entry(project)
    if error:
        raise Conflict(error)
    project.decisions.create(kind=Decision.MOVE, actor=user.username, comment=f"{old} → {path}")
    record("project.moved", actor=user.username, project=str(path), path=path, was={"path": old})
    change.offer = offer_of(project)
    # A `false` that the store has for the new path holds. A `true` there approves nothing.
    project.mirrored, project.intended = entry, store.NONE
    if store.verdict_of(entry) is False:
        import_edit(project, change.offer, entry)


def displace(removed: Project, project: Project) -> None:
    """A path has one row, so the removed project takes the vacated one. Its limits stay behind."""
    project.refused |= removed.refused
    project.required_approvals = max(project.required_approvals, removed.required_approvals)
    approved = project.approvals.filter(voided=False, unread=False).values("digest")
    for withdrawal in removed.withdrawals.exclude(digest__in=approved):
        project.withdrawals.get_or_create(digest=withdrawal.digest)
    Project.objects.filter(pk=project.pk).update(path="")
    removed.path, removed.mirrored = project.path, project.mirrored
    removed.intended = project.intended
    removed.save()


def carry_rules(user: User, old: Path, new: Path) -> None:
    """Copies each rule over the directory, or a part of it, to where a weaker one would apply."""
    ruled = [Path(path) for path in PathRule.objects.values_list("path", flat=True)]
    for place in sorted({old, *(path for path in ruled if path.is_relative_to(old))}):
        rule, path = rule_for(str(place)), str(new / place.relative_to(old))
        if rule and strictness(rule) > strictness(rule_for(path)):
            require_admin(user, f"move a project away from a rule ({rule})")
            save_rule(user, path, rule.kind, rule.approvals)


def strictness(rule: PathRule | None) -> float:
    if rule is None:
        return 1
    return math.inf if rule.kind == PathRule.Kind.NEVER else rule.approvals
