"""The tables of trust."""

from loomweb.trust.models.decisions import (
    Approval,
    CheckoutRoot,
    Choice,
    Decision,
    Hold,
    Omission,
    OwnEntry,
    ReviewRequest,
    RunningCommand,
    Withdrawal,
)
from loomweb.trust.models.libraries import Library, Recall, Subscription
from loomweb.trust.models.locks import LockKey
from loomweb.trust.models.mcp import McpAgreement, McpReport
from loomweb.trust.models.notifications import Delivery, Notification
from loomweb.trust.models.projects import (
    Caveat,
    CurrentProjects,
    GlobalFolder,
    Membership,
    PathRule,
    Project,
    Role,
    TrustState,
    default_skill_dirs,
)
from loomweb.trust.models.runs import RunCheckpoint

__all__ = [
    "Approval",
    "Caveat",
    "CheckoutRoot",
    "Choice",
    "CurrentProjects",
    "Decision",
    "Delivery",
    "GlobalFolder",
    "Hold",
    "Library",
    "LockKey",
    "McpAgreement",
    "McpReport",
    "Membership",
    "Notification",
    "Omission",
    "OwnEntry",
    "PathRule",
    "Project",
    "Recall",
    "ReviewRequest",
    "Role",
    "RunCheckpoint",
    "RunningCommand",
    "Subscription",
    "TrustState",
    "Withdrawal",
    "default_skill_dirs",
]
