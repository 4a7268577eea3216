"""Listing and searching. Both honour .gitignore, and count what is not approved."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

import regex
from pydantic import Field

from loomweb.agent.git import Git
from loomweb.agent.tool import Input, Output, Tool
from loomweb.agent.workspace import Served, ToolError, Workspace
from loomweb.instructions.nofollow import open_folder
from loomweb.instructions.text import decode, is_binary

MOST_RESULTS = 300
LONGEST_LINE = 300
LARGEST_SEARCHED = 4 * 1024 * 1024
SEARCH_SECONDS = 20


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
                f"skipped {self.skipped} file(s) of instructions that are not approved",
            ]
        digests = {d for path in used if path in self.served for d in self.served[path].digests}
        text = "\n".join([*(shown or ["(nothing found)"]), *(f"[{note}]" for note in notes)])
        return Output(text=text, digests=tuple(sorted(digests)))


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
        raise ToolError(f"{typed} does not exist")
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
        return [str(start)] * start.exists()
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


class ListFiles(Input):
    path: str | None = None
    glob: str | None = Field(None, max_length=200, description="such as *.py or src/**/*.{js,ts}")


def list_files(arguments: ListFiles, workspace: Workspace) -> Output:
    found = files_under(arguments.path or ".", workspace)
    paths, notes = found.paths, []
    if arguments.glob:
        patterns = list(spellings(arguments.glob.removeprefix("./")))
        paths = [path for path in paths if fits(path.removeprefix(f"{found.base}/"), patterns)]
    lines = list(map(workspace.shown, paths))
    if len(paths) > MOST_RESULTS:
        notes = [f"{len(paths):,} files in all: give a path or a glob to see more"]
        lines = lines if arguments.glob else list(by_folder(paths, found.base, workspace))
    return found.output(lines[:MOST_RESULTS], paths, notes, workspace.room)


def spellings(glob: str) -> Iterator[str]:
    """For fnmatch, in which a star crosses slashes."""
    head, brace, rest = glob.partition("{")
    choices, closing, tail = rest.partition("}")
    for spelt in [head + c + tail for c in choices.split(",")] if brace and closing else [glob]:
        yield from {spelt, spelt.replace("**/", "")}


def fits(path: str, patterns: list[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatchcase(path if "/" in pattern else name, pattern) for pattern in patterns)


def by_folder(paths: list[str], base: str, workspace: Workspace) -> Iterator[str]:
    tops = (path.removeprefix(f"{base}/").partition("/")[:2] for path in paths)
    for (name, slash), files in groupby(tops):
        yield workspace.shown(f"{base}/{name}") + (
            f"/ ({len(list(files)):,} files)" if slash else ""
        )


class Search(Input):
    pattern: str = Field(min_length=1, max_length=2000, description="regular expression")
    path: str | None = None


def search(arguments: Search, workspace: Workspace) -> Output:
    try:
        # A counted repeat is unrolled in memory.
        if math.prod(int(n) or 1 for n in regex.findall(r"\{(\d+)[,}]", arguments.pattern)) > 10**5:
            raise ToolError("the pattern repeats too often")
        pattern = regex.compile(arguments.pattern, regex.M)
    except (regex.error, RecursionError) as error:
        raise ToolError(f"the pattern is not a regular expression: {error}") from error
    found = files_under(arguments.path or ".", workspace)
    deadline = time.monotonic() + SEARCH_SECONDS
    lines, used, notes = list[str](), [], []
    try:
        for path, content in contents(found):
            if workspace.stopped.is_set() or (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            if matches := list(matching_lines(pattern, decode(content), left)):
                lines += [f"{workspace.shown(path)}:{number}: {line}" for number, line in matches]
                used.append(path)
            if len(lines) > MOST_RESULTS:
                notes.append("there are more matches: narrow the search")
                break
    except TimeoutError:
        notes.append(f"stopped after {SEARCH_SECONDS} seconds: narrow the search")
    return found.output(lines[:MOST_RESULTS], used, notes, workspace.room)


def contents(found: Found) -> Iterator[tuple[str, bytes]]:
    """Of the text files. Each folder is opened once, and no link is followed."""
    yield from (
        (path, s.file.content) for path, s in found.served.items() if not is_binary(s.file.content)
    )
    places = (path.rpartition("/") for path in found.paths if path not in found.served)
    for folder, entries in groupby(places, key=lambda place: place[0]):
        with (
            suppress(FileNotFoundError, NotADirectoryError, PermissionError),
            open_folder(Path(folder or "/")) as opened,
        ):
            for _, _, name in entries:
                if (content := small_file(name, opened)) and not is_binary(content):
                    yield f"{folder}/{name}", content


def small_file(name: str, folder: int) -> bytes:
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            size = os.fstat(descriptor).st_size
            return os.read(descriptor, size) if size <= LARGEST_SEARCHED else b""
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def matching_lines(
    pattern: regex.Pattern[str], text: str, seconds: float
) -> Iterator[tuple[int, str]]:
    position, number, counted = 0, 1, 0
    deadline = time.monotonic() + seconds
    for _ in range(MOST_RESULTS + 1):
        left = max(deadline - time.monotonic(), 0.001)
        if position >= len(text) or not (match := pattern.search(text, position, timeout=left)):
            return
        start = text.rfind("\n", 0, match.start()) + 1
        position = text.find("\n", match.start()) + 1 or len(text)
        number, counted = number + text.count("\n", counted, start), start
        start = max(start, match.start() - LONGEST_LINE // 2)
        yield number, text[start : min(position, start + LONGEST_LINE)].rstrip("\n")


LIST_FILES = Tool("list_files", "List the files under a folder.", ListFiles, list_files, safe=True)
SEARCH = Tool("search", "Find lines in files.", Search, search, safe=True)
