"""A chat's changes to files, with real tools, a real shell and git, but no server or model."""

import subprocess
import uuid
from contextlib import contextmanager

from loomweb.agent import undoing
from loomweb.agent.changes import changes_in
from loomweb.agent.events import ToolResult, TurnEnd
from loomweb.agent.tools.write import WRITE_FILE, WriteFile
from loomweb.changes import recording
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import Workspace


def tree(root):
    """Every path's mode and content, outside `.git`."""
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(root)): (path.lstat().st_mode, held_by(path)) for path in paths}


def held_by(path):
    return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()


class LocalChat:
    def __init__(self, root, snapshots, **reach):
        self.root, self.reach = root, Reach(root, snapshots, chat=uuid.uuid4().hex, **reach)
        self.events, self.results = [], []

    def workspace(self):
        sources = self.root / "AGENTS.md", self.root / ".loom/skills"
        return Workspace(self.reach, Instructions(self.root, sources=sources), room=30_000)

    @contextmanager
    def command(self):
        """What happens in the block is the work of one command."""
        before = recording.before_command(self.workspace())
        yield
        edits = recording.after_command(before, self.workspace())
        self.results.append(ToolResult(call="c", text="", edits=edits))

    def shell(self, command):
        with self.command():
            subprocess.run(["sh", "-c", command], cwd=self.root, stderr=subprocess.DEVNULL)

    def write(self, path, content):
        output = WRITE_FILE.run(WriteFile(path=path, content=content), self.workspace())
        self.results.append(ToolResult(call="c", text="", edits=output.edits))

    def turn(self, *commands):
        """Runs the commands and ends the turn. Gives its `changes` event, if it has one."""
        for command in commands:
            self.shell(command)
        said = changes_in(self.results, self.workspace())
        self.events += [*self.results, *said, TurnEnd(reason="done")]
        self.results = []
        return said[0] if said else None

    def undo(self, name="", is_approver=True, workspace=None):
        return self.told(
            undoing.undo(name, self.events, workspace or self.workspace(), is_approver)
        )

    def redo(self, name=""):
        return self.told(undoing.redo(name, self.events, self.workspace(), True))

    def told(self, events):
        self.events += events
        return events[-1].text
