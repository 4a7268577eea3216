"""What is trusted now. The trust app, which this one must not import, supplies it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class ItemRow:
    path: str
    digest: str
    status: str  # "approved" (it loads), "new" or "changed"


@dataclass(frozen=True)
class ProjectRow:
    id: int
    path: str
    state: str  # as in the API
    items: tuple[ItemRow, ...]  # what the directory offers now
    # Every digest with an approval that could be withdrawn, whether on offer now or not.
    approved: frozenset[str]

    @property
    def loading(self) -> list[ItemRow]:
        return [item for item in self.items if item.status == "approved"]

    @property
    def waiting(self) -> list[ItemRow]:
        if self.state == "never":
            return []
        return [item for item in self.items if item.status != "approved"]


Source = Callable[[], Iterable[ProjectRow]]

_sources: list[Source] = []


def register(source: Source) -> None:
    _sources.append(source)


def projects() -> list[ProjectRow]:
    return sorted((row for source in _sources for row in source()), key=lambda row: row.path)
