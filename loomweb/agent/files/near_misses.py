"""Text that misses a file by its indentation or its quotes, and the lines that it is nearest to.

All text here has `\\n` for its line ends.
"""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from itertools import pairwise

from loomweb.agent.files.splicing import Splice
from loomweb.sandbox.stopping import raise_if_stopped

BLANKS = " \t"
CURLY = {"'": "‘’‚‛", '"': "“”„‟"}
QUOTE = re.compile("(['\"‘’‚‛“”„‟])")
MOST_LINES = 1_000_000  # of a file
MOST_PIECES = 500  # lines or quotes of an edit: difflib can take far more than linear time
NEARBY = 200  # lines that show a file's style
SHOWN_LINES = 20
SHOWN_WIDTH = 200


@dataclass(frozen=True)
class NearMiss:
    splice: Splice
    line: int
    missed_by: str


def straight(text: str) -> str:
    raise_if_stopped()
    for plain, shapes in CURLY.items():
        for shape in shapes:
            text = text.replace(shape, plain)
    return text


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(BLANKS))]


def width(line: str) -> int:
    return len(indent_of(line).expandtabs(4))


def squeezed(lines: list[str]) -> str:
    return straight("\n".join([line.strip(BLANKS) for line in lines]))


def repaired(text: str, old: str, new: str) -> NearMiss | None:
    """Only if exactly one place fits, once quotes and the blanks around lines are set aside."""
    if not old.strip() or max(old.count("\n"), new.count("\n")) > MOST_PIECES:
        return None
    lines, typed = text.split("\n"), old.split("\n")
    # Blanks before or after the text mean that a line starts or ends there.
    before = "\n" if indent_of(typed[0]) and typed[0].strip(BLANKS) else ""
    after = "\n" if typed[-1].strip(BLANKS) and typed[-1][-1] in BLANKS else ""
    places = straight(text)
    if (start := places.find(straight(old))) >= 0:
        if places.find(straight(old), start + 1) >= 0:
            return None
        real = text[start : start + len(old)]
        if (requoted := with_quotes_of(real, old, new)) is None:
            return None
        splice = Splice(start, start + len(old), requoted)
        return NearMiss(splice, text.count("\n", 0, start) + 1, "the shape of its quotes")
    places, wanted = f"\n{squeezed(lines)}\n", before + squeezed(typed) + after
    if (at := places.find(wanted)) < 0 or places.find(wanted, at + 1) >= 0:
        return None
    start, end = at + len(before), at + len(wanted) - len(after)
    splits_word = any(re.fullmatch(r"\w\w", places[edge - 1 : edge + 1]) for edge in (start, end))
    if splits_word or start == 0 or end == len(places):
        return None
    first = places.count("\n", 0, start) - 1
    head = start - places.rfind("\n", 0, start) - 1
    tail = places.find("\n", end) - end
    return refitted(lines, first, (head, tail), old, new)


def refitted(
    lines: list[str], first: int, outside: tuple[int, int], old: str, new: str
) -> NearMiss | None:
    """`outside` is how much of the first and last line's text lies before and after the match."""
    typed, (head, tail) = old.split("\n"), outside
    real = lines[first : first + len(typed)]
    if not typed[-1].strip(BLANKS):
        real[-1] = indent_of(real[-1]) if typed[-1] else ""
    elif tail or typed[-1][-1] not in BLANKS:
        real[-1] = real[-1][: len(real[-1].rstrip(BLANKS)) - tail]
    pairs = zip(typed[1:], real[1:], strict=True)
    others_fit = all(indent_of(t) == indent_of(r) for t, r in pairs if t.strip(BLANKS))
    column = 0
    if not typed[0].strip(BLANKS):
        column = len(real[0].rstrip(BLANKS) if typed[0] else real[0])
    elif head or (others_fit and not indent_of(typed[0])):
        column = len(indent_of(real[0])) + head
    real[0] = real[0][column:]
    if (requoted := with_quotes_of("\n".join(real), old, new)) is None:
        return None
    old = with_quotes_of("\n".join(real), old, old) or old
    nearby = lines[max(first - NEARBY, 0) : first + len(typed) + NEARBY]
    text = reindented(real, old.split("\n"), requoted.split("\n"), nearby, bool(column))
    start = sum(map(len, lines[:first])) + first + column
    missed_by = "indentation or trailing blanks"
    if old != "\n".join(typed):
        missed_by += " and its quotes"
    return NearMiss(Splice(start, start + len("\n".join(real)), text), first + 1, missed_by)


