"""Finds skills by words, with SQLite's full-text search."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing

import regex

from loomweb.instructions.items import Skill

MOST_WORDS = 50
NAME_WEIGHT = 4
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
# These scripts put no space between words, so each character is indexed as one.
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")


def ranked(skills: Sequence[Skill], query: str) -> list[Skill]:
    """Those that hold any of the words, best first. One for the user alone has only its name."""
    if not (words := WORD.findall(spaced(query))[:MOST_WORDS]):
        return []
    wanted = " OR ".join(f'"{word}"*' if len(word) > 3 else f'"{word}"' for word in words)
    rows = (
        (number, spaced(skill.name), spaced(skill.description) if skill.model_invocable else "")
        for number, skill in enumerate(skills)
    )
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE s USING fts5(name, description, tokenize = porter)")
        index.executemany("INSERT INTO s (rowid, name, description) VALUES (?, ?, ?)", rows)
        found = index.execute(
            "SELECT rowid FROM s WHERE s MATCH ? ORDER BY bm25(s, ?, 1), rowid",
            (wanted, NAME_WEIGHT),
        )
        return [skills[number] for (number,) in found]


def spaced(text: str) -> str:
    return UNSPACED.sub(r" \g<0> ", text)
