"""Where a chat works, in place or in its checkout, and what has changed there."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from loomweb.agent.changes import paths_edited
from loomweb.agent.events import Event, ToolCall
from loomweb.base.caching import cached_property
from loomweb.base.errors import BadInput
from loomweb.base.text import storable
from loomweb.base.wording import counted
from loomweb.changes import differences
from loomweb.changes.checkouts import git_in
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.differences import LISTED_FILES, Baseline, Difference, Row
from loomweb.changes.snapshots import Snapshots
from loomweb.chat.checkouts import project_git
from loomweb.chat.eventlog import log
from loomweb.chat.models import Chat
from loomweb.chat.turns.setup import instructions_for, reach_of, require_checkout
from loomweb.sandbox.excludes import global_excludes
from loomweb.sandbox.identity import identity_of
from loomweb.sandbox.stopping import Stopped, stoppable
from loomweb.sandbox.workspace import ToolError, Workspace

WRITING_TOOLS = ("write_file", "edit_file")
NAMED = 10  # files in one message
AN_INSTRUCTION = "(an instruction file)"
GROUPS = ("Edited by the agent", "Changed by its commands", "Other changes")


@dataclass(frozen=True)
class ChangeList:
    groups: dict[str, list[Row]]  # by heading, in order; none is empty
    files: int
    unlisted: int
    instructions: int  # files in instruction sources, which only the review may name

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self.unlisted:
            remarks.append(f"The list leaves out {counted(self.unlisted, 'more file')}.")
        if self.instructions:
            files = counted(self.instructions, "instruction file")
            remarks.append(f"Also {files}, which only the review names.")
        return remarks


class Workplace:
    """Git's paths are relative to `top`: the checkout, or in place the project's directory."""

    def __init__(self, chat: Chat, stopped: threading.Event | None = None) -> None:
        self.chat, self.reach, self.stopped = chat, reach_of(chat), stopped
        self.workspace = Workspace(self.reach, instructions_for(chat), room=0)
        self.top = self.reach.top

    def git(self, writable: bool = False) -> ConfinedGit:
        """As the chat's person. In place, `writing_to_project` is the way to write."""
        git = git_in(self.top, writable) if self.chat.checkout else project_git(self.chat)
        git = replace(git, environment=identity_of(self.reach).variables())
        if excludes := global_excludes(self.reach):
            return replace(git, settings={"core.excludesFile": str(excludes)}).also(
                read=(excludes,)
            )
        return git

    def is_instruction(self, path: str) -> bool:
        return self.workspace.sources.cover(self.top / path)

    def named(self, paths: list[str]) -> str:
        names = [AN_INSTRUCTION if self.is_instruction(p) else storable(p) for p in paths[:NAMED]]
        return ", ".join(names) + (", …" if paths[NAMED:] else "")

    @contextmanager
    def failing_as(self, outcome: str) -> Iterator[None]:
        """Git's words reach the chat without any line that could name an unapproved item.

        A stop ends the work with `Stopped`, except for a merge that has begun.
        """
        require_checkout(self.chat)
        try:
            with stoppable(self.stopped):
                yield
        except Stopped:
            raise
        except (GitFailed, ToolError, OSError) as error:
            sources = [p for p in self.workspace.instructions.sources if p != self.reach.root]
            names = "|".join(re.escape(self.workspace.shown(path)) for path in sources) or "(?!)"
            words = re.sub(f"(?i)({names}).*", AN_INSTRUCTION, str(error))
            raise BadInput(f"{outcome}: {words}") from error

    @cached_property
    def events(self) -> list[Event]:
        return [logged.event() for logged in log.all_after(self.chat.id)]

    def relative(self, path: Path) -> str:
        return os.path.normpath(path).removeprefix(f"{self.top}/")

    @cached_property
    def own_paths(self) -> set[str]:
        """What this chat's tool calls changed."""
        return paths_edited(self.events, self.reach)

    @cached_property
    def written_paths(self) -> set[str]:
        calls = (e for e in self.events if isinstance(e, ToolCall) and e.name in WRITING_TOOLS)
        typed = {str(call.arguments.get("path")) for call in calls}
        return {self.relative(self.reach.root / path) for path in typed} & self.own_paths

    def differences(self) -> tuple[Baseline, list[Difference]]:
        if checkout := self.chat.checkout:
            return differences.in_checkout(self.git(), checkout.fetched)
        return differences.in_place(Snapshots(self.reach))

    def changed(self) -> ChangeList:
        with self.failing_as("The changes could not be listed"):
            start, found = self.differences()
            ordinary = [each for each in found if not self.is_instruction(each.path)]
            single, folders = differences.folded(ordinary, start, self.top, self.written_paths)
            single.sort(key=lambda each: (self.group_of(each.path), each.path))
            listed = single[:LISTED_FILES]
            groups: list[list[Row]] = [[], [], []]
            for each, row in zip(
                listed, differences.with_diffs(listed, start, self.top), strict=True
            ):
                groups[self.group_of(each.path)].append(row)
            for row in folders:
                groups[1 if any(p.startswith(row.path) for p in self.own_paths) else 2].append(row)
        return ChangeList(
            {heading: rows for heading, rows in zip(GROUPS, groups, strict=True) if rows},
            files=len(found),
            unlisted=len(single) - len(listed),
            instructions=len(found) - len(ordinary),
        )

    def group_of(self, path: str) -> int:
        return 0 if path in self.written_paths else 1 if path in self.own_paths else 2
