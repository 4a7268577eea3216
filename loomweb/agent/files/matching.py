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
from operator import itemgetter, methodcaller
from pathlib import Path
from typing import NamedTuple

import regex

from loomweb.agent.files.sifting import Sieve, sieve_for
from loomweb.base.line_ends import with_plain_line_ends
from loomweb.base.nofollow import open_folder, require_regular

LONGEST_LINE = 300
EAGER_SECONDS = 1  # of CPU; after them, a search gives way to all other work
FIRST_READ = 64 * 1024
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
    passes = sieve_for(task.pattern, task.ignore_case)
    served = ((path, content) for path, content in task.served.items() if passes(content))
    for path, content in chain(served, from_disk(task.paths, task.largest, passes)):
        if is_plain_and_lacks(pattern, content):  # the sieve passes all if RE2 lacks the pattern
            continue
        # Loading the detector of encodings takes as long as searching thousands of files.
        from loomweb.base.text import encoding_of, is_binary, lines_of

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


def is_plain_and_lacks(pattern: regex.Pattern[str], content: bytes) -> bool:
    """ASCII needs no detection of its encoding, which costs more than most searches."""
    if not content.isascii() or 0 in content:
        return False
    return not pattern.search(with_plain_line_ends(content.decode()))


def from_disk(paths: list[str], largest: int, passes: Sieve) -> Iterator[tuple[str, bytes]]:
    """Each folder is opened once, and no link is followed."""
    for folder, inside in groupby(map(methodcaller("rpartition", "/"), paths), itemgetter(0)):
        with ExitStack() as stack:
            try:
                opened = stack.enter_context(open_folder(Path(folder or "/")))
            except OSError:
                for _, _, name in inside:
                    tell("unreadable", f"{folder}/{name}")
                continue
            for _, _, name in inside:
                try:
                    content = small_file(name, opened, largest)
                except OSError:
                    tell("unreadable", f"{folder}/{name}")
                    continue
                if content is None:
                    tell("large", f"{folder}/{name}")
                elif content and passes(content):
                    yield f"{folder}/{name}", content


def small_file(name: str, folder: int, largest: int) -> bytes | None:
    descriptor = os.open(name, OPENING, dir_fd=folder)
    try:
        # Reading at an offset fails on a pipe or a folder, so most files need no `fstat`.
        if len(content := os.pread(descriptor, FIRST_READ, 0)) < FIRST_READ:
            return content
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
