"""Which approvals count today. Nothing else decides that."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from loomweb.instructions.items import Offer
from loomweb.trust.access import current_memberships
from loomweb.trust.models import PathRule, Project, Role, State


def rule_for(path: Path) -> PathRule | None:
    """The most specific, compared by path parts."""
    covering = PathRule.objects.filter(path__in=[str(folder) for folder in (path, *path.parents)])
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
    rule = rule_for(project.root)
    least = rule.approvals if rule and rule.kind == PathRule.Kind.APPROVALS else 1
    approvers = current_memberships().filter(project=project, role=Role.APPROVER)
    return Policy(
        rule=rule,
        required=max(project.required_approvals, least),
        refused=project.refused or bool(rule and rule.kind == PathRule.Kind.NEVER),
        approvers=dict(approvers.values_list("user_id", "user__username")),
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
    live = project.approvals.filter(voided=False, chat__in={"", chat} if alone else {""})
    if not alone:
        live = live.filter(unread=False)
    voters: set[int | None] = {*policy.approvers, *[None] * policy.imports}
    votes: defaultdict[str, set[int | None]] = defaultdict(set)
    latest = {}
    rows = (
        [] if policy.refused else live.order_by("id").values_list("digest", "path", "approver_id")
    )
    for digest, path, voter in rows:
        if voter in voters:
            votes[digest].add(voter)
            if len(votes[digest]) >= policy.required:
                latest[path] = digest
    standing = frozenset(digest for digest, by in votes.items() if len(by) >= policy.required)
    return Tally(policy, dict(votes), standing, latest)
