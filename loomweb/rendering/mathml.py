"""LaTeX as MathML that holds nothing but notation. static/css/formulas.css has the classes."""

import re
from html import escape
from html.parser import HTMLParser

from math_core import LatexError, LatexToMathML

LONGEST_FORMULA = 4000
# A macro can double its argument at each step. Those that are built in do not.
DEFINITION = re.compile(
    r"\\(?:[a-z]?def|(?:g|future)?let|[a-z]*command|Declare[A-Za-z]*)(?![A-Za-z])"
)
ROW_GAP = re.compile(r"(?<=\\\\)\[[\d.-]++[a-z]{2}\]")  # the converter would print it
ELEMENTS = {
    *("math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded"),
    *("mphantom", "mprescripts", "mroot", "mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup"),
    *("msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover"),
}
ATTRIBUTES = {
    *("accent", "accentunder", "depth", "display", "displaystyle", "form", "height", "largeop"),
    *("linethickness", "lspace", "mathvariant", "maxsize", "minsize", "movablelimits"),
    *("notation", "rspace", "scriptlevel", "stretchy", "symmetric", "width"),
}
VALUE = re.compile(r"[a-z ]+|\d(\.\d+)?(em|ex|pt|px)?")  # no length that could fill the page
# The Content-Security-Policy forbids the style attribute. These are the styles that carry meaning.
CLASSES = {
    "text-align: left": "left",
    "text-align: right": "right",
    "padding-left: 0": "tight-left",
    "padding-right: 0": "tight-right",
    "padding-left:1em": "apart",
    "border-top": "rule-top",
    "border-bottom": "rule-bottom",
    "border-left": "rule-left",
    "border-right": "rule-right",
}

converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True, max_expansions=100)


def mathml(latex: str, display: bool) -> str:
    """Empty if it cannot be typeset."""
    if len(latex) > LONGEST_FORMULA or DEFINITION.search(latex):
        return ""
    try:
        converted = converter.convert_with_local_state(as_meant(latex), displaystyle=display)
    except (LatexError, UnicodeError):
        return ""
    notation = Notation()
    notation.feed(converted)
    return "".join(notation.kept)


def as_meant(latex: str) -> str:
    """Models mean a percentage and no comment, and leave out the environment around lines."""
    latex = re.sub(r"(\\.)|%", lambda found: found[1] or r"\%", latex)
    latex = ROW_GAP.sub("", latex)
    if r"\tag" in latex and not re.search(r"\\begin\{(equation|align|gather)\*?\}", latex):
        return rf"\begin{{gather*}}{latex}\end{{gather*}}"
    if r"\\" in latex and not re.search(r"\\begin|\\substack", latex):
        return rf"\begin{{gathered}}{latex}\end{{gathered}}"
    return latex


class Notation(HTMLParser):
    """Leaves out links, ids and styles, whatever the converter makes."""

    def __init__(self) -> None:
        super().__init__()
        self.kept: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in ELEMENTS:
            return
        given = {name: value or "" for name, value in attrs}
        kept = {k: v for k, v in given.items() if k in ATTRIBUTES and VALUE.fullmatch(v)}
        if names := [name for style, name in CLASSES.items() if style in given.get("style", "")]:
            kept["class"] = " ".join(names)
        self.kept += [f"<{tag}", *(f' {name}="{value}"' for name, value in kept.items()), ">"]

    def handle_endtag(self, tag: str) -> None:
        if tag in ELEMENTS:
            self.kept.append(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        self.kept.append(escape(data))
