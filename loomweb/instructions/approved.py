"""The value that the trust gate returns. Nothing after the gate reads instructions from disk."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from loomweb.instructions.items import Item, Notes, Skill


@dataclass(frozen=True)
class Withheld:
    """An item that the project offers and that may not load. Count it; never name it."""

    kind: str
    path: str
    reason: Literal["untrusted", "changed", "barred"]


@dataclass(frozen=True)
class Instructions:
    root: Path
    home: Path | None = None  # $LOOM_HOME, which the paths of `own` are relative to
    own: tuple[Item, ...] = ()
    project: tuple[Item, ...] = ()  # approved, and on disk now
    withheld: tuple[Withheld, ...] = ()
    # Every digest whose approval stands, on disk or not: history may keep their text.
    approved: frozenset[str] = frozenset()
    sources: tuple[Path, ...] = ()  # as in `Offer`
    own_sources: tuple[Path, ...] = ()  # the same for $LOOM_HOME, which may link into a project
    skill_dirs: tuple[str, ...] = ()
    problems: int = 0  # how many of the project's items could not be read
    own_problems: tuple[str, ...] = ()  # what is wrong under $LOOM_HOME
    error: str = ""  # why no approval holds, if the fault is not the project's
    refused: bool = False  # by `never` or by a rule, so nothing is asked
    followed: bool = False  # edits load unread
    held: int = 0  # how many do not, since they changed while a command ran
    switched_off: frozenset[str] = frozenset()  # skills, by name

    @property
    def user_notes(self) -> Notes | None:
        return next((item for item in self.own if isinstance(item, Notes)), None)

    @property
    def project_notes(self) -> Notes | None:
        return next((item for item in self.project if isinstance(item, Notes)), None)

    @property
    def cause(self) -> str:
        """The released name of `error`, which a tool from another package may read."""
        return self.error

    @cached_property
    def digests(self) -> frozenset[str]:
        """Of the project's items that load."""
        return frozenset(item.digest for item in self.project)

    @cached_property
    def all_skills(self) -> dict[str, Skill]:
        """Sorted by name. A project's skill replaces a global one."""
        named = {item.name: item for item in self.own + self.project if isinstance(item, Skill)}
        return dict(sorted(named.items()))

    @cached_property
    def skills(self) -> dict[str, Skill]:
        """Those that are switched on."""
        return {n: skill for n, skill in self.all_skills.items() if n not in self.switched_off}

    def source(self, skill: Skill) -> Literal["global", "project"]:
        return "project" if skill.digest in self.digests else "global"

    def less_changes(self, now: "Instructions") -> "Instructions":
        """Drops each item whose place holds nothing approved `now`. It adds none."""
        loading = {item.path for item in now.project}
        return replace(
            self,
            project=tuple(item for item in self.project if item.path in loading),
            withheld=(*(item for item in self.withheld if item.path in loading), *now.withheld),
            sources=tuple(sorted({*self.sources, *now.sources})),
            problems=now.problems,
            held=now.held,
        )

    def narrowed(self, approved: frozenset[str]) -> "Instructions":
        """Drops what is no longer approved. It adds nothing: only the gate does."""
        if self.approved <= approved:
            return self
        dropped = [item for item in self.project if item.digest not in approved]
        return replace(
            self,
            project=tuple(item for item in self.project if item.digest in approved),
            withheld=self.withheld + tuple(Withheld(i.kind, i.path, "untrusted") for i in dropped),
            approved=self.approved & approved,
        )
