"""Makes a huge diff small enough to log and show. A review's diffs are never abridged."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, takewhile, zip_longest

from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File

MOST_CHARACTERS = 200_000
MOST_LINES = 5000
ROOM = MOST_CHARACTERS - 200  # for the lines; the rest is for saying what is left out
LONG_LINE = 4000
AROUND = 200  # characters that stay on each side of a change in a long line
BLOCK = 65536
LINES_LEFT_OUT = "\n\\ The diff is too long to show"
REMOVED_LEFT_OUT = "\\ More removed lines are left out here"
AFTER_REMOVED = re.compile(r"\n(?!-)")


def abridged_diff(old: File | None, new: File | None) -> tuple[str, bool]:
    """The diff, and whether it is whole."""
    short = abridged(whole := file_diff(old, new))
    return short, short == whole


def abridged(diff: str) -> str:
    """One within the limits is left as it is. What is left out is said in its place."""
    if len(diff) <= MOST_CHARACTERS and diff.count("\n") <= MOST_LINES:
        return diff
    lines = diff.split("\n", MOST_LINES - 1)[:-1]
    shown = fitting(with_short_lines(lines), ROOM)
    removed = sum(1 for _ in takewhile(lambda line: line.startswith("-"), reversed(shown)))
    cut = sum(len(line) + 1 for line in lines[: len(shown)])
    left = diff.count("\n") - len(shown)
    if half := removed // 2:  # or a large replacement would show nothing of the new text
        kept = [*shown[:-half], REMOVED_LEFT_OUT]
        room = ROOM - sum(len(line) + 1 for line in kept)
        if added := fitting(islice(replacement_at(diff, cut), half - 1), room):
            shown, left = kept + added, left + half - len(added)
    ending = f"{LINES_LEFT_OUT}: {left:,} more lines are left out\n" if left else "\n"
    return "\n".join(shown) + ending


def fitting(lines: Iterable[str], room: int) -> list[str]:
    shown = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    return shown


def replacement_at(diff: str, start: int) -> Iterator[str]:
    """The added lines that follow the removed ones among which `start` lies."""
    after = AFTER_REMOVED.search(diff, start - 1)
    at = after.end() if after else len(diff)
    if diff.startswith(("+++ b/", "+++ /dev/null"), at):  # the next file's heading
        return
    while diff.startswith("+", at) and (end := diff.find("\n", at)) > 0:
        yield ends_of(diff[at:end], LONG_LINE // 2)
        at = end + 1


def with_short_lines(lines: list[str]) -> Iterator[str]:
    for is_change, run in groupby(lines, key=lambda line: line.startswith(("-", "+"))):
        if not is_change:
            yield from (line[:1] + ends_of(line[1:], AROUND) for line in run)
            continue
        changed = list(run)
        old, new = ([line[1:] for line in changed if line[0] == sign] for sign in "-+")
        pairs = [around_the_change(*pair) for pair in zip_longest(old, new, fillvalue="")]
        yield from (f"-{pair[0]}" for pair in pairs[: len(old)])
        yield from (f"+{pair[1]}" for pair in pairs[: len(new)])


def around_the_change(old: str, new: str) -> tuple[str, str]:
    if max(len(old), len(new)) <= LONG_LINE:
        return old, new
    start = common_length(old, new)
    end = common_length(old[start:][::-1], new[start:][::-1])

    def short(line: str) -> str:
        middle = ends_of(line[start : len(line) - end], LONG_LINE // 2)
        return ends_of(line[:start], AROUND) + middle + ends_of(line[len(line) - end :], AROUND)

    return short(old), short(new)


def common_length(old: str, new: str) -> int:
    """By whole blocks while it can, since a line may have millions of characters."""
    length, most = 0, min(len(old), len(new))
    for step in (BLOCK, 256, 1):
        while length + step <= most and old[length : length + step] == new[length : length + step]:
            length += step
    return length


def ends_of(text: str, kept: int) -> str:
    if len(text) <= 3 * kept:
        return text
    return f"{text[:kept]}[… {len(text) - 2 * kept:,} characters are left out …]{text[-kept:]}"
