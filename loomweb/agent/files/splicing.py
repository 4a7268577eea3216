"""Puts new text into a file's bytes. No other byte changes, and no doubtful byte is added."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from loomweb.base.caching import cached_property
from loomweb.base.text import Encoding, encoding_of
from loomweb.base.wording import counted
from loomweb.instructions.diffs import common_start
from loomweb.sandbox.stopping import raise_if_stopped
from loomweb.sandbox.workspace import ToolError

STRAY = re.compile("[\udc80-\udcff]")  # a byte that the encoding has no character for
NOT_ASCII = re.compile(r"[^\0-\x7f]")
UNKNOWN = "\ufffd"


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class TextFile:
    def __init__(self, content: bytes) -> None:
        self.content, self.encoding = content, encoding_of(content)

    @cached_property
    def exact(self) -> str:
        """With one character for each stray byte, so that positions lead back to bytes."""
        return self.lossless(self.content)

    @cached_property
    def text(self) -> str:
        return self.exact if self.exact.isascii() else STRAY.sub(UNKNOWN, self.exact)

    @cached_property
    def doubt(self) -> str:
        return doubt_about(self.content, self.encoding)

    def lossless(self, content: bytes) -> str:
        raise_if_stopped()
        name, mark = self.encoding.name, self.encoding.mark
        try:
            return content.removeprefix(mark).decode(name, "surrogateescape")
        except UnicodeDecodeError as error:
            raise ToolError(
                f"the file is damaged {self.encoding.label}, so it cannot be edited without harm"
            ) from error

    def size(self, start: int, end: int) -> int:
        return len(self.exact[start:end].encode(self.encoding.name, "surrogateescape"))

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The splices are in order. What lies between them is copied, never encoded again."""
        offset, position = len(self.encoding.mark), 0
        pieces, meant = [self.encoding.mark], list[str]()
        for start, end, text in map(self.narrowed, splices):
            raise_if_stopped()
            self.require_no_doubt(self.text[start:end], text)
            kept = self.size(position, start)
            pieces += [self.content[offset : offset + kept], self.encoded(text)]
            meant += [self.exact[position:start], text]
            offset, position = offset + kept + self.size(start, end), end
        content = b"".join([*pieces, self.content[offset:]])
        if self.lossless(content) != "".join([*meant, self.exact[position:]]):
            raise ToolError(f"the new text would not read back the same in {self.encoding.label}")
        return content

    def narrowed(self, splice: Splice) -> Splice:
        """Without the start and the end that it leaves as they are."""
        old, new = self.text[splice.start : splice.end], splice.text
        head = common_start(old, new)
        tail = common_start(old[head:][::-1], new[head:][::-1])
        start, end, new = splice.start + head, splice.end - tail, new[head : len(new) - tail]
        if UNKNOWN in new and STRAY.search(self.exact, start, end):
            raise ToolError(
                f"{UNKNOWN} stands for a byte that is not {self.encoding.label}, which this edit "
                "would lose: edit the text on each side of it apart"
            )
        return Splice(start, end, new)

    def require_no_doubt(self, old: str, new: str) -> None:
        if not new.isascii() and self.doubt and (added := added_characters(old, new)):
            raise ToolError(
                f"the file {self.doubt}, so it is not known which bytes to write for {added[0]!r}. "
                "Keep new_string to ASCII, or ask the user to save the file in one encoding"
            )

    def encoded(self, text: str) -> bytes:
        name = self.encoding.name
        # Programs that expect GBK cannot read the four-byte characters that GB18030 adds to it.
        if name == "gb18030" and self.is_gbk:
            beyond = (c for c in set(text) if len(c.encode(name, "ignore")) == 4)
            if character := min(beyond, default=""):
                raise ToolError(f"the file is GBK, which cannot hold {character!r}")
        try:
            return text.encode(name)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"the file is {self.encoding.label}, which cannot hold {text[error.start]!r}"
            ) from error

    @cached_property
    def is_gbk(self) -> bool:
        return UNKNOWN not in self.content.decode("gbk", "replace")

    def rewritten(self, text: str) -> bytes:
        """All new text, in the file's encoding. Where that is in doubt, in UTF-8."""
        if text.isascii() or not self.doubt:
            return self.encoding.mark + self.encoded(text)
        old = self.encoding.decode(self.content)
        as_utf8 = set(NOT_ASCII.findall(self.content.decode("utf-8-sig", "ignore")))
        misread = {self.encoding.decode(c.encode()) for c in as_utf8} - as_utf8
        if not (as_utf8 or added_characters(old, text) or UNKNOWN in text):
            return self.encoding.mark + self.encoded(text)
        if garbled := min((m for m in (*misread, UNKNOWN) if m in text and m in old), default=""):
            raise ToolError(
                f"the file {self.doubt}, and the new text would keep {garbled!r} from a wrong "
                "reading of it. Use edit_file, or write the characters that were meant"
            )
        return self.encoding.mark + TextFile(b"").encoded(text)


def added_characters(old: str, new: str) -> list[str]:
    return list(Counter(NOT_ASCII.findall(new)) - Counter(NOT_ASCII.findall(old)))


def doubt_about(content: bytes, encoding: Encoding) -> str:
    """Why bytes beyond ASCII cannot safely be added. It has no say in how the file is read."""
    if encoding.mark and encoding.name.startswith("utf-"):
        return ""
    valid = content.decode(errors="ignore")
    stray = len(content) - len(valid.encode())
    whole = len(valid) - len(valid.encode("ascii", "ignore"))
    if encoding.name == "utf-8":
        if stray <= max(whole, 1):
            return ""
        return f"has {stray:,} bytes that are not UTF-8, in no known encoding"
    # By chance, Chinese and Japanese bytes often form UTF-8 characters. Western ones seldom do.
    if encoding.mark or stray <= max(whole * (10 if encoding.name == "windows-1252" else 1), 1):
        return f"reads as {encoding.label}, but may be UTF-8 with {counted(stray, 'stray byte')}"
    return ""


def encoding_note(content: bytes, encoding: Encoding) -> str:
    """What a result says of a file that is not plain UTF-8."""
    if doubt := doubt_about(content, encoding):
        return f"the file {doubt}"
    if encoding.name != "utf-8":
        return f"the file is {encoding.label}"
    is_whole = len(content.decode(errors="ignore").encode()) == len(content)
    return "" if is_whole else f"{UNKNOWN} stands for bytes that are not UTF-8"
