"""The terms by which a message is found. Made here, so that both databases hold the same.

A term starts at each word, each mark of punctuation, and each letter of a script that has no
spaces. It runs on past punctuation, so that `c++` is not found in `cat`.
"""

import json
import string
import unicodedata

import regex

from loomweb.base.text import cut, storable

SEARCHED_EVENTS = ("user_message", "assistant_message")
SEARCHED_CHARACTERS = 256 * 1024
TERMS_BYTES = 900_000  # PostgreSQL's tsvector holds 1 MiB

UNSPACED = r"\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
TERM = regex.compile(rf"(?V1)(?<!{LETTER})(?={LETTER}).{{1,24}}|(?!{LETTER}).{{1,3}}")
# The indexes and their queries give ASCII punctuation a meaning. Its full-width forms have none.
PLAIN = {ord(mark): ord(mark) + 0xFEE0 for mark in string.punctuation} | dict.fromkeys(
    [*range(32), 127], ord(" ")
)


def terms_of(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", storable(text)).casefold().translate(PLAIN)
    words = dict.fromkeys(folded.split())
    return list(dict.fromkeys(t for word in words for t in TERM.findall(word, overlapped=True)))


def terms_in(type: str, frame: str) -> str:
    """An entry's `terms`."""
    if type not in SEARCHED_EVENTS:
        return ""
    text = json.loads(frame).get("text", "")
    return cut(" ".join(terms_of(text[:SEARCHED_CHARACTERS])), TERMS_BYTES).rstrip(" ")
