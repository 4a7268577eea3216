"""Where a chat's tools may go."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Reach:
    """The paths that a chat's tools may and may not touch. All are absolute and real."""

    root: Path
    snapshots: Path  # where the agent keeps what /undo needs
    added: tuple[Path, ...] = ()  # from /add-dir: readable, never writable
    private: tuple[Path, ...] = ()  # the server's own folders, and other people's projects
    toolchains: tuple[Path, ...] = ()  # shown read-only in the sandbox
    author: str = "loom"  # for commits, where git knows no name
    team: bool = False
    unsandboxed: bool = True  # whether `bash` may run where no sandbox works
