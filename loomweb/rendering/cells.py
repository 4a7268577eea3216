"""Tables as models write them: with bars in a cell's code, cells to spare, and `<br>`."""

import re

from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from loomweb.rendering.formulas import FORMULA, is_formula

MASK = "\0"  # the parser has replaced every NUL by now
CODE = re.compile(r"(?<![`\\])(`++).{1,300}?(?<!`)\1(?!`)")
BAR = re.compile(r"(?<!\\)\|")
RULE = re.compile(r"[\s>]*+\|?+(?: *+:?-++:? *+(?:\||$))++\s*")
BREAK = re.compile(r"<br ?/?>", re.I)


def mask_bars(state: StateCore) -> None:
    """Hides the bars that end no cell, until the blocks are parsed."""
    if "|" not in state.src:
        return
    lines, columns = state.src.split("\n"), 0
    for number, line in enumerate(lines):
        if "|" not in line:
            columns = columns if line.strip() else 0
        elif (
            number + 1 < len(lines) and "|" in (rule := lines[number + 1]) and RULE.fullmatch(rule)
        ):
            lines[number], columns = masked(line), len(re.findall("-+", rule))
        elif columns:
            lines[number] = with_at_most(columns, masked(line))
    state.src = "\n".join(lines)


def masked(row: str) -> str:
    row = CODE.sub(lambda code: BAR.sub(MASK, code[0]), row)
    return FORMULA.sub(
        lambda each: each[0].replace("|", MASK) if is_formula(each) else each[0], row
    )


def with_at_most(columns: int, row: str) -> str:
    """The parser would drop further cells, so they join the last one."""
    cells = BAR.split(row)
    last = columns - bool(cells[0].strip(" \t>"))
    end = len(cells) - (not cells[-1].strip())
    if end <= last + 1:
        return row
    return "|".join([*cells[:last], MASK.join(cells[last:end]), *cells[end:]])


def unmask_bars(state: StateCore) -> None:
    for token in state.tokens:
        token.content, token.info = token.content.replace(MASK, "|"), token.info.replace(MASK, "|")


def break_tag(state: StateInline, silent: bool) -> bool:
    if not (found := BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("break_tag", "br", 0).content = found[0]
    state.pos = found.end()
    return True
