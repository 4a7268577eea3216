"""The program that `search` runs: a `Task` on stdin, and a line of JSON for each finding.

A pattern can take hours, so none runs in the server. Little is imported, for a quick start.
"""

import json
import math
import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import regex

from loomweb.base.nofollow import open_folder, require_regular

LONGEST_LINE = 300
EAGER_SECONDS = 1  # of CPU; after them, a search gives way to all other work
OPENING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class Task(NamedTuple):
    pattern: str
    ignore_case: bool
    context: int
    served: dict[str, bytes]  # by path; these are never read from the disk
    paths: list[str]
    root: str  # names are shown from here
    largest: int  # bytes in a file
    most: int  # matches
    room: int  # characters
    seconds: int


def main() -> None:
    task = Task(*pickle.load(sys.stdin.buffer))
    # The alarm kills the process, even if the server is gone.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(task.seconds)
    signal.signal(signal.SIGPROF, lambda *_: os.nice(19))
    signal.setitimer(signal.ITIMER_PROF, EAGER_SECONDS)
    try:
        pattern = compiled(task)
    except ValueError as error:
        tell("fault", str(error))
    else:
        search(pattern, task)
    signal.setitimer(signal.ITIMER_PROF, 0)


def tell(kind: str, about: object) -> None:
    print(json.dumps([kind, about]), flush=True)


def compiled(task: Task) -> regex.Pattern[str]:
    # A counted repeat is unrolled in memory.
    if math.prod(int(n) or 1 for n in regex.findall(r"\{(\d+)[,}]", task.pattern)) > 10**5:
        raise ValueError("the pattern repeats too often")
    try:
        folding = regex.I | regex.FULLCASE if task.ignore_case else 0
        return regex.compile(task.pattern, regex.M | folding)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"the pattern is not a regular expression: {error}") from error


def search(pattern: regex.Pattern[str], task: Task) -> None:
    room, count = task.room, 0
    for path, content in candidates(pattern, task):
        # Loading the detector of encodings takes as long as searching thousands of files.
        from loomweb.base.text import encoding_of, is_binary, lines_of, with_plain_line_ends

        if is_binary(content):
            tell("binary", path)
            continue
        encoding = encoding_of(content)
        text = with_plain_line_ends(encoding.decode(content))
        if not (matches := list(matching_lines(pattern, text, task.most + 1))):
            continue
        name, shown = path.removeprefix(f"{task.root}/"), dict(matches[: task.most - count])
        lines = []
        for line in with_context(name, shown, lines_of(text) if task.context else [], task.context):
            lines.append(line)
            if (room := room - len(line) - 1) < 0:
                break
        tell("match", [path, lines, "" if encoding.name == "utf-8" else encoding.label])
        if (count := count + len(matches)) > task.most:
            tell("more", path)
        if count > task.most or room < 0:
            return


def candidates(pattern: regex.Pattern[str], task: Task) -> Iterator[tuple[str, bytes]]:
    """The files that may match or be binary, told from their bytes.

    In a file without NULs, ASCII has the same bytes in every encoding that is read.
    """
    words = [word.lower() if task.ignore_case else word for word in needed_words(task.pattern)]
    for path, content in chain(task.served.items(), from_disk(task.paths, task.largest)):
        if 0 in content:
            yield path, content
            continue
        is_ascii = content.isascii()
        # Beyond ASCII, a letter such as ß may match the word in another case.
        if words and (is_ascii or not task.ignore_case):
            folded = content.lower() if task.ignore_case else content
            for word in words:
                if folded.find(word) >= 0:
                    break
            else:
                continue
        if not is_ascii or b"\r" in content or pattern.search(content.decode()):
            yield path, content


def needed_words(pattern: str) -> list[bytes]:
    """Each match holds one of these, so a file with none is passed over before it is decoded."""
    if "(?" in pattern or ("|" in pattern and regex.search(r"[(\[{]|\\\|", pattern)):
        return []
    words = []
    for choice in pattern.split("|"):
        plain = regex.sub(r"\\[\WbBdDsSwW]", ".", choice)
        start = regex.split(r"[(\[\\]|\w*\{", plain)[0]
        words.append(max(regex.findall(r"[A-Za-z0-9_]+(?![*?])", start), key=len, default=""))
    return [word.encode() for word in words] if all(words) else []


def from_disk(paths: list[str], largest: int) -> Iterator[tuple[str, bytes]]:
    """Each folder is opened once, and no link is followed."""
    for folder, inside in groupby((path.rpartition("/") for path in paths), itemgetter(0)):
        with ExitStack() as stack:
            try:
                opened = stack.enter_context(open_folder(Path(folder or "/")))
            except OSError:
                for _, _, name in inside:
                    tell("unreadable", f"{folder}/{name}")
                continue
            for _, _, name in inside:
                path = f"{folder}/{name}"
                try:
                    content = small_file(name, opened, largest)
                except OSError:
                    tell("unreadable", path)
                    continue
                if content is None:
                    tell("large", path)
                elif content:
                    yield path, content


def small_file(name: str, folder: int, largest: int) -> bytes | None:
    descriptor = os.open(name, OPENING, dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        require_regular(status.st_mode)
        return os.read(descriptor, status.st_size) if status.st_size <= largest else None
    finally:
        os.close(descriptor)


def with_context(
    name: str, matches: dict[int, str], lines: list[str], context: int
) -> Iterator[str]:
    """As grep has it: colons mark a match, dashes a line near it, and `--` a gap."""
    last = 0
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


def matching_lines(pattern: regex.Pattern[str], text: str, most: int) -> Iterator[tuple[int, str]]:
    position, number, counted = 0, 1, 0
    for _ in range(most):
        if position >= len(text) or not (match := pattern.search(text, position)):
            return
        start = text.rfind("\n", 0, match.start()) + 1
        position = text.find("\n", match.start()) + 1 or len(text)
        number, counted = number + text.count("\n", counted, start), start
        start = max(start, match.start() - LONGEST_LINE // 2)
        yield number, text[start : min(position, start + LONGEST_LINE)].rstrip("\n")
