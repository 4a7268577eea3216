"""What a directory offers. Each value holds the very bytes that were hashed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from loomweb.base.caching import cached_property


@dataclass(frozen=True)
class File:
    path: str  # relative to the project (or to $LOOM_HOME), with forward slashes
    content: bytes
    executable: bool = False
    origin: str = field(default="", compare=False)  # the real path that it was read from

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Notes:
    """An AGENTS.md, a rule, or a CLAUDE.md followed by the files that it imports."""

    path: str
    digest: str
    files: tuple[File, ...]
    body: str
    cut: bool = False  # the body was cut at the size limit
    source: str = "notes"
    imported: tuple[str, ...] = ()  # the text of each further file
    unimported: tuple[str, ...] = ()  # why an `@path` was passed over
    # With either of these, the text is held back until a result is about such a file.
    folder: str = ""
    globs: tuple[str, ...] = ()
    copies: tuple[str, ...] = ()  # other paths that hold the same

    kind = "notes"

    @property
    def is_scoped(self) -> bool:
        return bool(self.folder or self.globs)


@dataclass(frozen=True)
class Skill:
    """A skill folder with every file in it, SKILL.md first; or a command's one file."""

    path: str
    digest: str
    files: tuple[File, ...]
    body: str
    name: str
    description: str
    directory: Path
    argument_hint: str = ""
    model_invocable: bool = True
    user_invocable: bool = True
    cut: bool = False
    source: str = "skills"
    copies: tuple[str, ...] = ()  # other paths that hold the same
    arguments: tuple[str, ...] = ()  # names for the typed words, in order
    packages: tuple[Path, ...] = ()  # a global skill's venv or node_modules, which is not read
    library: str = ""  # the name of the one that serves it

    kind = "skill"


@dataclass(frozen=True)
class McpServer:
    """An entry of `.mcp.json`, followed by the project files that its command line names."""

    path: str  # .mcp.json#NAME
    digest: str
    files: tuple[File, ...]
    body: str  # the entry, as JSON
    name: str
    command: tuple[str, ...] = ()  # of a stdio server
    environment: Mapping[str, str] = field(default_factory=dict)
    url: str = ""  # of an HTTP one
    headers: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()  # each `${NAME}` in the above
    unpinned: tuple[str, ...] = ()  # why a named file is left out; the last of `files` lists these

    kind = source = "mcp"
    cut = False
    copies = ()

    @property
    def is_own(self) -> bool:
        """From `$LOOM_HOME/mcp.json`."""
        return not self.path.startswith(".")


@dataclass(frozen=True)
class McpTool:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class McpTools:
    """What a server said of itself. Its one file holds that, and the server's digest, as JSON."""

    path: str  # .mcp.json#NAME/tools
    digest: str
    files: tuple[File, ...]
    body: str
    name: str  # the server's
    server_digest: str
    instructions: str
    tools: tuple[McpTool, ...]

    kind = "mcp_tools"
    source = "mcp"
    cut = False
    copies = ()


Item = Notes | Skill | McpServer | McpTools


@dataclass(frozen=True)
class Problem:
    path: str
    message: str
    source: str = field(default="", compare=False)


@dataclass(frozen=True)
class Offer:
    root: Path
    digest: str
    items: tuple[Item, ...]  # the notes, the skills by name, then the MCP servers
    problems: tuple[Problem, ...]
    # Absolute paths of every place that is or could become a source, and of what they link to.
    sources: tuple[Path, ...]
    summary: str = "nothing"
    source_names: tuple[str, ...] = ()  # a file of such a name is a source in any folder
    rivals: tuple[Skill, ...] = ()  # all skills that share a name; `items` has one of each
    listed: tuple[str, ...] = field(default=(), compare=False)  # the real folders that were read
