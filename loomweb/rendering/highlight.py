"""Splits code into coloured spans. static/css/code.css has the classes."""

import time
from collections.abc import Iterator
from functools import lru_cache
from html import escape

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
from pygments.token import STANDARD_TYPES, _TokenType
from pygments.util import ClassNotFound

CLASSES = frozenset("k ow nt gh gu s gi m nv na nd nf nc nb c gd".split())  # noqa: SIM905
# Some lexers take more than linear time, so code past these limits stays plain.
LONGEST_CODE = 48_000
LONGEST_LINE = 1000
SECONDS_A_CHARACTER = 20e-6  # of CPU; several times what ordinary code takes


@lru_cache(maxsize=256)
def lexer_named(language: str) -> Lexer | None:
    try:
        return find_lexer_class_by_name(language)(stripnl=False)
    except ClassNotFound:
        return None


def lexer_for_file(name: str, text: str) -> Lexer | None:
    if text.startswith("#!"):
        interpreter = text[:200].partition("\n")[0].split()[-1].rpartition("/")[2]
        if lexer := lexer_named({"node": "js"}.get(interpreter, interpreter)):
            return lexer
    return lexer_for_suffix(name.rpartition(".")[2].lower()[:20])


@lru_cache(maxsize=256)
def lexer_for_suffix(suffix: str) -> Lexer | None:
    kind = None if suffix in ("md", "txt") else find_lexer_class_for_filename(f"file.{suffix}")
    return kind(stripnl=False) if kind else None


@lru_cache(maxsize=1024)
def class_of(token: _TokenType | None) -> str:
    if token is None:
        return ""
    return name if (name := STANDARD_TYPES.get(token, "")) in CLASSES else class_of(token.parent)


def spans(code: str, lexer: Lexer | None) -> list[tuple[str, str]]:
    """(class, text) pairs that add up to exactly `code`."""
    plain = [("", code)]
    if not lexer or len(code) > LONGEST_CODE or max(map(len, code.split("\n"))) > LONGEST_LINE:
        return plain
    found, deadline = [], time.thread_time() + SECONDS_A_CHARACTER * (len(code) + 2000)
    for token, text in lexer.get_tokens(code):
        found.append((class_of(token), text))
        if len(found) % 16 == 0 and time.thread_time() > deadline:
            return plain
    joined = "".join(text for _, text in found)
    if joined == code + "\n":  # a lexer needs a last line end, and adds it
        found[-1] = found[-1][0], found[-1][1][:-1]
    return found if joined in (code, code + "\n") else plain


def span(name: str, text: str) -> str:
    return f'<span class="{name}">{escape(text)}</span>' if name and text else escape(text)


def highlighted(code: str, language: str) -> Iterator[str]:
    lexer = lexer_named(language.lower()[:40]) if language else None
    return (span(name, text) for name, text in spans(code, lexer))
