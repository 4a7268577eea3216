"""An offer as a reviewer needs it. This is the one place where unapproved text is shown."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from weakref import WeakKeyDictionary

from django.conf import settings

from loomweb.audit.versions import kept
from loomweb.base.caching import cached_property
from loomweb.base.text import tokens
from loomweb.instructions.findings import Finding
from loomweb.instructions.items import Item, McpServer, McpTools, Notes, Offer, Skill
from loomweb.instructions.prompt import context_for_menu, menu_line, on_the_menu
from loomweb.sandbox.examining import diff_between, findings_of
from loomweb.trust import ledger, store
from loomweb.trust.access import BEGINNING
from loomweb.trust.libraries.serving import served_to
from loomweb.trust.mcp_review import ServerReview, tools_shown
from loomweb.trust.mirror import Assessment, held_items
from loomweb.trust.models import Decision, PathRule, Project, Recall
from loomweb.trust.own import own_offer
from loomweb.trust.tally import chat_votes, previous_versions, tally_of

REMARKS = 10
ROUTINE = ("script", "url")  # kinds of finding that most skills have
SMALL_CONTEXT = 8192  # assumed where the model's server is left to choose the context

# Searching hundreds of skills takes seconds, so the result lasts as long as the cached offer.
known_findings: WeakKeyDictionary[Skill, list[Finding]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Reviewed:
    item: Item
    status: str
    previous: str  # the digest that a changed item was last approved with
    approved_by: list[str]  # people, and the store
    still_needed: int
    could_approve: list[str]
    withdrawn: bool
    global_names: frozenset[str]
    read_by: list[str] = field(default_factory=list)  # the people alone
    unread: bool = False  # it loads, though nobody approved it at a review
    ends_unticked: bool = False
    chat_approvers: list[str] = field(default_factory=list)
    in_this_chat: bool = False  # approved for the chat that the reviewer came from
    withdrawal: Decision | None = None
    rule: PathRule | None = None  # one inside the project
    barred: bool = False  # by a rule or a recall
    recall: Recall | None = None
    one_decides: bool = True
    previous_in_one_chat: bool = False  # `previous` has no approval for all chats
    held: bool = False  # it changed while a command ran, so it is not followed or imported
    server: ServerReview | None = None  # if the item is an MCP server
    replaces: Skill | None = None  # a library's, which the project subscribes to

    @cached_property
    def findings(self) -> list[Finding]:
        found = self.findings_in_the_text()
        if not (skill := self.replaces):
            return found
        message = f"replaces the skill {skill.name} of the library {skill.library}"
        replacing = Finding("replaces", message, self.item.files[0].path)
        return sorted([replacing, *found], key=lambda finding: finding.kind != "hidden")

    def findings_in_the_text(self) -> list[Finding]:
        if isinstance(self.item, Skill) and self.item.name not in self.global_names:
            if (known := known_findings.get(self.item)) is None:
                known = known_findings[self.item] = findings_of(self.item)
            return known
        found = findings_of(self.item, self.global_names)
        if self.server:
            found = sorted([*self.server.findings(), *found], key=lambda f: f.kind != "hidden")
        return found

    @property
    def tools(self) -> list[tuple[str, str, str]]:
        return list(tools_shown(self.item)) if isinstance(self.item, McpTools) else []

    @cached_property
    def cautions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != "url"]

    @cached_property
    def conceals(self) -> bool:
        return any(finding.kind == "hidden" for finding in self.findings)

    @cached_property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind not in ROUTINE]

    @cached_property
    def routine_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind in ROUTINE]

    @cached_property
    def diff(self) -> str:
        return diff_between(kept(self.previous) or (), self.item.files) if self.previous else ""

    @property
    def settled(self) -> bool:
        """Nothing about it is left to read and decide."""
        return self.barred or (self.status == "approved" and not self.ends_unticked)

    @property
    def has_a_report(self) -> bool:
        """An MCP server's state and log, for which its chat sends people to the review."""
        return bool(self.server and self.server.report)

    @property
    def title(self) -> str:
        return self.item.name if isinstance(self.item, Skill) else self.item.path

    @property
    def body_tokens(self) -> int:
        imported = self.item.imported if isinstance(self.item, Notes) else ()
        return sum(map(tokens, (self.item.body, *imported)))

    @property
    def menu_tokens(self) -> int:
        listed = on_the_menu([self.item]) if isinstance(self.item, Skill) else []
        return sum(tokens(menu_line(skill)) for skill in listed)


