"""Matches a project's rules against a parsed command, word by word.

An `allow` rule fits only the small part of bash that is read here with certainty. A `deny` or `ask`
rule fits a command wherever the parser finds one.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from loomweb.base.errors import BadInput

Effect = Literal["allow", "ask", "deny"]
Words = tuple[str | None, ...]  # None for a word that the shell may expand

BASH = Language(tree_sitter_bash.language())
RULE_LENGTH = 200
PARSED_LENGTH = 100_000  # characters; of a longer command, only the start is matched
JOINING = {"program", "list", "pipeline", "redirected_statement"}
OPERATORS = {"&&", "||", "|", "|&", ";", "&"}
QUOTED = r"'[^']*'|\"[^\"$`\\]*\""
LITERAL = re.compile(rf"(?:[\w@%+=:,./^-]|{QUOTED})+")
EXPANDING = re.compile(rf"(?:[\w@%+=:,./^*?~\[\]-]|{QUOTED})+")
BETWEEN_STREAMS = re.compile(r"[12]?>&[12]")
# The shell itself would run their arguments, or change what a later word means.
EVALUATING = {
    *(".", "source", "eval", "exec", "command", "builtin", "time", "coproc", "trap", "fc", "jobs"),
    *("declare", "typeset", "local", "export", "readonly", "unset", "let", "set", "shopt", "wait"),
    *("read", "mapfile", "readarray", "getopts", "alias", "hash", "enable", "compgen", "bind"),
}
TAKING_VARIABLES = {"printf", "test", "["}  # with -v, whose subscript the shell evaluates
WRAPPERS = {"command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs"}
WRAPPERS_OWN = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    command: str  # as `checked` spells it
    effect: Effect

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(shlex.split(self.command))


def checked(command: str, effect: Effect) -> Rule:
    commands = plain_commands(command.strip()) if len(command) <= RULE_LENGTH else None
    if not commands or commands[1:] or None in commands[0] or not command.strip().isprintable():
        raise BadInput(
            f"{command[:80]!r} is not a rule: write the first words of one command, such as "
            f"`npm test`, in at most {RULE_LENGTH} characters, with no `*`, `$`, `|` or `>`"
        )
    words = [word or "" for word in commands[0]]
    if effect == "allow" and is_evaluated(commands[0]):
        raise BadInput(f"no rule may allow `{words[0]}`, since the shell runs what it is given")
    return Rule(shlex.join(words), effect)


def parsed(command: str) -> tuple[Node, bytes]:
    source = command[:PARSED_LENGTH].encode(errors="replace")
    return Parser(BASH).parse(source).root_node, source


def plain_commands(command: str) -> list[Words] | None:
    """None unless it is only simple commands, joined by operators."""
    if len(command) > PARSED_LENGTH:
        return None
    root, source = parsed(command)
    if root.has_error:
        return None
    commands: list[Words] = []
    pending, position, needs_a_break = [root], 0, False
    while pending:
        if (node := pending.pop()).type in JOINING:
            pending += reversed(node.children)
            continue
        # The parser skips some characters that bash does not, and misses some line ends.
        gap, position = source[position : node.start_byte], node.end_byte
        text = source[node.start_byte : node.end_byte].decode()
        if gap.strip(b" \t\n"):
            return None
        if node.type == "command" and (b"\n" in gap or not needs_a_break):
            if (words := words_of(node, source)) is None:
                return None
            commands.append(words)
        elif node.type == "file_redirect" and BETWEEN_STREAMS.fullmatch(text):
            if not gap or b"\n" in gap:
                return None
        elif node.type not in OPERATORS or text != node.type:
            return None
        needs_a_break = node.type not in OPERATORS
    return None if source[position:].strip(b" \t\n") else commands


def words_of(command: Node, source: bytes) -> Words | None:
    parts = command.children
    gaps = [source[left.end_byte : right.start_byte] for left, right in pairwise(parts)]
    texts = [source[part.start_byte : part.end_byte].decode() for part in parts]
    if parts[0].type != "command_name" or "=" in texts[0] or not LITERAL.fullmatch(texts[0]):
        return None
    if not all(gap and not gap.strip(b" \t") for gap in gaps):
        return None
    if not all(map(EXPANDING.fullmatch, texts)):
        return None
    return tuple(shlex.split(text)[0] if LITERAL.fullmatch(text) else None for text in texts)


def is_evaluated(words: Words) -> bool:
    names_a_variable = any(word is None or word.startswith("-v") for word in words)
    return words[0] in EVALUATING or (words[0] in TAKING_VARIABLES and names_a_variable)


def allowing(rules: Sequence[Rule], command: str) -> list[Rule]:
    """The rules that between them allow all of it; empty if any part is not covered."""
    used = []
    allowed = [(rule, rule.words) for rule in rules if rule.effect == "allow"]
    for words in (plain_commands(command) if allowed else None) or ():
        fitting = [rule for rule, start in allowed if words[: len(start)] == start]
        if not fitting or is_evaluated(words):
            return []
        used.append(fitting[0])
    return list(dict.fromkeys(used))


def rules_to_allow(rules: Sequence[Rule], command: str) -> list[Rule]:
    """What to add, so that this very command is allowed. Empty if no rules can do that."""
    missing = []
    for words in plain_commands(command) or ():
        if None in words:
            return []
        try:
            rule = checked(shlex.join(word or "" for word in words), "allow")
        except BadInput:
            return []
        if not allowing(rules, rule.command):
            missing.append(rule)
    return list(dict.fromkeys(missing))


def first_fitting(rules: Sequence[Rule], effect: Effect, command: str) -> Rule | None:
    """For `ask` and `deny`. A program counts by its name, whatever its folder."""
    wanted = [(rule, by_name(rule.words)) for rule in rules if rule.effect == effect]
    for words in commands_anywhere(command) if wanted else ():
        for rule, start in wanted:
            if words[: len(start)] == start:
                return rule
    return None


def by_name(words: Sequence[str]) -> tuple[str, ...]:
    return words[0].rpartition("/")[2], *words[1:]


def commands_anywhere(command: str) -> Iterator[tuple[str, ...]]:
    root, source = parsed(command)
    pending = [root]
    while pending:
        pending += (node := pending.pop()).children
        if node.type not in ("command", "declaration_command", "unset_command"):
            continue
        parts = [
            part for part in node.children if not part.type.endswith(("assignment", "redirect"))
        ]
        words = [unquoted(source[part.start_byte : part.end_byte]) for part in parts]
        while words:
            yield (named := by_name(words))
            words = words[1:] if named[0] in WRAPPERS else []
            while words and WRAPPERS_OWN.fullmatch(words[0]):
                del words[0]


def unquoted(word: bytes) -> str:
    text = word[: RULE_LENGTH * 8].decode(errors="replace")
    with suppress(ValueError):
        return " ".join(shlex.split(text))
    return text
