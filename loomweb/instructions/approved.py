"""The value that the trust gate returns. Nothing after the gate reads instructions from disk."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from loomweb.base.caching import cached_property
from loomweb.instructions.content import content_of
from loomweb.instructions.items import File, Item, McpServer, McpTools, Notes, Skill
from loomweb.instructions.mcp_entry import as_audited

Reason = Literal["untrusted", "changed", "barred", "recalled"]


@dataclass(frozen=True)
class Withheld:
    """An item that the project offers and that may not load. Count it; never name it."""

    kind: str
    path: str
    reason: Reason
    source: str = ""
    origin: str = ""  # the real path of its first file
    copies: tuple[str, ...] = ()

    @classmethod
    def of(cls, item: Item, reason: Reason) -> "Withheld":
        return cls(item.kind, item.path, reason, item.source, item.files[0].origin, item.copies)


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
    source_names: tuple[str, ...] = ()  # as in `Offer`
    library: tuple[Skill, ...] = ()  # from the libraries that the project subscribes to
    library_short: frozenset[str] = frozenset()  # names with too few approvals for this project
    shelf: Path | None = None  # which holds their directories
    recalled: tuple[Item, ...] = ()  # taken out of `own`
    recalled_contents: frozenset[str] = frozenset()  # on disk or not: history loses their text
    listed: tuple[str, ...] = field(default=(), compare=False)  # as in `Offer`, global ones too

    @property
    def user_notes(self) -> Notes | None:
        return next((item for item in self.own if isinstance(item, Notes)), None)

    @property
    def project_notes(self) -> Notes | None:
        return next((notes for notes in self.all_notes if notes.source == "notes"), None)

    @cached_property
    def all_notes(self) -> list[Notes]:
        """The project's."""
        return [item for item in self.project if isinstance(item, Notes)]

    @cached_property
    def withheld_origins(self) -> frozenset[str]:
        return frozenset(item.origin for item in self.withheld if item.kind == "notes")

    def files_of(self, item: Item) -> list[File]:
        """An import does not bring in notes that are withheld as an item of their own."""
        first, *others = (
            item.files[:-1] if isinstance(item, McpServer) and item.unpinned else item.files
        )
        barred = () if isinstance(item, Skill) else self.withheld_origins
        return [first, *(file for file in others if file.origin not in barred)]

    def texts_of(self, notes: Notes) -> dict[str, str]:
        """By path."""
        allowed = {file.path for file in self.files_of(notes)}
        texts = zip(notes.files, (notes.body, *notes.imported), strict=True)
        return {file.path: text for file, text in texts if text and file.path in allowed}

    @property
    def cause(self) -> str:
        """The released name of `error`, which a tool from another package may read."""
        return self.error

    @cached_property
    def digests(self) -> frozenset[str]:
        """Of the items that load because they are approved."""
        return frozenset(item.digest for item in (*self.library, *self.project))

    @cached_property
    def all_skills(self) -> dict[str, Skill]:
        """Sorted by name. A project's skill replaces a library's, and that a global one."""
        items = (*self.own, *self.library, *self.project)
        named = {item.name: item for item in items if isinstance(item, Skill)}
        return dict(sorted(named.items()))

    @cached_property
    def skills(self) -> dict[str, Skill]:
        """Those that are switched on."""
        return {n: skill for n, skill in self.all_skills.items() if n not in self.switched_off}

    @cached_property
    def mcp_servers(self) -> dict[str, McpServer]:
        """Sorted by name. A project's server replaces the user's own."""
        named = {item.name: item for item in self.own + self.project if isinstance(item, McpServer)}
        return dict(sorted(named.items()))

    def vouches_for(self, server: McpServer, tools_digest: str) -> bool:
        """Whether the chat may show a run's log. If it listed no tools, the last list decides."""
        if server.is_own or tools_digest:
            return server.is_own or tools_digest in self.approved
        lists = (item for item in self.project if isinstance(item, McpTools))
        return any(item.server_digest == server.digest for item in lists)

    @cached_property
    def silenced(self) -> frozenset[str]:
        """The skills whose text leaves the history by name, since older events have no content."""
        recalled = {item.name for item in self.recalled if isinstance(item, Skill)}
        return self.switched_off | (recalled - self.all_skills.keys())

    @cached_property
    def recalled_folders(self) -> list[Path]:
        """Of the recalled skills that are still on disk. A library's leave the shelf."""
        skills = (w for w in self.withheld if w.kind == "skill" and w.reason == "recalled")
        folders = [self.root / path for skill in skills for path in (skill.path, *skill.copies)]
        return folders + [item.directory for item in self.recalled if isinstance(item, Skill)]

    def source(self, skill: Skill) -> Literal["global", "library", "project"]:
        if skill.library:
            return "library"
        return "project" if skill.digest in self.digests else "global"

    def global_contents(self, items: Iterable[Item]) -> tuple[str, ...]:
        """What an event keeps of the global ones among `items`, so that a recall finds it."""
        return tuple(
            sorted({content_of(item) for item in items if item.digest not in self.digests})
        )

    def less_recalled(self, contents: frozenset[str]) -> "Instructions":
        """For the global items, which have no approval that could end."""
        recalled = [
            item
            for item in (self.own if contents else ())
            if contents & {content_of(item), content_of(as_audited(item))}
        ]
        contents |= self.recalled_contents  # a lifted recall holds until the turn ends
        if not recalled and contents == self.recalled_contents:
            return self
        own = tuple(item for item in self.own if item not in recalled)
        return replace(
            self, own=own, recalled=(*self.recalled, *recalled), recalled_contents=contents
        )

    def less_changes(self, now: "Instructions") -> "Instructions":
        """Drops each item whose place holds nothing approved `now`. It adds none."""
        loading = {item.path for item in now.project}
        return replace(
            self,
            project=tuple(item for item in self.project if item.path in loading),
            withheld=(*(item for item in self.withheld if item.path in loading), *now.withheld),
            sources=tuple(sorted({*self.sources, *now.sources})),
            source_names=tuple(sorted({*self.source_names, *now.source_names})),
            problems=now.problems,
            held=now.held,
        )

    def narrowed(
        self, approved: frozenset[str], recalled: frozenset[str] = frozenset()
    ) -> "Instructions":
        """Drops what is no longer approved. It adds nothing: only the gate does."""
        if self.approved <= approved:
            return self
        dropped = tuple(
            Withheld.of(item, "recalled" if content_of(item) in recalled else "untrusted")
            for item in self.project
            if item.digest not in approved
        )
        return replace(
            self,
            project=tuple(item for item in self.project if item.digest in approved),
            library=tuple(skill for skill in self.library if skill.digest in approved),
            withheld=self.withheld + dropped,
            approved=self.approved & approved,
        )
