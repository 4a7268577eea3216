"""What a project gets from each library, what it does not, and why."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from loomweb.instructions.items import Skill
from loomweb.trust.libraries.holdings import Holding, holdings
from loomweb.trust.libraries.serving import served_to, stock_of, subscriptions_of
from loomweb.trust.mirror import Assessment
from loomweb.trust.models import Project

Cause = Literal["approvals", "own", "library", "recalled", "absent"]


class Reason(NamedTuple):
    cause: Cause
    library: str = ""  # whose skill takes its place


@dataclass
class Delivery:
    library: Project
    approved: int  # how many skills the library has
    # Skills by name, and "" for the whole library.
    own_subscriptions: set[str]
    for_all_projects: set[str]
    gets: list[str] = field(default_factory=list)
    # Both by reason. Of those `behind`, the project gets an earlier version.
    misses: dict[Reason, list[str]] = field(default_factory=dict)
    behind: dict[Reason, list[str]] = field(default_factory=dict)

    @property
    def subscribed(self) -> set[str]:
        return self.own_subscriptions | self.for_all_projects

    @property
    def single_skills(self) -> list[str]:
        return sorted(self.own_subscriptions - {""})

    def covers(self, name: str) -> bool:
        return name in self.subscribed or "" in self.subscribed


def own_skills_of(assessment: Assessment) -> list[Skill]:
    """Those that load in every chat."""
    skills = (item for item in assessment.offer.items if isinstance(item, Skill))
    return [skill for skill in skills if skill.digest in assessment.tally.standing]


def deliveries_to(assessment: Assessment) -> list[Delivery]:
    """One for each library, subscribed to or not."""
    project, required = assessment.project, assessment.tally.policy.required
    subscribed = defaultdict[tuple[int, bool], set[str]](set)
    for library_id, name, subscriber, _ in subscriptions_of(project.pk):
        subscribed[library_id, subscriber is None].add(name)
    own = {skill.name for skill in own_skills_of(assessment)}
    served = served_to(project.pk, required)
    held = holdings()
    library_names = {each.library.pk: each.library.name for each in held}

    def delivery_of(holding: Holding) -> Delivery:
        library = holding.library
        delivery = Delivery(
            library,
            len(holding.skills),
            subscribed[library.pk, False],
            subscribed[library.pk, True],
        )
        if not delivery.subscribed:
            return delivery
        enough = stock_of(library, holding.revision, required).skills
        recalled = {skill.name for skill in holding.recalled}
        whole = {*holding.skills, *recalled} if "" in delivery.subscribed else set()
        for name in sorted(whole | delivery.subscribed - {""}):
            if name not in holding.skills:
                reason = Reason("recalled" if name in recalled else "absent")
            elif name in own:
                reason = Reason("own")
            elif name not in enough:
                reason = Reason("approvals")
            elif (winner := served.libraries.get(name, library.pk)) != library.pk:
                reason = Reason("library", library_names.get(winner, ""))
            else:
                delivery.gets.append(name)
                if name in recalled:
                    delivery.behind.setdefault(Reason("recalled"), []).append(name)
                elif enough[name].digest != holding.skills[name].digest:
                    delivery.behind.setdefault(Reason("approvals"), []).append(name)
                continue
            delivery.misses.setdefault(reason, []).append(name)
        return delivery

    return list(map(delivery_of, held))
