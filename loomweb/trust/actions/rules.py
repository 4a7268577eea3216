"""An admin's rules for the projects and items under a path."""

from django.contrib.auth.models import User
from django.db import transaction

from loomweb.accounts.credentials import require_admin
from loomweb.audit.actions import record
from loomweb.base.errors import BadInput, NotFound
from loomweb.base.paths import typed_path
from loomweb.trust.actions.projects import MOST_APPROVALS
from loomweb.trust.coverage import is_within
from loomweb.trust.mirror import reassess
from loomweb.trust.models import PathRule, Project


def set_rule(user: User, typed: str, kind: PathRule.Kind, approvals: int = 1) -> PathRule:
    require_admin(user, "set rules")
    path = str(typed_path(typed))
    if kind != PathRule.Kind.APPROVALS:
        approvals = 1
    if not 1 <= approvals <= MOST_APPROVALS:
        raise BadInput(f"approvals is {approvals}: give 1 to {MOST_APPROVALS}")
    rule = save_rule(user, path, kind, approvals)
    reassess(projects_under(path))
    return rule


@transaction.atomic
def save_rule(user: User, path: str, kind: str, approvals: int) -> PathRule:
    old = PathRule.objects.filter(path=path).first()
    values = {"kind": kind, "approvals": approvals}
    rule, _ = PathRule.objects.update_or_create(path=path, defaults=values)
    now = {"rule": kind, "approvals": approvals}
    before = {"rule": old.kind, "approvals": old.approvals} if old else now
    was = {key: value for key, value in before.items() if value != now[key]}
    record("rule.set", actor=user.username, project=path, rule=kind, approvals=approvals, was=was)
    return rule


def remove_rule(user: User, rule_id: int) -> PathRule:
    require_admin(user, "remove rules")
    if (rule := PathRule.objects.filter(pk=rule_id).first()) is None:
        raise NotFound(f"there is no rule {rule_id}")
    with transaction.atomic():
        rule.delete()
        record("rule.removed", actor=user.username, project=rule.path, rule=rule.kind)
    reassess(projects_under(rule.path))
    return rule


def projects_under(path: str) -> list[int]:
    """Also gives projects that hold the path, since a rule covers their items there."""
    projects = Project.objects.values_list("pk", "path")
    return [pk for pk, root in projects if is_within(root, path) or is_within(path, root)]
