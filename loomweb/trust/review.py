"""An offer as a reviewer needs it. This is the one place where unapproved text is shown."""

from dataclasses import dataclass
from functools import cached_property

from django.conf import settings

from loomweb.audit.versions import kept
from loomweb.instructions.diffs import item_diff
from loomweb.instructions.findings import Finding, findings_in
from loomweb.instructions.items import Item, Skill
from loomweb.instructions.offer import read_own
from loomweb.instructions.prompt import menu_line
from loomweb.instructions.text import tokens
from loomweb.trust import store
from loomweb.trust.mirror import Sight


@dataclass(frozen=True)
class Reviewed:
    item: Item
    status: str
    previous: str  # the digest that a changed item was last approved with
    approved_by: list[str]
    still_needed: int
    could_approve: list[str]
    withdrawn: bool
    global_names: frozenset[str]

    @cached_property
    def findings(self) -> list[Finding]:
        return findings_in(self.item, self.global_names)

    @cached_property
    def cautions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind != "url"]

    @cached_property
    def diff(self) -> str:
        return item_diff(kept(self.previous) or (), self.item.files) if self.previous else ""

    @property
    def title(self) -> str:
        return self.item.name if isinstance(self.item, Skill) else self.item.path

    @property
    def body_tokens(self) -> int:
        return tokens(self.item.body)

    @property
    def menu_tokens(self) -> int:
        return tokens(menu_line(self.item)) if isinstance(self.item, Skill) else 0


def review_of(sight: Sight) -> list[Reviewed]:
    tally, policy = sight.tally, sight.tally.policy
    own = read_own(settings.LOOM_HOME).items if settings.LOOM_HOME else ()
    global_names = frozenset(item.name for item in own if isinstance(item, Skill))
    withdrawn = set(sight.project.withdrawals.values_list("digest", flat=True))
    reviewed = []
    for item in sight.offer.items:
        status, voters = tally.status(item.path, item.digest), tally.votes.get(item.digest, set())
        reviewed.append(
            Reviewed(
                item=item,
                status=status,
                previous=tally.latest[item.path] if status == "changed" else "",
                approved_by=sorted(policy.approvers[v] if v else store.NAME for v in voters),
                still_needed=max(policy.required - len(voters), 0),
                could_approve=sorted(n for pk, n in policy.approvers.items() if pk not in voters),
                withdrawn=item.digest in withdrawn,
                global_names=global_names,
            )
        )
    return reviewed
