"""Which approvals count today. Nothing else decides that."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet

from loomweb.instructions.items import Offer
from loomweb.prepared import prepared
from loomweb.trust.access import current_memberships
from loomweb.trust.models import Approval, PathRule, Project, Role, State


@prepared
def all_rules() -> QuerySet[PathRule]:
    return PathRule.objects.all()


@prepared
def approvers_of(project_id: int) -> QuerySet[Any, tuple[int, str]]:
    approvers = current_memberships().filter(project=project_id, role=Role.APPROVER)
    return approvers.values_list("user_id", "user__username")


@prepared
def live_approvals(project_id: int, chat: str) -> QuerySet[Any, tuple[Any, ...]]:
    live = Approval.objects.filter(Q(chat="") | Q(chat=chat), project=project_id, voided=False)
    return live.order_by("id").values_list("digest", "path", "approver_id", "unread")


def rule_for(path: str) -> PathRule | None:
    """The most specific, compared by path parts."""
    covering = [rule for rule in all_rules() if f"{path}/".startswith(f"{rule.path.rstrip('/')}/")]
    return max(covering, key=lambda rule: len(rule.path), default=None)


@dataclass(frozen=True)
class Policy:
    rule: PathRule | None
    required: int
    refused: bool
    approvers: dict[int, str]  # the current ones' names, by id

    @property
    def barred(self) -> bool:
        """By a rule, which no decision lifts."""
        return self.rule is not None and self.rule.kind == PathRule.Kind.NEVER

    @property
    def imports(self) -> bool:
        return self.required == 1 and not settings.TEAM_SERVER

    def follows(self, project: Project) -> bool:
        return self.required == 1 and not self.refused and project.follower_id in self.approvers


def policy_of(project: Project) -> Policy:
    rule = rule_for(project.path)
    least = rule.approvals if rule and rule.kind == PathRule.Kind.APPROVALS else 1
    return Policy(
        rule=rule,
        required=max(project.required_approvals, least),
        refused=project.refused or bool(rule and rule.kind == PathRule.Kind.NEVER),
        approvers=dict(approvers_of(project.pk)),
    )


@dataclass(frozen=True)
class Tally:
    policy: Policy
    votes: dict[str, set[int | None]]  # by digest; None is the store
    standing: frozenset[str]  # the digests with enough votes
    latest: dict[str, str]  # by path, the standing digest that was approved last

    def status(self, path: str, digest: str) -> str:
        if digest in self.standing:
            return "approved"
        return "changed" if path in self.latest else "new"

    def waiting(self, offer: Offer) -> list[str]:
        if self.policy.refused:
            return []
        return [item.digest for item in offer.items if item.digest not in self.standing]

    def state(self, offer: Offer) -> State:
        waiting = self.waiting(offer)
        if self.policy.refused:
            return State.NEVER
        if not offer.items:
            return State.NOTHING
        if not waiting:
            return State.TRUSTED
        if any(digest in self.votes for digest in waiting):
            return State.PENDING
        return State.PARTIAL if self.votes else State.UNDECIDED

    def emptied(self) -> "Tally":
        return Tally(self.policy, {}, frozenset(), {})


def tally_of(project: Project, chat: str = "", policy: Policy | None = None) -> Tally:
    """For all chats, or with the approvals that one chat has besides."""
    policy = policy or policy_of(project)
    alone = policy.required == 1
    voters: set[int | None] = {*policy.approvers, *[None] * policy.imports}
    votes: defaultdict[str, set[int | None]] = defaultdict(set)
    latest = {}
    rows = [] if policy.refused else live_approvals(project.pk, chat if alone else "")
    for digest, path, voter, unread in rows:
        if voter in voters and (alone or not unread):
            votes[digest].add(voter)
            if len(votes[digest]) >= policy.required:
                latest[path] = digest
    standing = frozenset(digest for digest, by in votes.items() if len(by) >= policy.required)
    return Tally(policy, dict(votes), standing, latest)
