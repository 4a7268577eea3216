"""Tells a formula from prices, shell variables and escaped brackets. In doubt it is text."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

# No body can hold its own opening mark, so a search takes linear time.
FORMULA = re.compile(
    r"""(?<![\\$])(?:
        \$\$ (?P<dollars>(?:[^$`\\]|\\.)++) \$\$ (?!\$)
      | \\\[ (?P<brackets>(?:[^`\\]|\\[^][])++) \\\]
      | (?<!\w) \\\( (?P<round>(?:[^`\\]|\\[^()])++) \\\)
      | (?<!\w) \$ (?P<dollar>(?:[^$`"\n\\]|\\.)++) \$ (?=th\b|[^\w${]|\Z)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
CLOSERS = {"$$": "$$", "\\[": "\\]"}
NOTATION = re.compile(r"[\\^_=+<>]")
PLAINLY_NOTATION = re.compile(r"\\[A-Za-z]|\^| = |\A [A-Za-z] \Z")
WORD = re.compile(r"[ (][A-Za-z]{2}|[^\x00-\u2fff]")
PRICE_OR_VARIABLE = re.compile(r"\d|[A-Z]{2}")
# What stands between two variables or prices, as in $a/$(b), $(a)$(b) or **$5** and **6$**.
BETWEEN = re.compile(r"\*\*|\A[?!@#*]|(?<![\\^_])[/:,;(=-]\Z")


def is_formula(found: re.Match[str]) -> bool:
    body = found[found.lastgroup or 0]
    match found.lastgroup:
        case "round":
            return bool(body.strip())
        case "brackets":
            return bool(NOTATION.search(body)) or (body[0].isspace() and bool(body.strip()))
        case "dollars":
            return bool(NOTATION.search(body) or (body.strip() and not WORD.search(body)))
    if body != body.strip():
        return body[0] == body[-1] == " " and bool(PLAINLY_NOTATION.search(body))
    if BETWEEN.search(body) or (body[0] in "({" and found.string.startswith("(", found.end())):
        return False
    is_prose = PRICE_OR_VARIABLE.match(body) and WORD.search(body)
    return not is_prose or bool(PLAINLY_NOTATION.search(body))


def in_a_line(state: StateInline, silent: bool) -> bool:
    found = FORMULA.match(state.src, state.pos, state.posMax)
    if not (found and is_formula(found)):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = found[found.lastgroup or 0], found[0]
        token.block = found.lastgroup in ("dollars", "brackets")
    state.pos = found.end()
    return True


def awaited_closer(line: str) -> str:
    """The mark that ends a formula which starts this line and goes on below it."""
    closer = CLOSERS.get(line[:2], "")
    return "" if closer in line[2:] else closer


def on_lines_of_its_own(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps its lines together, though one may look like a list item or a heading's underline."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]

    if state.is_code_block(start) or not (closer := awaited_closer(line(start))):
        return False
    lines = [line(start)]
    for number in range(start + 1, end):
        lines.append(last := line(number))
        if not last.strip() or closer in last or awaited_closer(last):
            break
    typed = "\n".join(lines).rstrip()
    found = FORMULA.match(typed)
    if not (found and is_formula(found)):
        return False
    if not silent:
        state.line = start + len(lines)
        state.push("paragraph_open", "p", 1)
        token = state.push("inline", "", 0)
        token.content, token.children = typed, []
        state.push("paragraph_close", "p", -1)
    return True
