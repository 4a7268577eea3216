"""What a directory offers. Each value holds the very bytes that were hashed."""

from dataclasses import dataclass, field
from pathlib import Path

from loomweb.base.wording import counted


@dataclass(frozen=True)
class File:
    path: str  # relative to the project (or to $LOOM_HOME), with forward slashes
    content: bytes
    executable: bool = False
    origin: str = field(default="", compare=False)  # the real path that it was read from


@dataclass(frozen=True)
class Notes:
    """An AGENTS.md."""

    path: str
    digest: str
    files: tuple[File, ...]
    body: str
    cut: bool = False  # the body was cut at the size limit

    kind = "notes"


@dataclass(frozen=True)
class Skill:
    """A skill folder, with every file in it. SKILL.md comes first."""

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

    kind = "skill"


Item = Notes | Skill


@dataclass(frozen=True)
class Problem:
    path: str
    message: str


@dataclass(frozen=True)
class Offer:
    root: Path
    digest: str
    items: tuple[Item, ...]  # the notes, then the skills by name
    problems: tuple[Problem, ...]
    # Absolute paths of every place that is or could become a source, and of what they link to.
    sources: tuple[Path, ...]

    @property
    def summary(self) -> str:
        skills = sum(isinstance(item, Skill) for item in self.items)
        parts = ["AGENTS.md"] if len(self.items) > skills else []
        if skills:
            parts.append(counted(skills, "skill"))
        return ", ".join(parts) or "nothing"
