"""Who may read the audit."""

from django.contrib.auth.models import AnonymousUser, User

from loomweb.base.errors import NotAllowed

AUDITOR_GROUP = "auditor"


def is_auditor(user: User | AnonymousUser) -> bool:
    return user.groups.filter(name=AUDITOR_GROUP).exists()


def may_audit(user: User | AnonymousUser) -> bool:
    return user.is_active and (user.is_superuser or is_auditor(user))


def require_auditing(user: User) -> None:
    if not may_audit(user):
        raise NotAllowed("only admins and auditors can read the audit")
