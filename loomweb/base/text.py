"""Text as people save it, and as it can be stored."""

import codecs
import re
from dataclasses import dataclass

import chardet

from loomweb.base.line_ends import with_plain_line_ends as with_plain_line_ends

BYTES_PER_TOKEN = 4
# The list is short, since each further encoding could misread a short Windows-1252 file.
CANDIDATES = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "cp932")
BYTE_ORDERS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
NAMES = {"ascii": "utf-8", "utf-8-sig": "utf-8", "cp1252": "windows-1252"}
LABELS = {"gb18030": "GBK (gb18030)", "cp932": "Shift-JIS (cp932)"}
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    mark: bytes = b""

    @property
    def label(self) -> str:
        return LABELS.get(self.name, self.name)

    def decode(self, content: bytes) -> str:
        return content.removeprefix(self.mark).decode(self.name, "replace")

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError for a character that the encoding lacks."""
        return self.mark + text.encode(self.name)


def encoding_of(content: bytes) -> Encoding:
    answer = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=CANDIDATES,
        no_match_encoding="utf-8",
        prefer_superset=False,
        compat_names=False,
    )
    name = answer["encoding"] or "utf-8"
    # A byte-order mark is kept apart from the text, so that a write can put it back.
    if name == "utf-16":
        mark = content[:2]
        return Encoding(BYTE_ORDERS[mark], mark) if mark in BYTE_ORDERS else Encoding()
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    return Encoding(NAMES.get(name, name), mark)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def decode(content: bytes) -> str:
    """With `\\n` for every kind of line end."""
    return with_plain_line_ends(encoding_of(content).decode(content))


def is_binary(content: bytes) -> bool:
    start = content[:8192]
    return b"\0" in start and "\0" in encoding_of(start).decode(start)


def lines_of(text: str) -> list[str]:
    """Splits at `\\n` alone: `splitlines` also breaks at characters that a reader must see."""
    return text.removesuffix("\n").split("\n") if text else []


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 has no lone surrogates. The length stays the same."""
    return text if text.isascii() and "\0" not in text else UNSTORABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, ending between characters."""
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def tokens(text: str) -> int:
    """An estimate: each model has its own tokenizer."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)
