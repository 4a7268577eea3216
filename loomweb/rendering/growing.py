"""Renders a reply as it grows, in time that is linear in its length.

A finished block is rendered once. The open one is rendered again only while it is short and its
look may have changed; otherwise the page appends the new text to it.
"""

import re
from dataclasses import dataclass

from loomweb.rendering.formulas import awaited_closer
from loomweb.rendering.markdown import render

LONGEST_OPEN_BLOCK = 1500
LINE_START = 6  # characters, within which a line can turn out to be a heading or a list item
MARKUP = re.compile(r"[\n*`~)|$\]>]|__")
FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)([^`]*+)$")
LIST_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)]) ")


@dataclass(frozen=True)
class Redraw:
    closed: str  # HTML to keep, after what was closed before
    open: str  # HTML that replaces the open block
    rest: str  # text to append to it


class GrowingReply:
    def __init__(self) -> None:
        self.lines: list[str] = []  # the open block's whole lines
        self.line: list[str] = []  # the pieces of its last line
        self.line_length = 0
        self.size = 0
        self.fence = ""
        self.indented_fence = False
        self.formula_closer = ""

    def at_most_rendered_by(self, text: str) -> int:
        """How many characters `add` may have to render."""
        may_close = "\n" in text or self.line_length < LINE_START
        return len(text) + (self.size + self.line_length if may_close else 0)

    def add(self, text: str) -> Redraw | None:
        """None if appending the text will do."""
        fence_before, starts_line = self.fence, self.line_length < LINE_START
        # What follows a dollar sign decides whether it ends a formula.
        follows_a_dollar = bool(self.line) and self.line[-1].endswith("$")
        closed: list[str] = []
        *ends, rest = text.split("\n")
        for end in ends:
            self.take_line("".join([*self.line, end]), closed)
            self.line, self.line_length = [], 0
        self.line.append(rest)
        self.line_length += len(rest)
        if (ends or starts_line) and not self.fence and self.starts_a_block("".join(self.line)):
            self.close(closed)

        is_short = self.size + self.line_length <= LONGEST_OPEN_BLOCK
        may_differ = (
            self.fence != fence_before
            if self.fence
            else starts_line or follows_a_dollar or MARKUP.search(text)
        )
        if not (closed or (is_short and may_differ)):
            return None
        source = "\n".join([*self.lines, "".join(self.line)])
        # Rendering drops white space at the end, which the next word needs.
        shown = source if self.fence else source.rstrip()
        return Redraw(
            render("\n".join(closed)) if closed else "",
            render(shown, highlight=False),
            source[len(shown) :],
        )

    def take_line(self, line: str, closed: list[str]) -> None:
        fence = FENCE.match(line)
        if self.fence:
            self.keep(line)
            if fence and fence[2].startswith(self.fence) and not fence[3].strip():
                if self.indented_fence:
                    self.fence = ""
                elif len(fence[1]) < 4:
                    self.fence = ""
                    self.close(closed)
            return
        if self.starts_a_block(line) or (fence and not fence[1]):
            self.close(closed)
        self.keep(line)
        if not self.formula_closer:
            self.formula_closer = awaited_closer(line.lstrip("-*+>.)0123456789 \t"))
        elif self.formula_closer in line:
            self.formula_closer = ""
        if fence:
            self.fence, self.indented_fence = fence[2], bool(fence[1])

    def starts_a_block(self, line: str) -> bool:
        follows_a_gap = bool(self.lines) and not self.lines[-1].strip()
        is_an_item = not self.formula_closer and LIST_ITEM.match(line)
        return bool(line[:1].strip() and (follows_a_gap or is_an_item))

    def keep(self, line: str) -> None:
        self.lines.append(line)
        self.size += len(line) + 1

    def close(self, closed: list[str]) -> None:
        closed += self.lines
        self.lines, self.size, self.formula_closer = [], 0, ""
