"""The files under a path: what .gitignore leaves in, with what is not approved only counted."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from loomweb.agent.tool import Output
from loomweb.base.wording import counted
from loomweb.changes.git import Git
from loomweb.sandbox.workspace import Served, ToolError, Workspace

MOST_RESULTS = 300
NAMED = 5  # paths in one note


@dataclass
class Found:
    paths: list[str] = field(default_factory=list)  # absolute, sorted
    served: dict[str, Served] = field(default_factory=dict)  # those of approved items
    skipped: int = 0
    base: str = ""

    def output(self, lines: list[str], used: list[str], notes: list[str], room: int) -> Output:
        shown = [line for line in lines if (room := room - len(line) - 1) >= 0]
        if len(shown) < len(lines):
            notes = [*notes, "the result is cut: narrow it"]
        if self.skipped:
            notes = [
                *notes,
                f"skipped {counted(self.skipped, 'file')} of instructions that are not approved",
            ]
        served = [self.served[path] for path in used if path in self.served]
        digests = {digest for each in served for digest in each.digests}
        skills = {name for each in served for name in each.skills}
        text = "\n".join([*(shown or ["(nothing found)"]), *(f"[{note}]" for note in notes)])
        return Output(text=text, digests=tuple(sorted(digests)), quotes=tuple(sorted(skills)))


def files_under(typed: str, workspace: Workspace) -> Found:
    asked = workspace.absolute(typed)
    approved = {str(p): s for p, s in workspace.manifest.items() if p.is_relative_to(asked)}
    if (
        approved
        and not workspace.root.is_relative_to(asked)
        and not asked.is_relative_to(workspace.root)
    ):
        return Found(sorted(approved), approved, base=str(asked))  # a global skill
    start = workspace.readable(typed)
    if start != asked or not start.is_relative_to(workspace.root):
        approved = {
            str(p): s for p, s in workspace.linked_manifest.items() if p.is_relative_to(start)
        }
    found = Found(base=str(start))
    found.served = {path: s for path, s in approved.items() if not workspace.private.cover(path)}
    is_source = workspace.sources.cover(start)
    if not (is_source or start.exists()):
        raise ToolError(f"{typed} does not exist{workspace.close_names(start)}")
    for path in on_disk(start, workspace):
        if workspace.sources.cover(path):
            is_approved = path in found.served or Path(path) in workspace.linked_manifest
            found.skipped += not (is_approved or os.path.islink(path))
        elif not workspace.private.cover(path):
            found.paths.append(path)
    found.paths = sorted({*found.paths, *found.served})
    return found


def on_disk(start: Path, workspace: Workspace) -> list[str]:
    if not start.is_dir():
        return [str(start)] if start.exists() else []
    repository = workspace.reach.snapshots
    if start != workspace.root and start.is_relative_to(workspace.root):
        # From the root, so that every .gitignore on the way counts.
        paths = Git(repository, workspace.root).files(under=workspace.shown(start))
        if inside := [
            p for path in paths if (p := f"{workspace.root}/{path}").startswith(f"{start}/")
        ]:
            return inside
    # An ignored folder is listed if it is asked for by name.
    return [os.path.join(start, path) for path in Git(repository, start).files()]


def ignored_note(found: Found, workspace: Workspace) -> list[str]:
    start = Path(found.base)
    if not (start.is_dir() and workspace.is_open(start)):
        return []
    tree = workspace.root if start.is_relative_to(workspace.root) else start
    paths = ignored_in(tree, start, workspace)
    if any(f"{start}/".startswith(path) for path in paths if path.endswith("/")):
        paths = ignored_in(start, start, workspace)  # it was asked for by name
    inside = [p for p in paths if p.startswith(f"{start}/") and not workspace.private.cover(p)]
    inside.sort(key=lambda path: (not path.endswith("/"), path.count("/"), path))
    return left_out("ignored path", inside, workspace, ", unless given as path")


def ignored_in(tree: Path, start: Path, workspace: Workspace) -> list[str]:
    git = Git(workspace.reach.snapshots, tree)
    inner = [path for path in git.walk("", os.path.relpath(start, tree)) if path.endswith("/")]
    return [os.path.join(tree, path) for prefix in ("", *inner) for path in git.ignored(prefix)]


def links_note(paths: list[str], workspace: Workspace) -> list[str]:
    links = list(filter(os.path.islink, paths))
    return left_out("link", links, workspace, ", unless given as path")


def left_out(what: str, paths: list[str], workspace: Workspace, detail: str = "") -> list[str]:
    """A note, if there are any. What lies in an instruction source is counted, never named."""
    if not paths:
        return []
    names = [workspace.shown(path) for path in paths if not workspace.sources.cover(path)][:NAMED]
    more = ", …" if len(paths) > len(names) else ""
    listing = f": {', '.join(names)}{more}" if names else ""
    return [f"did not look in {counted(len(paths), what)}{detail}{listing}"]
