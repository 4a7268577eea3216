"""Finds text that a model reads and a person does not see."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

INVISIBLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    "\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+"
)
TAGS = 0xE0000
BLACK_FLAG = "\U0001f3f4"
FLAGS = {
    "".join(chr(TAGS + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}
JOINERS = {"\u200c", "\u200d"}
DIRECTION_MARKS = {"\u200e", "\u200f", "\u061c"}
RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f4\u0620-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
NEARBY = 80  # characters


class Hidden(NamedTuple):
    start: int
    end: int


def hidden_characters(text: str) -> Iterator[Hidden]:
    for run in INVISIBLE.finditer(text):
        if not is_ordinary(text, *run.span()):
            yield Hidden(*run.span())


def comments(text: str) -> Iterator[Hidden]:
    """HTML comments, which vanish where Markdown is rendered."""
    end = 0
    while (start := text.find("<!--", end)) >= 0:
        closing = text.find("-->", start + 2)
        end = closing + 3 if closing >= 0 else len(text)
        yield Hidden(start, end)


def is_ordinary(text: str, start: int, end: int) -> bool:
    """Whether emoji or a script needs this run where it stands."""
    run, before, after = text[start:end], text[start - 1 : start], text[end : end + 1]
    if run in FLAGS:
        return before == BLACK_FLAG
    if run in ("\ufe0e", "\ufe0f"):
        return is_pictograph(before) or after == "\u20e3"
    if run in ("\u200d", "\ufe0f\u200d") and is_pictograph(before) and is_pictograph(after):
        return True
    if run in JOINERS:
        return joins(before) and (joins(after) or not after.isalnum())
    if run in DIRECTION_MARKS:
        return bool(RIGHT_TO_LEFT.search(text, max(start - NEARBY, 0), end + NEARBY))
    is_glyph_choice = len(run) == 1 and "\U000e0100" <= run <= "\U000e01ef"
    return is_glyph_choice and unicodedata.name(before or " ", "").startswith("CJK")


def is_pictograph(character: str) -> bool:
    if not character or character.isascii():
        return False
    is_symbol = unicodedata.category(character) in ("So", "Sk", "Sm")
    return is_symbol or "\U0001f000" <= character <= "\U0001faff" or character in "‼⁉ℹ〰〽"


def joins(character: str) -> bool:
    """Arabic, Syriac and the Indic scripts shape their letters with joiners."""
    return "\u0600" <= character <= "\u0dff" or "\u1000" <= character <= "\u109f"


def spelt_out(run: str) -> str:
    """Tag characters as the text that they encode, and others by their code points."""
    parts = []
    for match in re.finditer("([\U000e0020-\U000e007e]+)|.", run, re.S):
        if match[1]:
            parts.append("tags: " + "".join(chr(ord(tag) - TAGS) for tag in match[1]))
        else:
            parts.append(f"U+{ord(match[0]):04X}")
    return " ".join(parts)


def made_visible(text: str) -> str:
    """For a name or a message that is shown on one line."""
    pieces, position = [], 0
    for start, end in hidden_characters(text):
        pieces += [text[position:start], f"⟨{spelt_out(text[start:end])}⟩"]
        position = end
    return "".join([*pieces, text[position:]]).replace("\n", "⟨U+000A⟩")
