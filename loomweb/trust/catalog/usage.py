"""What the rows on one page have besides: how often each ran, and who else subscribes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from loomweb.trust.catalog.rows import Catalog, Row
from loomweb.trust.catalog.runs import Runs, unkept
from loomweb.trust.models import Project, Subscription


class Usage(NamedTuple):
    row: Row
    turns: int
    other_subscribers: int  # projects that the reader may not see


def usage_of(catalog: Catalog, rows: Sequence[Row], runs: Runs) -> list[Usage]:
    projects = set(Project.objects.filter(is_library=False).values_list("pk", flat=True))
    hidden, paths = projects - catalog.visible, {project.path for project in catalog.projects}
    subscribers = defaultdict[tuple[int, str], set[int]](set)
    subscriptions = Subscription.objects.filter(skill__in=["", *(row.skill.name for row in rows)])
    for library, name, project in subscriptions.values_list("library", "skill", "project"):
        subscribers[library, name] |= hidden if project is None else hidden & {project}

    def turns_of(row: Row) -> int:
        """Of a project's own skill, nothing tells that a hidden project has the same."""
        kinds = {source.kind for source in row.sources}
        keys = [row.content, *([unkept(row.skill.name)] if "global" in kinds else [])]
        everywhere = catalog.user.is_superuser or kinds != {"project"}
        counts = (pair for key in keys for pair in runs.turns.get(key, {}).items())
        return sum(count for path, count in counts if everywhere or path in paths)

    def others_of(row: Row) -> int:
        keys = [(each.pk, name) for each in row.libraries for name in ("", row.skill.name)]
        return 0 if row.is_recalled else len({pk for key in keys for pk in subscribers[key]})

    return [Usage(row, turns_of(row), others_of(row)) for row in rows]
