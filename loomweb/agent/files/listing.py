"""The files under a path: those that git would show, with what is not approved only counted."""

import os
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from loomweb.agent.tool import Output
from loomweb.base.wording import counted
from loomweb.changes.ignoring import beside, visible_files
from loomweb.changes.listings import listing_of
from loomweb.sandbox.stopping import raise_if_stopped
from loomweb.sandbox.workspace import Served, ToolError, Workspace

MOST_RESULTS = 300
NAMED = 5  # paths in one note


@dataclass
class Found:
    paths: list[str] = field(default_factory=list)  # absolute, sorted
    served: dict[str, Served] = field(default_factory=dict)  # those of approved items
    skipped: int = 0
    base: str = ""
    visible: list[str] = field(default_factory=list)  # relative to `base`, approved or not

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
        own = {content for each in served for content in each.global_contents}
        text = "\n".join([*(shown or ["(nothing found)"]), *(f"[{note}]" for note in notes)])
        return Output(
            text=text,
            digests=tuple(sorted(digests)),
            global_contents=tuple(sorted(own)),
            quotes=tuple(sorted(skills)),
        )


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
    if start.is_dir():
        folder, found.visible = start, visible_in(start, workspace)
        names = found.visible
    else:
        folder, names = start.parent, [start.name] if start.exists() else []
    base, sources = os.path.join(folder, ""), workspace.sources.among(folder, names)
    for path in (base + name for name in sources):
        is_approved = path in found.served or Path(path) in workspace.linked_manifest
        is_approved = is_approved or bool(workspace.entries_of(Path(path)))
        found.skipped += not (is_approved or os.path.islink(path))
    raise_if_stopped()
    hidden = sources | workspace.private.among(folder, names)
    shown = filterfalse(hidden.__contains__, names) if hidden else names
    found.paths = [base + name for name in shown]
    if found.served:
        found.paths = sorted([*filterfalse(found.served.__contains__, found.paths), *found.served])
    return found


def visible_in(start: Path, workspace: Workspace) -> list[str]:
    files = listing_of(start, workspace.reach).in_order
    if files or start == workspace.root:
        return files
    # A folder whose files are all ignored is listed if it is asked for by name.
    return sorted(visible_files(start, workspace.reach, by_name=True))


def ignored_note(found: Found, workspace: Workspace) -> list[str]:
    start = Path(found.base)
    if not (start.is_dir() and workspace.is_open(start)):
        return []
    paths = (os.path.join(start, path) for path in beside(set(found.visible), start))
    ignored = [path for path in paths if not workspace.private.cover(path) and holds_a_file(path)]
    ignored.sort(key=lambda path: (not path.endswith("/"), path.count("/"), path))
    return left_out("ignored path", ignored, workspace, ", unless given as path")


def holds_a_file(path: str) -> bool:
    if path.endswith("/"):
        return any(files for _, _, files in os.walk(path))
    return os.path.isfile(path) or os.path.islink(path)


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
