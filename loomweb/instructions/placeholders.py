"""Fills in the placeholders of a skill's text, as other agents spell them."""

import re
import shlex
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from loomweb.instructions.items import Skill
from loomweb.instructions.reading import BODY_BYTES

FOLDER = "CLAUDE_(?:SKILL_DIR|PROJECT_DIR|PLUGIN_ROOT)"
PLACEHOLDER = re.compile(
    r"\$ARGUMENTS\[(?P<index>[0-9]{1,3})\]"
    r"|(?P<all>\$ARGUMENTS|\$\{ARGUMENTS\})"
    rf"|\$\{{(?P<braced>{FOLDER})(?::?-[^{{}}\n]{{0,200}}+)?\}}"
    r"|(?<!\$)(?P<base>\{baseDir\})(?=/)"
    r"|(?<![\\$])\$(?P<word>[^\W\d]\w*+)"
    r"|(?<![\\$\w])\$(?P<digit>[0-9])(?!\w|[.,\-–]\$?[0-9]|\+|/(?:mo|y|day|h|user|seat)| per )",
)
CODE = re.compile(r"^[ \t]*+```[^\n]*+\n(?:(?![ \t]*+```)[^\n]*+\n)*+[^\n]*+|`[^`\n]++`", re.M)
# In such code, `$1` is the program's own.
HAS_PARAMETERS = re.compile(r"#!|\(\) *+\{|\b(?:function|g?awk|perl|sed|replace|SELECT|INSERT)\b")


def folders_of(skill: Skill, project: Path) -> dict[str, str]:
    """By the name of the variable. A plugin keeps its skills in `skills` and `commands`."""
    above = (skill.directory, *skill.directory.parents)
    holder = next((path for path in above if path.name in ("skills", "commands")), None)
    return {
        "CLAUDE_SKILL_DIR": str(skill.directory),
        "CLAUDE_PROJECT_DIR": str(project),
        "CLAUDE_PLUGIN_ROOT": str(holder.parent if holder else skill.directory),
    }


def filled_in(skill: Skill, typed: str, project: Path) -> str:
    """In one pass, so that nothing typed is taken for a placeholder."""
    words, folders = words_in(typed), folders_of(skill, project)
    named = dict(zip(skill.arguments, words, strict=False)) | folders
    numbered = numbered_words(skill, words)
    room = BODY_BYTES  # or many placeholders and a long text would make a huge message

    def value_of(match: re.Match[str]) -> str | None:
        if match["all"]:
            return typed
        if match["index"]:
            return next(iter(words[int(match["index"]) :]), "")
        if match["digit"]:
            return numbered.get(match.start())
        return named.get(match["braced"] or match["word"] or "CLAUDE_SKILL_DIR")

    def fill(match: re.Match[str]) -> str:
        nonlocal room
        if room < 0 or (value := value_of(match)) is None:
            return match[0]
        room -= len(value)
        return value

    return PLACEHOLDER.sub(fill, skill.body)


def words_in(typed: str) -> list[str]:
    """Quotes group words, as in a shell. A backslash is text, and so is a lone apostrophe."""
    lexer = shlex.shlex(typed, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        return typed.split()


def numbered_words(skill: Skill, words: list[str]) -> dict[int, str]:
    """By the position in the body of each `$N` that stands for one of the words.

    Claude Code once counted from 1 and now counts from 0, so the text's lowest number decides.
    A number that does not follow on from it, such as a lone `$5`, is a price.
    """
    if not (words and (skill.source == "commands" or skill.argument_hint or skill.arguments)):
        return {}
    found = dict(numbers_in(skill.body))
    used = set(found.values())
    first = 0 if 0 in used or "$ARGUMENTS[0]" in skill.body else 1
    run = takewhile(lambda number: number in used or number == 0, count(first))
    given = dict(zip(run, words, strict=False))
    return {position: given[number] for position, number in found.items() if number in given}


def numbers_in(body: str) -> Iterator[tuple[int, int]]:
    def blanked(code: re.Match[str]) -> str:
        return " " * len(code[0]) if HAS_PARAMETERS.search(code[0]) else code[0]

    for match in PLACEHOLDER.finditer(CODE.sub(blanked, body)):
        if match["digit"]:
            yield match.start(), int(match["digit"])
