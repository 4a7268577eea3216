"""Which of an admin's rules covers a project, and which an item inside one."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from django.db.models import QuerySet

from loomweb.instructions.items import Item
from loomweb.server.prepared import prepared
from loomweb.trust.models import PathRule


@prepared
def all_rules() -> QuerySet[PathRule]:
    return PathRule.objects.all()


def is_within(path: str, folder: str) -> bool:
    """Compared by path parts. A folder is within itself."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def most_specific(rules: Iterable[PathRule], path: str) -> PathRule | None:
    covering = [rule for rule in rules if is_within(path, rule.path)]
    return max(covering, key=lambda rule: len(rule.path), default=None)


def rules_inside(rules: Iterable[PathRule], folder: str) -> tuple[PathRule, ...]:
    return tuple(rule for rule in rules if rule.path != folder and is_within(rule.path, folder))


def rules_over(
    rules: Sequence[PathRule], root: Path, item: Item, read_from: Path | None = None
) -> set[PathRule]:
    """Each file counts where it is named and where it really is, so no link leads round a rule."""
    places = {str(root / file.path) for file in item.files}
    places |= {str(root / Path(f.origin).relative_to(read_from or root)) for f in item.files}
    return {rule for place in places if (rule := most_specific(rules, place))}


def strictest(rules: Iterable[PathRule]) -> PathRule | None:
    return max(rules, key=lambda rule: (rule.bars, rule.least_approvals, rule.path), default=None)
