"""Holds back streamed text that may be a call, and lets all other text through at once.

Text counts as calls only if they end the reply, and nothing marks them as quoted or as examples.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from loomweb.agent.repairs.formats import UNTAGGED, NotACall, Reader, opening
from loomweb.providers.protocol import Call

MARK = re.compile(r"`{1,16}|~{1,16}|[\n<{\[]")
QUOTED_LINE = re.compile(r"\s*>| {4}|\t")
SHOWING = re.compile(
    r"\b(for (example|instance)|e\.g\.|an example|examples?( calls?)?( of\b|:)|like (this|so)\b"
    r"|looks? like|(do not|don.t|won.t|will not|never) (run|call|execute)"
    r"|(would(?! like)|could|might|you can)\b((?![.!?]\s).)*$"  # in the last sentence
    r"|(format|syntax|shape|form)( is)?:|(contains?|says|holds|reads)( this| the following)?:"
    r"|here(.s| is) (what(?! I)|how|the (file|content)))",
    re.I | re.S,
)
LOOK_BACK = 300
GROWTH = 1.2  # held text is read again only after it has grown so much, which keeps the cost linear


class Holder:
    def __init__(self, tools: Iterable[str]) -> None:
        self.tools = tuple(tools)
        self.is_watching = bool(self.tools)
        self.before = ""  # the end of what was let through
        self.held: list[str] = []
        self.length = 0  # of the held text
        self.next_reading = 0  # at which length; 0 until a call has opened
        self.fence = self.code = ""  # what opened the code block or the inline code that is open

    def take(self, piece: str) -> str:
        """The text that can be shown now."""
        if not self.is_watching:
            return piece
        self.held.append(piece)
        self.length += len(piece)
        if not self.next_reading:
            return self.scan()
        if self.length >= self.next_reading:
            self.next_reading = int(self.length * GROWTH) + 1
            try:
                Reader("".join(self.held), self.tools, is_whole=False).read()
            except (NotACall, RecursionError):
                return self.release()
        return ""

    def release(self) -> str:
        """Gives up the held text, and holds no more: a reply that shows one call runs none."""
        text = "".join(self.held)
        self.held, self.is_watching = [], False
        return text

    def calls(self) -> list[Call]:
        """At the end of a whole reply. If there are none, the held text is still to be released."""
        if self.held and self.next_reading:
            with suppress(NotACall, RecursionError):
                calls = Reader("".join(self.held), self.tools).read()
                self.held = []
                return calls
        return []

    def scan(self) -> str:
        text, start = self.before + "".join(self.held), len(self.before)
        end = self.first_doubt(text, start)
        if not self.is_watching:
            return self.release()
        if not self.before and end < LOOK_BACK and text[:end].isspace():
            end = 0  # blank lines before a call would be logged as a message
        self.before, self.held = text[max(end - LOOK_BACK, 0) : end], [text[end:]]
        self.length = len(text) - end
        return text[start:end]

    def first_doubt(self, text: str, start: int) -> int:
        """Where the text may begin to be a call, or else its end."""
        for mark in MARK.finditer(text, start):
            at, sign = mark.start(), mark[0]
            if sign == "\n":
                self.code = ""
                continue
            before = text[max(at - LOOK_BACK, 0) : at]
            line = before.rpartition("\n")[2]
            if not (self.fence or self.code) and (
                found := opening(self.tools).match(text, at, partial=True)
            ):
                if not found.partial:
                    self.next_reading = 1
                    self.is_watching = not is_shown(before, line, found[0])
                return at
            if sign[0] in "`~" and mark.end() == len(text):  # the run may go on
                return at
            if sign.startswith(("```", "~~~")) and not line.strip(" \t>"):
                self.fence = (
                    "" if self.fence and sign.startswith(self.fence) else self.fence or sign
                )
            elif sign[0] == "`" and not self.fence:
                self.code = "" if sign == self.code else self.code or sign
        return len(text)


def is_shown(before: str, line: str, opened: str) -> bool:
    """Whether what comes before a call presents it to the reader."""
    if not before.strip():
        return False
    is_fenced_tag = opened.startswith("```") and not UNTAGGED.match(opened)
    paragraph = before.rstrip().rpartition("\n\n")[2]
    return bool(is_fenced_tag or QUOTED_LINE.match(line) or SHOWING.search(paragraph))
