"""What is trusted now. The trust app, which this one must not import, supplies it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class ItemRow:
    path: str
    digest: str
    status: str  # "approved" (it loads), "new", "changed" or "recalled"


@dataclass(frozen=True)
class ProjectRow:
    id: int
    path: str
    state: str  # as in the API
    items: tuple[ItemRow, ...]  # what the directory offers now
    # Every digest with an approval that could be withdrawn, whether on offer now or not.
    approved: frozenset[str]
    for_chats: frozenset[str] = frozenset()  # those with enough approvals in some chat
    error: str = ""  # why no approval holds
    library: str = ""  # its name, if it is one

    @property
    def title(self) -> str:
        return f"the library {self.library}" if self.library else self.path

    def why_not_loading(self, digest: str) -> str:
        """Of a digest that has approvals. Empty if it loads in every chat."""
        if any(item.digest == digest for item in self.loading):
            return ""
        if self.error:
            return self.error
        if self.state == "never":
            return "the project is never trusted"
        if all(item.digest != digest for item in self.items):
            return (
                "the directory does not hold this version now. It may load again if it comes back"
            )
        if digest in self.for_chats:
            return "it loads only in the chats that it was approved for"
        return "too few of its approvals count, or an admin’s rule bars it"

    @property
    def loading(self) -> list[ItemRow]:
        return [item for item in self.items if item.status == "approved"]

    @property
    def waiting(self) -> list[ItemRow]:
        if self.state == "never":
            return []
        return [item for item in self.items if item.status not in ("approved", "recalled")]


Source = Callable[[], Iterable[ProjectRow]]

_sources: list[Source] = []


def register(source: Source) -> None:
    _sources.append(source)


def projects() -> list[ProjectRow]:
    return sorted((row for source in _sources for row in source()), key=lambda row: row.path)
