"""What a library serves beside what it offers, for its pages."""

from typing import NamedTuple

from loomweb.instructions.items import Offer, Skill
from loomweb.trust.libraries.holdings import but_for_recalls
from loomweb.trust.libraries.serving import stock_of
from loomweb.trust.models import Library, Project
from loomweb.trust.tally import policy_of


class Supply(NamedTuple):
    name: str
    served: Skill | None
    offered: Skill | None

    @property
    def skill(self) -> Skill | None:
        return self.served or self.offered

    @property
    def is_behind(self) -> bool:
        """An earlier version is served in place of the one that upstream has."""
        return bool(self.served and self.offered and self.served.digest != self.offered.digest)


def served_by(library: Project) -> dict[str, Skill]:
    """By name, for a project that requires no more approvals than the library does."""
    revision = Library.objects.values_list("revision", flat=True).get(project=library)
    return dict(stock_of(library, revision, policy_of(library).required).skills)


def supply_of(library: Project, offer: Offer) -> list[Supply]:
    """A skill that was never approved is named on the review page alone, even if recalled."""
    served, unrecalled = served_by(library), but_for_recalls([library]).get(library.pk)
    once_approved = unrecalled.standing if unrecalled else frozenset()
    offered = {item.name: item for item in offer.items if isinstance(item, Skill)}
    recalled = {name: skill for name, skill in offered.items() if skill.digest in once_approved}
    lines = (Supply(name, served.get(name), offered.get(name)) for name in served | recalled)
    return sorted(lines, key=lambda line: (not line.is_behind, not line.served, line.name))
