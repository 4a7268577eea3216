import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path

import regex
from pydantic import Field

from loomweb.agent.files.globs import fitting
from loomweb.agent.files.listing import (
    MOST_RESULTS,
    NAMED,
    Found,
    files_under,
    ignored_note,
    left_out,
    links_note,
)
from loomweb.agent.tool import Input, Output, Tool
from loomweb.base.nofollow import open_folder, require_regular
from loomweb.base.text import encoding_of, is_binary, lines_of, with_plain_line_ends
from loomweb.base.wording import counted
from loomweb.sandbox.workspace import LARGEST_FILE, ToolError, Workspace

LONGEST_LINE = 300
LARGEST_SEARCHED = 4 * 1024 * 1024
SEARCH_SECONDS = 20


class Search(Input):
    pattern: str = Field(min_length=1, max_length=2000, description="regular expression")
    path: str | None = None
    glob: str | None = Field(None, max_length=200)
    context: int | None = Field(None, ge=0, description="lines around each match")
    ignore_case: bool | None = None


@dataclass
class Unsearched:
    large: list[str] = field(default_factory=list)
    binary: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def search(arguments: Search, workspace: Workspace) -> Output:
    pattern = compiled(arguments)
    words = [] if arguments.ignore_case else needed_words(arguments.pattern)
    found = files_under(arguments.path or ".", workspace)
    paths, unsearched = fitting(arguments.glob, found, workspace), Unsearched()
    deadline = time.monotonic() + SEARCH_SECONDS
    lines, used, notes, encodings = list[str](), list[str](), list[str](), list[str]()
    room, count = workspace.room, 0
    try:
        for path, content in contents(replace(found, paths=paths), unsearched):
            if workspace.stopped.is_set() or (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            if words and not any(word in content.replace(b"\0", b"") for word in words):
                continue
            encoding = encoding_of(content)
            text = with_plain_line_ends(encoding.decode(content))
            if not (matches := list(matching_lines(pattern, text, left))):
                continue
            name, shown = workspace.shown(path), dict(matches[: MOST_RESULTS - count])
            for line in with_context(name, shown, text, arguments.context or 0):
                lines.append(line)
                if (room := room - len(line) - 1) < 0:
                    break
            used.append(path)
            if encoding.name != "utf-8":
                encodings.append(f"{name} is read as {encoding.label}")
            if (count := count + len(matches)) > MOST_RESULTS:
                notes.append("there are more matches: narrow the search")
            if count > MOST_RESULTS or room < 0:
                break
    except TimeoutError:
        notes.append(f"stopped after {SEARCH_SECONDS} seconds: narrow the search")
    notes += encodings[:NAMED]
    if encodings[NAMED:]:
        notes.append(f"{len(encodings) - NAMED} more of these files are not UTF-8")
    too_large = (
        f", over {LARGEST_SEARCHED >> 20} MiB or, if given as path, {LARGEST_FILE >> 20} MiB"
    )
    notes += left_out("large file", unsearched.large, workspace, too_large)
    if not lines:
        if arguments.glob:
            notes.append(f"the glob fits {len(paths):,} of {counted(len(found.paths), 'file')}")
        unreadable = [path for path in unsearched.unreadable if not os.path.islink(path)]
        notes += left_out("binary file", unsearched.binary, workspace)
        notes += left_out("unreadable file", unreadable, workspace)
        notes += links_note([p for p in found.paths if p not in found.served], workspace)
        notes += ignored_note(found, workspace)
    return found.output(lines, used, notes, workspace.room)


def compiled(arguments: Search) -> regex.Pattern[str]:
    try:
        # A counted repeat is unrolled in memory.
        if math.prod(int(n) or 1 for n in regex.findall(r"\{(\d+)[,}]", arguments.pattern)) > 10**5:
            raise ToolError("the pattern repeats too often")
        folding = regex.I | regex.FULLCASE if arguments.ignore_case else 0
        return regex.compile(arguments.pattern, regex.M | folding)
    except (regex.error, RecursionError) as error:
        raise ToolError(f"the pattern is not a regular expression: {error}") from error


def needed_words(pattern: str) -> list[bytes]:
    """Each match holds one of these, so a file with none is passed over before it is decoded.

    With NULs left out, ASCII has the same bytes in every encoding that is read.
    """
    if "(?" in pattern or ("|" in pattern and regex.search(r"[(\[{]|\\\|", pattern)):
        return []
    words = []
    for choice in pattern.split("|"):
        plain = regex.sub(r"\\[\WbBdDsSwW]", ".", choice)
        start = regex.split(r"[(\[\\]|\w*\{", plain)[0]
        words.append(max(regex.findall(r"[A-Za-z0-9_]+(?![*?])", start), key=len, default=""))
    return [word.encode() for word in words] if all(words) else []


def contents(found: Found, unsearched: Unsearched | None = None) -> Iterator[tuple[str, bytes]]:
    """Of the text files."""
    paths, unsearched = found.paths, unsearched or Unsearched()
    served = ((path, found.served[path].file.content) for path in paths if path in found.served)
    others = [path for path in paths if path not in found.served]
    largest = LARGEST_FILE if paths == [found.base] else LARGEST_SEARCHED
    for path, content in chain(served, from_disk(others, largest, unsearched)):
        if is_binary(content):
            unsearched.binary.append(path)
        else:
            yield path, content


def from_disk(
    paths: list[str], largest: int, unsearched: Unsearched
) -> Iterator[tuple[str, bytes]]:
    """Each folder is opened once, and no link is followed."""
    for folder, inside in groupby(paths, key=lambda path: path.rpartition("/")[0]):
        with ExitStack() as stack:
            try:
                opened = stack.enter_context(open_folder(Path(folder or "/")))
            except OSError:
                unsearched.unreadable += inside
                continue
            for path in inside:
                try:
                    content = small_file(path.rpartition("/")[2], opened, largest)
                except OSError:
                    unsearched.unreadable.append(path)
                    continue
                if content is None:
                    unsearched.large.append(path)
                elif content:
                    yield path, content


def small_file(name: str, folder: int, largest: int = LARGEST_SEARCHED) -> bytes | None:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        require_regular(status.st_mode)
        return os.read(descriptor, status.st_size) if status.st_size <= largest else None
    finally:
        os.close(descriptor)


def with_context(name: str, matches: dict[int, str], text: str, context: int) -> Iterator[str]:
    """As grep has it: colons mark a match, dashes a line near it, and `--` a gap."""
    lines, last = lines_of(text) if context else [], 0
    for match in matches:
        first = max(match - context, last + 1)
        if context and last and first > last + 1:
            yield "--"
        last = max(min(match + context, len(lines)), match)
        for number in range(first, last + 1):
            if number in matches:
                yield f"{name}:{number}: {matches[number]}"
            else:
                yield f"{name}-{number}- {lines[number - 1][:LONGEST_LINE]}"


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


SEARCH = Tool("search", "Find lines in files.", Search, search, safe=True)