def with_quotes_of(real: str, old: str, new: str) -> str | None:
    """A quote that the edit keeps has the shape that it has in the file."""
    shapes, typed = QUOTE.findall(real), QUOTE.findall(old)
    if shapes == typed:
        return new
    before, after = QUOTE.split(old), QUOTE.split(new)
    if max(len(before), len(after)) > 2 * MOST_PIECES:
        return None
    # Quotes are at the odd places. Where the file has none that are curly, the edit adds none.
    result = list(map(straight, after)) if straight(real) == real else list(after)
    for a, b, size in SequenceMatcher(None, before, after, False).get_matching_blocks():
        for step in range(size):
            if (a + step) % 2:
                result[b + step] = shapes[(a + step) // 2]
    return "".join(result)


def reindented(
    real: list[str], old: list[str], new: list[str], nearby: list[str], starts_in_line: bool
) -> str:
    """A line that the edit keeps stays as it is. Another is indented like the closest typed one."""
    anchors = [i for i in range(starts_in_line, len(old)) if old[i].strip(BLANKS)]
    if old[-1] and not old[-1].strip(BLANKS):
        anchors.append(len(old) - 1)
    indents = [indent for line in real if (indent := indent_of(line))]
    indents = indents or [indent for line in nearby if (indent := indent_of(line))]
    has_tabs = 2 * sum(indent[0] == "\t" for indent in indents) > len(indents)
    level = "\t" if has_tabs else " " * step_in(nearby, (2, 3, 4))
    typed_level = step_in([*old, *new], (2, 3, 4, 8) if has_tabs else (2, 3, 4))
    needs_none = all(indent_of(old[i]) == indent_of(real[i]) for i in anchors)

    def fitted(line: str, near: int) -> str:
        if needs_none:
            return line
        anchor = min(anchors, key=lambda i: (abs(width(old[i]) - width(line)), abs(i - near)))
        deeper, indent = width(line) - width(old[anchor]), indent_of(real[anchor])
        levels, spaces = divmod(deeper, typed_level)
        if levels < 0:
            indent = indent[: max(len(indent) + levels * len(level), 0)]
        return indent + level * levels + " " * spaces + line.lstrip(BLANKS)

    result: list[str] = []
    for change, a, b, c, d in SequenceMatcher(None, old, new, False).get_opcodes():
        if change == "equal":
            result += real[a:b]
            continue
        for index in range(c, d):
            is_bare = not new[index].strip(BLANKS) or (starts_in_line and not index)
            result.append(new[index] if is_bare else fitted(new[index], min(a + index - c, b - 1)))
    return "\n".join(result)


def step_in(lines: list[str], usual: tuple[int, ...]) -> int:
    """The columns of one level of indentation."""
    widths = [width(line) for line in lines if line.strip()]
    steps = Counter(abs(b - a) for a, b in pairwise(widths))
    return max((4, *usual), key=lambda step: steps[step])


def nearest(text: str, old: str) -> list[tuple[int, str]]:
    """The numbered lines that are most like `old`, or none if no line is like it."""
    raise_if_stopped()
    lines, typed = text.removesuffix("\n").split("\n"), old.strip("\n").split("\n")[:SHOWN_LINES]
    bare = [line.strip()[:SHOWN_WIDTH] for line in typed]
    hits = lines_with_words(text, "\n".join(bare))
    candidates = {index: excerpt(lines[index], column).strip() for index, column in hits.items()}
    candidates |= {
        i: line.strip()[:SHOWN_WIDTH] for i, line in enumerate(lines[:1000]) if i not in hits
    }
    starts: list[int] = []
    for probe in sorted(range(len(bare)), key=lambda index: -len(bare[index]))[:3]:
        close = get_close_matches(bare[probe], set(candidates.values()) - {""}, 3, 0.5)
        starts += [max(i - probe, 0) for i, line in candidates.items() if line in close][:20]
    starts = starts or list(hits)[:1]

    def likeness(start: int) -> float:
        real = (line.strip()[:SHOWN_WIDTH] for line in lines[start : start + len(bare)])
        return sum(SequenceMatcher(None, a, b).ratio() for a, b in zip(bare, real, strict=False))

    if not starts:
        return []
    best = max(sorted(set(starts)), key=likeness)
    shown = range(max(best - 1, 0), min(best + len(bare) + 1, len(lines)))
    return [(index + 1, excerpt(lines[index], hits.get(index, 0))) for index in shown]


def lines_with_words(text: str, sample: str) -> dict[int, int]:
    """The lines that have the sample's rarest words, best first, each with a column of one."""
    scores, columns = Counter[int](), dict[int, int]()
    words = sorted(dict.fromkeys(re.findall(r"\w+", sample)), key=len, reverse=True)[:12]
    for count, word in sorted((text.count(word), word) for word in words):
        raise_if_stopped()
        position = index = 0
        for _ in range(50):
            if (at := text.find(word, position)) < 0:
                break
            index += text.count("\n", position, at)
            scores[index] += 1000 // count + 1
            columns.setdefault(index, at - text.rfind("\n", 0, at) - 1)
            if (position := text.find("\n", at)) < 0:
                break
    return {index: columns[index] for index, _ in scores.most_common(50)}


def excerpt(line: str, column: int) -> str:
    start = max(column - SHOWN_WIDTH // 2, 0) if len(line) > SHOWN_WIDTH else 0
    end = start + SHOWN_WIDTH
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")
