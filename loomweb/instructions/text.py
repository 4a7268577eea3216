"""Text as people save it, and as it can be stored."""

import codecs
import re
from dataclasses import dataclass

BYTES_PER_TOKEN = 4
MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Python's cp1252 leaves five bytes undefined; Windows reads them as control characters.
WINDOWS = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    mark: bytes = b""

    def decode(self, content: bytes) -> str:
        if self.name == "windows-1252":
            return codecs.charmap_decode(content, "strict", WINDOWS)[0]  # type: ignore[arg-type]
        return content.removeprefix(self.mark).decode(self.name, "replace")

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError for a character that the encoding lacks."""
        if self.name == "windows-1252":
            return codecs.charmap_encode(text, "strict", codecs.charmap_build(WINDOWS))[0]
        return self.mark + text.encode(self.name)


def encoding_of(content: bytes) -> Encoding:
    for mark, name in MARKS.items():
        if content.startswith(mark):
            return Encoding(name, mark)
    try:
        content.decode()
    except UnicodeDecodeError:
        return Encoding("windows-1252")
    return Encoding()


def decode(content: bytes) -> str:
    """With `\\n` for every kind of line end."""
    return encoding_of(content).decode(content).replace("\r\n", "\n").replace("\r", "\n")


def is_binary(content: bytes) -> bool:
    start = content[:8192]
    return b"\0" in start and "\0" in encoding_of(start).decode(start)


def lines_of(text: str) -> list[str]:
    """Splits at `\\n` alone: `splitlines` also breaks at characters that a reader must see."""
    return text.removesuffix("\n").split("\n") if text else []


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 has no lone surrogates. The length stays the same."""
    return UNSTORABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, ending between characters."""
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def tokens(text: str) -> int:
    """An estimate: each model has its own tokenizer."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)
