"""Holds back streamed text that may be a call, and lets all other text through at once.

Text counts as calls only if they end the reply, and nothing marks them as quoted or as examples.
A tagged call that may be either is shown as text, and the model is asked to make it properly.
"""

import re
from collections.abc import Iterable
from contextlib import suppress

from loomweb.agent.repairs.formats import UNTAGGED, NotACall, Reader, opening
from loomweb.providers.protocol import Call

# It starts with one set of characters, since `re` finds those far sooner than alternatives.
MARK = re.compile(r"[`~\n<{\[](?:(?<=`)`{1,15}|(?<=~)~{1,15})?")
QUOTED_LINE = re.compile(r"\s*>| {4}|\t")
SHOWING = re.compile(
    r"\b(for (example|instance)|e\.g\.|an example|examples?( calls?)?( of\b|:)|like (this|so)\b"
    r"|looks? like(\W*$| the (one|following))"
    r"|(do not|don.t|won.t|will not|never) (run|call|execute)"
    r"|(would(?! like)|could|might|you can)\b((?![.!?]\s).)*$"  # in the last sentence
    r"|(format|syntax|shape|form)( is)?:|(contains?|says|holds|reads)( this| the following)?:"
    r"|here(.s| is) (what(?! I)|how|the (file|content)))",
    re.I | re.S,
)
SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")
LEADS_ON = re.compile(r"[:：][*_]*\s*$|\w $")  # the call is a part of the sentence
INTENT = re.compile(
    r"\b(let me|let.s|I.ll|I (will|need|should|want)|I(.m| am) \w+ing)\b"
    r"|^\W*(now|first|next|then|(tool )?call|action|(?!according)\w+ing)\b",
    re.I,
)
REPORTING = re.compile(r"\b(show|quot|repeat|refus|ignor|tells|asks|wants|not\b|never)|n.t\b", re.I)
UNCLEAR = (
    "nothing ran: the words around this call may only quote it. If you meant it, make it again "
    "as a real tool call, with no text around it. If not, go on without it"
)
LONGEST_REMARK = 200  # more words than this after a call are an answer about it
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
        self.unclear: list[str] = []  # what was let through, from a call that may be meant

    def take(self, piece: str) -> str:
        """The text that can be shown now."""
        if not self.is_watching:
            if self.unclear:
                self.unclear.append(piece)
            return piece
        if self.before and not self.length and not MARK.search(piece):  # most pieces are plain
            self.before = (self.before + piece)[-LOOK_BACK:]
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
                self.unclear = self.held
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
        return asked_again("".join(self.unclear or self.held), self.tools)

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
                    if is_shown(before, line, found[0]):
                        self.is_watching = False
                    elif may_be_quoted(before):
                        self.is_watching, self.unclear = False, [text[at:]]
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


def may_be_quoted(before: str) -> bool:
    """Whether a sentence leads into the call, and does not say that the model is making it."""
    sentence = SENTENCE_END.split(before.rstrip())[-1]
    is_meant = INTENT.search(sentence) and not REPORTING.search(sentence)
    return bool(LEADS_ON.search(before) and not is_meant)


def asked_again(text: str, tools: tuple[str, ...]) -> list[Call]:
    """For a tagged call that stays text: a call that runs nothing, and is answered with the fix."""
    reader = Reader(text, tools)
    with suppress(NotACall, RecursionError):
        reader.read()
    if not (reader.calls and reader.is_tagged and reader.is_tool(reader.calls[0].name)):
        return []
    after = text[reader.end :]
    is_apart = text[: reader.end].endswith("\n") or after[:1].isupper()
    is_remark = is_apart and len(after) <= LONGEST_REMARK and not SHOWING.search(after)
    return [Call("", reader.calls[0].name, {}, malformed=UNCLEAR)] if is_remark or not after else []