def own_skills() -> list[Skill]:
    own = offer.items if (offer := own_offer()) else ()
    return [item for item in own if isinstance(item, Skill)]


def review_of(
    assessment: Assessment, chat: str = "", since: datetime = BEGINNING
) -> list[Reviewed]:
    """It goes by the record, so an approval that a broken store puts on hold still shows."""
    project, tally, policy = assessment.project, assessment.recorded, assessment.tally.policy
    global_names = frozenset(skill.name for skill in own_skills())
    from_libraries = () if project.is_library else served_to(project.pk, policy.required).skills
    served = {skill.name: skill for skill in from_libraries}
    withdrawn = set(project.withdrawals.values_list("digest", flat=True))
    withdrawals = withdrawals_in(project, since)
    unapproved = [item for item in assessment.offer.items if item.digest not in tally.standing]
    previous = previous_versions(project, policy, ledger.versions(unapproved), chat)
    in_this_chat = tally_of(project, chat, policy).standing - tally.standing if chat else set()
    chat_approvers = defaultdict(list)
    for vote in chat_votes(project, policy):
        chat_approvers[vote.digest].append(vote.approver)
    in_place = assessment.checkout is None
    held = {item.path for item in held_items(project, assessment.offer, tally)} if in_place else ()
    recalls = {item.digest: recall for item, recall in assessment.recalls}
    reviewed = []
    for item in assessment.offer.items:
        path, digest = item.path, item.digest
        voters = tally.votes.get(digest, set())
        read_by = tally.read_by(digest)
        reviewed.append(
            Reviewed(
                item=item,
                status="changed" if digest in previous else tally.status(path, digest),
                previous=previous.get(digest, ""),
                approved_by=[*read_by, store.NAME] if None in voters else read_by,
                still_needed=max(policy.required_for(path) - len(voters), 0),
                could_approve=sorted(n for pk, n in policy.approvers.items() if pk not in voters),
                withdrawn=digest in withdrawn,
                global_names=global_names,
                read_by=read_by,
                unread=tally.loads_unread(digest),
                ends_unticked=in_place and tally.ends_unticked(project, digest),
                chat_approvers=[] if digest in tally.standing else chat_approvers[digest],
                in_this_chat=digest in in_this_chat,
                withdrawal=withdrawals.get(digest),
                rule=policy.item_rule(path),
                barred=policy.shuts_out(item),
                recall=recalls.get(digest),
                one_decides=policy.one_decides(path),
                previous_in_one_chat=digest in previous and previous[digest] not in tally.standing,
                held=path in held,
                replaces=served.get(item.name) if isinstance(item, Skill) else None,
                server=ServerReview(item, assessment, tally.standing.union(in_this_chat))
                if isinstance(item, McpServer)
                else None,
            )
        )
    return reviewed


def withdrawals_in(project: Project, since: datetime) -> dict[str, Decision]:
    """By digest, the line of history for each withdrawal that nobody has lifted."""
    in_force = set(project.withdrawals.values_list("digest", flat=True))
    lines = project.decisions.filter(kind=Decision.WITHDRAW, at__gte=since).order_by("id")
    return {digest: line for line in lines for digest in line.digests & in_force}


def remarks_on(assessment: Assessment, since: datetime) -> list[Decision]:
    """The latest comments on this very offer, or on a version in it that still waits."""
    waiting, remarks = set(assessment.waiting), []
    lines = assessment.project.decisions.exclude(comment="").exclude(kind=Decision.WITHDRAW)
    for line in lines.filter(at__gte=since).order_by("-id").iterator():
        if line.offer_digest == assessment.offer.digest or line.digests & waiting:
            remarks.append(line)
        if len(remarks) == REMARKS:
            break
    return remarks[::-1]


def context_wanted(offer: Offer) -> int:
    """The context in which the menu lists every skill, or 0 if the model will have that much."""
    offered = [item for item in offer.items if isinstance(item, Skill)]
    needed = context_for_menu({skill.name: skill for skill in own_skills() + offered}.values())
    return needed if offered and needed > (settings.CONTEXT or SMALL_CONTEXT) else 0
