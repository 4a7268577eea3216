"""Unified diffs, of an item between two versions and of a file that a tool would change."""

import difflib
from collections.abc import Iterator, Sequence
from itertools import groupby

from loomweb.base.text import decode, encoding_of, is_binary, lines_of, with_plain_line_ends
from loomweb.instructions.hidden import made_visible
from loomweb.instructions.items import File

CONTEXT = 3
# difflib can take far more than linear time. Past this many changed lines, show them replaced.
COMPARED_LINES = 2000
SHORT_LINES = 199  # in more, difflib overlooks every line that occurs often
STEPS = 50_000  # enough for about 300 added or removed lines

Trail = tuple[difflib.Match, "Trail"] | None


def item_diff(before: Sequence[File], after: Sequence[File]) -> str:
    old, new = {file.path: file for file in before}, {file.path: file for file in after}
    return "".join(file_diff(old.get(path), new.get(path)) for path in sorted(old | new))


def heading_lines(old_path: str | None, new_path: str | None) -> list[str]:
    return [
        "--- /dev/null" if old_path is None else f"--- a/{made_visible(old_path)}",
        "+++ /dev/null" if new_path is None else f"+++ b/{made_visible(new_path)}",
    ]


def file_diff(old: File | None, new: File | None) -> str:
    if old == new:
        return ""
    lines = heading_lines(old.path if old else None, new.path if new else None)
    before, after = old.content if old else b"", new.content if new else b""
    if new and new.executable != bool(old and old.executable):
        lines.append(f"\\ {'Now' if new.executable else 'No longer'} executable")
    if any(file and is_opaque(file) for file in (old, new)):
        lines.append(f"\\ Binary file: {len(before):,} bytes before, {len(after):,} after")
        # The side that is text can still be read.
        sides = (decode(f.content) if f and not is_opaque(f) else "" for f in (old, new))
        lines += hunks(*map(lines_of, sides))
    else:
        was, now = encoding_of(before), encoding_of(after)
        texts = map(with_plain_line_ends, (was.decode(before), now.decode(after)))
        changes = list(hunks(*map(lines_of, texts)))
        if old and new and was != now:
            lines.append(f"\\ The encoding or its byte-order mark changed: {now.label}")
        elif before != after and not changes:
            lines.append("\\ Only the line ends changed")
        lines += changes
    return "\n".join(lines) + "\n"


def is_opaque(file: File) -> bool:
    # A NUL must not hide the change in a file that the model reads as text.
    return is_binary(file.content) and not file.path.lower().endswith(".md")


class Matched(difflib.SequenceMatcher[str]):
    """Groups into hunks the runs of equal lines that were found some other way."""

    def __init__(self, runs: list[difflib.Match], old: list[str], new: list[str]) -> None:
        super().__init__()
        self.blocks = [*(run for run in runs if run.size), difflib.Match(len(old), len(new), 0)]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self.blocks


def around_few_edits(old: list[str], new: list[str]) -> list[difflib.Match] | None:
    """Myers's algorithm, which gives up after a number of steps in proportion to the lines."""
    steps = STEPS + 2 * (len(old) + len(new))
    # By diagonal: how far into `old` it has come, and the runs on the way there, newest first.
    reached: dict[int, tuple[int, Trail]] = {1: (0, None)}
    for edits in range(len(old) + len(new) + 1):
        for diagonal in range(-edits, edits + 1, 2):
            removing, adding = (reached.get(diagonal + side, (-2, None)) for side in (-1, 1))
            start, trail = adding if adding[0] > removing[0] else (removing[0] + 1, removing[1])
            at, end = start, min(len(old), len(new) + diagonal)
            while at < end and old[at] == new[at - diagonal]:
                at += 1
            if at > start:
                trail = difflib.Match(start, start - diagonal, at - start), trail
            if at >= len(old) and at - diagonal >= len(new):
                return unwound(trail)
            reached[diagonal] = at, trail
            if (steps := steps - 1 - (at - start)) < 0:
                return None
    return None


def unwound(trail: Trail) -> list[difflib.Match]:
    runs = []
    while trail:
        run, trail = trail
        runs.append(run)
    return runs[::-1]


def line_by_line(old: list[str], new: list[str]) -> list[difflib.Match]:
    """For equally many lines, as after a word was replaced everywhere."""
    runs, position = [], 0
    for is_same, run in groupby(map(str.__eq__, old, new)) if len(old) == len(new) else ():
        size = sum(1 for _ in run)
        if is_same:
            runs.append(difflib.Match(position, position, size))
        position += size
    return runs


def hunks(old: list[str], new: list[str]) -> Iterator[str]:
    start = max(common_start(old, new) - CONTEXT, 0)
    end = max(common_start(old[start:][::-1], new[start:][::-1]) - CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if old == new:
        return
    matcher: difflib.SequenceMatcher[str]
    lines = max(len(old), len(new))
    if lines > SHORT_LINES and old and new and (runs := around_few_edits(old, new)):
        matcher = Matched(runs, old, new)
    elif lines > COMPARED_LINES:
        matcher = Matched(line_by_line(old, new), old, new)
    else:
        matcher = difflib.SequenceMatcher(None, old, new)
    for group in matcher.get_grouped_opcodes(CONTEXT):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = group[0], group[-1]
        yield f"@@ -{span(start, old_from, old_to)} +{span(start, new_from, new_to)} @@"
        for change, a, b, c, d in group:
            yield from ((" " if change == "equal" else "-") + line for line in old[a:b])
            if change != "equal":
                yield from ("+" + line for line in new[c:d])


def common_start(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def span(offset: int, start: int, end: int) -> str:
    return f"{offset + start + (end > start)},{end - start}"
