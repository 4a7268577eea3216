import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import regex
from pydantic import Field

from loomweb.agent.listing import MOST_RESULTS, Found, files_under
from loomweb.agent.tool import Input, Output, Tool
from loomweb.agent.workspace import ToolError, Workspace
from loomweb.instructions.nofollow import open_folder
from loomweb.instructions.text import decode, is_binary

LONGEST_LINE = 300
LARGEST_SEARCHED = 4 * 1024 * 1024
SEARCH_SECONDS = 20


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


SEARCH = Tool("search", "Find lines in files.", Search, search, safe=True)
