"""Where CommonMark's emphasis is not what a model means: in names, and in Chinese or Japanese."""

import re
from unicodedata import east_asian_width

from markdown_it.rules_inline import StateInline, emphasis, strikethrough

# As in __init__, pkg\__main__.py, pkg/_private, src/*.py, and also 2*3 and 2**10.
PART_OF_A_NAME = re.compile(
    r"(?:(?<=\w)\\|(?<!_))__(?:[a-z][a-z\d_]{0,60}|[A-Z][A-Z\d_]{0,60})__(?!_)"
    r"|(?<=/)_++(?=\w)|(?<=/)\*++(?=/|\.\w)|(?<=\d)\*\*?(?=\d)",
    re.ASCII,
)


def part_of_a_name(state: StateInline, silent: bool) -> bool:
    if not (found := PART_OF_A_NAME.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def beside_wide_text(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space beyond a mark at punctuation, and these scripts have no spaces."""
    start, known = state.pos, len(state.delimiters)
    if state.src[start] not in "*~":
        return False
    if not (emphasis.tokenize(state, silent) or strikethrough.tokenize(state, silent)):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if {east_asian_width(before), east_asian_width(after)} & {"W", "F", "H"}:
        for delimiter in state.delimiters[known:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True
