"""Which approvals count today. Nothing else decides that."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Max, Q, QuerySet

from loomweb.instructions.content import content_of
from loomweb.instructions.items import Item, Offer
from loomweb.server.prepared import prepared
from loomweb.trust.access import current_memberships
from loomweb.trust.coverage import all_rules, most_specific, rules_inside, rules_over, strictest
from loomweb.trust.models import Approval, PathRule, Project, Recall, Role, TrustState
from loomweb.trust.offers import offer_of

VOTE = ("digest", "path", "approver_id", "unread", "chat")


@prepared
def approvers_of(project_id: int) -> QuerySet[Any, tuple[int, str]]:
    approvers = current_memberships().filter(project=project_id, role=Role.APPROVER)
    return approvers.values_list("user_id", "user__username")


def recalls_in_force() -> dict[str, Recall]:
    """By content."""
    return {recall.content: recall for recall in Recall.objects.filter(lifted=None)}


def in_force() -> QuerySet[Recall, str]:
    return Recall.objects.filter(lifted=None).values_list("content", flat=True)


@prepared
def recalled_contents() -> QuerySet[Recall, str]:
    return in_force()


def counting() -> QuerySet[Approval]:
    return Approval.objects.filter(voided=False).exclude(content__in=in_force())


@prepared
def live_approvals(project_id: int, chat: str) -> QuerySet[Any, tuple[Any, ...]]:
    live = counting().filter(Q(chat="") | Q(chat=chat), project=project_id)
    return live.order_by("id").values_list(*VOTE)


@prepared
def live_chat_approvals(project_id: int) -> QuerySet[Any, tuple[Any, ...]]:
    live = counting().filter(project=project_id).exclude(chat="")
    return (
        live.values_list("digest", "path", "approver_id")
        .annotate(at_id=Max("id"))
        .order_by("at_id")
    )


def rule_for(path: str) -> PathRule | None:
    return most_specific(all_rules(), path)


@dataclass(frozen=True)
class Policy:
    rule: PathRule | None
    required: int
    refused: bool
    approvers: dict[int, str]  # the current ones' names, by id
    # A rule inside the project tightens the above for the items that it covers.
    root: str = ""
    inner_rules: tuple[PathRule, ...] = ()
    item_rules: Mapping[str, PathRule | None] = field(default_factory=dict)  # by offered path
    recalled: frozenset[str] = frozenset()  # contents
    is_library: bool = False

    @property
    def barred(self) -> bool:
        """Whether a path rule refuses the project. No decision lifts that."""
        return self.rule is not None and self.rule.bars

    @property
    def imports(self) -> bool:
        return self.required == 1 and not (settings.TEAM_SERVER or self.is_library)

    @property
    def most_required(self) -> int:
        """Of any item that the project could come to offer."""
        return max([self.required, *(rule.least_approvals for rule in self.inner_rules)])

    def follows(self, project: Project) -> bool:
        return self.required == 1 and not self.refused and project.follower_id in self.approvers

    def over_copy(self, offer: Offer) -> "Policy":
        """For a checkout. A rule covers what would lie under it, were the copy the project."""
        rules = dict(self.item_rules)
        for item in offer.items if self.inner_rules else ():
            over = rules_over(self.inner_rules, Path(self.root), item, read_from=offer.root)
            rules[item.path] = strictest(filter(None, {*over, rules.get(item.path)}))
        return replace(self, item_rules=rules)

    def item_rule(self, path: str) -> PathRule | None:
        if path in self.item_rules or not self.inner_rules:
            return self.item_rules.get(path)
        # The item has left the disk, but its text may still be in a chat's history.
        return most_specific(self.inner_rules, f"{self.root}/{path}")

    def bars(self, path: str) -> bool:
        rule = self.item_rule(path)
        return self.barred or (rule is not None and rule.bars)

    def recalls(self, item: Item) -> bool:
        return bool(self.recalled) and content_of(item) in self.recalled

    def shuts_out(self, item: Item) -> bool:
        """No decision in the project can make it load."""
        return self.bars(item.path) or self.recalls(item)

    def required_for(self, path: str) -> int:
        rule = self.item_rule(path)
        return max(self.required, rule.least_approvals if rule else 1)

    def one_decides(self, path: str) -> bool:
        """Only such an item can be followed, imported, or approved for one chat."""
        return self.required_for(path) == 1 and not self.bars(path)


def policy_of(project: Project, offer: Offer | None = None) -> Policy:
    """Without an `offer` it reads the directory, but only if a rule lies inside it."""
    approvers = dict(approvers_of(project.pk))
    return policy_from(project, offer, all_rules(), approvers, frozenset(recalled_contents()))


def policy_from(
    project: Project,
    offer: Offer | None,
    rules: Sequence[PathRule],
    approvers: dict[int, str],
    recalled: frozenset[str],
) -> Policy:
    rule, inner = most_specific(rules, project.path), rules_inside(rules, project.path)
    items = (offer or offer_of(project)).items if inner else ()
    return Policy(
        rule=rule,
        required=max(project.required_approvals, rule.least_approvals if rule else 1),
        refused=project.refused or bool(rule and rule.bars),
        approvers=approvers,
        root=project.path,
        inner_rules=inner,
        item_rules={item.path: strictest(rules_over(inner, project.root, item)) for item in items},
        recalled=recalled,
        is_library=project.is_library,
    )


@dataclass(frozen=True)
class Tally:
    policy: Policy
    votes: dict[str, set[int | None]]  # by digest; None is the store
    standing: frozenset[str]  # the digests with enough votes
    latest: dict[str, str]  # by path, the standing digest that was approved last
    readers: dict[str, set[int]] = field(default_factory=dict)  # the votes given at a review

    def status(self, path: str, digest: str) -> str:
        if digest in self.standing:
            return "approved"
        return "changed" if path in self.latest else "new"

    def read_by(self, digest: str) -> list[str]:
        return sorted(self.policy.approvers[voter] for voter in self.readers.get(digest, ()))

    def loads_unread(self, digest: str) -> bool:
        return digest in self.standing and digest not in self.readers

    def ends_unticked(self, project: Project, digest: str) -> bool:
        """Whether an `always` that leaves this digest out stops it loading."""
        kept_by_the_store = not project.follower_id and None in self.votes.get(digest, ())
        return self.loads_unread(digest) and not kept_by_the_store

    def waiting_items(self, offer: Offer) -> list[Item]:
        if self.policy.refused:
            return []
        unapproved = (item for item in offer.items if item.digest not in self.standing)
        return [item for item in unapproved if not self.policy.shuts_out(item)]

    def waiting(self, offer: Offer) -> list[str]:
        return [item.digest for item in self.waiting_items(offer)]

    def approvers_short(self, offer: Offer) -> int:
        """How many more approvers it takes before all that waits can be approved."""
        required = [self.policy.required_for(item.path) for item in self.waiting_items(offer)]
        return max(max(required, default=0) - len(self.policy.approvers), 0)

    def state(self, offer: Offer) -> TrustState:
        if self.policy.refused:
            return TrustState.NEVER
        if not offer.items:
            return TrustState.NOTHING
        if all(item.digest in self.standing for item in offer.items):
            return TrustState.TRUSTED
        if all(self.policy.bars(item.path) for item in offer.items):
            return TrustState.NEVER
        if any(map(self.policy.recalls, offer.items)) and not self.waiting(offer):
            return TrustState.PARTIAL
        if any(digest in self.votes for digest in self.waiting(offer)):
            return TrustState.PENDING
        return TrustState.PARTIAL if self.votes else TrustState.UNDECIDED

    def emptied(self) -> "Tally":
        return Tally(self.policy, {}, frozenset(), {})


def tally_of(project: Project, chat: str = "", policy: Policy | None = None) -> Tally:
    """For all chats, or with the approvals that one chat has besides."""
    return tally_from(policy or policy_of(project), live_approvals(project.pk, chat))


def policies_of(projects: Sequence[Project]) -> dict[int, Policy]:
    """By project, in three queries."""
    approvers = defaultdict[int, dict[int, str]](dict)
    seats = current_memberships().filter(role=Role.APPROVER, project__in=projects)
    for project_id, user_id, name in seats.values_list("project", "user", "user__username"):
        approvers[project_id][user_id] = name
    rules, recalled = all_rules(), frozenset(recalled_contents())
    return {p.pk: policy_from(p, None, rules, approvers[p.pk], recalled) for p in projects}


def tallies_of(projects: Iterable[Project], approvals: QuerySet[Approval]) -> dict[int, Tally]:
    """By project, what the given approvals come to for all chats. It takes four queries."""
    rows = defaultdict(list)
    live = approvals.filter(voided=False, chat="").order_by("id")
    for project_id, *row in live.values_list("project", *VOTE):
        rows[project_id].append(row)
    policies = policies_of([each for each in projects if each.pk in rows])
    return {pk: tally_from(policy, rows[pk]) for pk, policy in policies.items()}


def tally_from(policy: Policy, rows: Iterable[Sequence[Any]]) -> Tally:
    voters: set[int | None] = {*policy.approvers}
    if policy.imports:
        voters.add(None)
    votes: defaultdict[str, set[int | None]] = defaultdict(set)
    readers: defaultdict[str, set[int]] = defaultdict(set)
    standing, latest = set(), {}
    for digest, path, voter, unread, only_in in [] if policy.refused else rows:
        required = policy.required_for(path)
        if voter not in voters or policy.bars(path) or (required > 1 and (unread or only_in)):
            continue
        votes[digest].add(voter)
        if not unread:
            readers[digest].add(voter)
        if len(votes[digest]) >= required:
            standing.add(digest)
            latest[path] = digest
    return Tally(policy, dict(votes), frozenset(standing), latest, dict(readers))


class ChatVote(NamedTuple):
    digest: str
    path: str
    approver: str


def chat_votes(project: Project, policy: Policy) -> list[ChatVote]:
    """The approvals that count in single chats, oldest first."""
    rows = [] if policy.refused else live_chat_approvals(project.pk)
    return [
        ChatVote(digest, path, policy.approvers[voter])
        for digest, path, voter, _ in rows
        if voter in policy.approvers and policy.one_decides(path)
    ]


def previous_versions(
    project: Project, policy: Policy, versions: Iterable[tuple[str, str]], chat: str = ""
) -> dict[str, str]:
    """For each path and digest, by digest, the approved version that it is compared with.

    That is the last one in `chat`, else the last for all chats, else the last in any single chat.
    """
    earlier = defaultdict(list)
    for vote in chat_votes(project, policy):
        earlier[vote.path].append(vote.digest)
    for_all = tally_of(project, policy=policy).latest
    in_chat = tally_of(project, chat, policy).latest if chat else {}
    for path, digest in [*for_all.items(), *in_chat.items()]:
        earlier[path].append(digest)
    return {
        digest: others[-1]
        for path, digest in versions
        if for_all.get(path) != digest and (others := [d for d in earlier[path] if d != digest])
    }
