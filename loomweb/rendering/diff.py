"""A unified diff as numbered, coloured lines, with the changed words marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from django.utils.safestring import SafeString

from loomweb.base.text import lines_of
from loomweb.instructions.diffs import common_start
from loomweb.rendering.source import plain_html, revealed

HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
WORD = re.compile(r"\w+|\s+|.")
# Matching words takes more than linear time, so a longer changed stretch is marked whole.
COMPARED_WORDS = 60
COMPARED_LINES = 200
ALIKE = 0.4


def diff_html(diff: str) -> SafeString:
    return SafeString(f'<div class="lines diff">{"".join(rows(iter(lines_of(diff))))}</div>')


def rows(lines: Iterator[str]) -> Iterator[str]:
    old_name = ""
    for line in lines:
        if line.startswith("--- "):
            old_name = line[4:].removeprefix("a/")
        elif line.startswith("+++ "):
            name = line[4:].removeprefix("b/")
            if "/dev/null" in (old_name, name):
                name = f"{old_name} (deleted)" if name == "/dev/null" else f"{name} (new)"
            yield f'<div class="diff-file">{plain_html(name)}</div>'
        elif header := HUNK.match(line):
            if int(header[1]) > 1:
                yield '<div class="diff-note">⋯</div>'
            yield from hunk_rows(header, lines)
        else:
            yield note(line)


def note(line: str) -> str:
    text = line.removeprefix("\\ ")
    return f'<div class="diff-note">{plain_html(text)}</div>'


def hunk_rows(header: re.Match[str], lines: Iterator[str]) -> Iterator[str]:
    """Counts lines, because a removed `-- x` looks just like a file's header."""
    old, new = int(header[1]), int(header[3])
    old_end, new_end = old + int(header[2] or 1), new + int(header[4] or 1)
    removed: list[tuple[int, str]] = []
    added: list[tuple[int, str]] = []
    while (old < old_end or new < new_end) and (line := next(lines, None)) is not None:
        if line.startswith("-"):
            removed.append((old, line[1:]))
            old += 1
        elif line.startswith("+"):
            added.append((new, line[1:]))
            new += 1
        elif line.startswith(" "):
            yield from changed_rows(removed, added)
            text = plain_html(line[1:])
            yield f'<div class="line" data-old="{old}" data-line="{new}">{text}</div>'
            removed, added, old, new = [], [], old + 1, new + 1
        else:
            yield from changed_rows(removed, added)
            yield note(line)
            removed, added = [], []
    yield from changed_rows(removed, added)


def changed_rows(removed: list[tuple[int, str]], added: list[tuple[int, str]]) -> Iterator[str]:
    pairs = zip(removed[:COMPARED_LINES], added, strict=False)
    marked = [marked_words(old, new) for (_, old), (_, new) in pairs]
    sides = [("removed", "old", "−", removed), ("added", "line", "+", added)]
    for side, (name, column, sign, lines) in enumerate(sides):
        for index, (number, text) in enumerate(lines):
            html = marked[index][side] if index < len(marked) else plain_html(text)
            yield (
                f'<div class="line {name}" data-{column}="{number}">'
                f'<span class="sign">{sign}</span>{html}</div>'
            )


def marked_words(old: str, new: str) -> tuple[str, str]:
    before, after = WORD.findall(old), WORD.findall(new)
    start = common_start(before, after)
    end = common_start(before[start:][::-1], after[start:][::-1])
    head, tail = "".join(before[:start]), "".join(before[len(before) - end :])
    middles = before[start : len(before) - end], after[start : len(after) - end]
    pairs = [(head, head), *aligned(*middles), (tail, tail)]
    if sum(len(a) for a, b in pairs if a == b) < ALIKE * min(len(old), len(new)):
        return plain_html(old), plain_html(new)
    olds, news = (
        [("word" if pair[0] != pair[1] else "", pair[side]) for pair in pairs] for side in (0, 1)
    )
    return "".join(revealed(old, olds)), "".join(revealed(new, news))


def aligned(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    if max(len(before), len(after)) > COMPARED_WORDS:
        return [("".join(before), "".join(after))]
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [("".join(before[a:b]), "".join(after[c:d])) for _, a, b, c, d in changes]
