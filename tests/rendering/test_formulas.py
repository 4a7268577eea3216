import subprocess
import sys

import pytest

from loomweb.rendering.markdown import MOST_MATHML, render
from loomweb.rendering.mathml import ELEMENTS
from tests.rendering.test_markdown import Page
from tests.support.server import REPOSITORY


@pytest.mark.parametrize(
    ("text", "shown", "is_display"),
    [
        ("So $a*b + c*d$.", "So a∗b+c∗d.", False),
        (r"**\(x_1\)** or", "x1 or", False),
        ("the $n$th", "the nth", False),
        ("其中$2x$是", "其中2x是", False),
        ("$ x^2 $", "x2", False),
        ("$5 for $x$", "$5 for x", False),
        ("$5% + x$", "5%+x", False),
        (r"$a \bullet b \pmod n$", None, False),
        ("So $$x$$", "So x", True),
        (r"\[x^2\]", "x2", True),
        ("So\n$$\na\n=\nb\n+ c\n$$.", "So\na=b+c.", True),
        ("1. So\n   \\[\n   a\n   - b\n   \\]", "Soa−b", True),
        ("> $$\n> a\n> $$", "a", True),
        ("```math\nx\n```", "x", True),
        (r"$$x \tag{7}$$", "x(7)", True),
        (r"\[a \\[2pt] b\]", "ab", True),
    ],
)
def test_a_formula_is_typeset(text, shown, is_display):
    page = Page(render(text))
    assert "math" in page.tags and (("display", "block") in page.attributes) == is_display
    assert shown is None or page.text.split() == shown.split()


@pytest.mark.parametrize(
    "text",
    [
        *("from $5 to $10", "$5-$10, $5/$6", "$5 or 10$", "US$5 and AU$ 6", "$5 (US$)"),
        *("$HOME and $PATH", "$HOME/$USER:$PATH", "${A}${B}", "$(a)/$(b)", "$(a)$(b)"),
        *('"$1" "$@"', "$?,$!", "$$ is the PID, and $$ again", "$, $$ or $$$", "$5，或10$"),
        "$ cd a_b $ ls",
        # These fail.
        *(r"$\frac{a_1}{*b*$", r"\(\unknown \{x\}\)", "$$\n\\left( a \\\\\n- b\n$$"),
        r"$\href{javascript:alert(1)}{x}$",
        r"$\def\a#1{\a{#1#1}}\a x$",
        r"$\newcommand{\a}[1]{\a{#1#1}}\a x$",
    ],
)
def test_what_is_no_formula_stays_as_typed(text):
    page = Page(render(text))
    assert "math" not in page.tags and page.text.strip() == text


def test_escaped_brackets_and_code_are_no_formula():
    text = Page(render(r"\[1\] file\(s\) \$x\$ `$x$` $5 `a$`")).text
    assert text.strip() == "[1] file(s) $x$ $x$ $5 a$"


def test_a_formula_holds_only_notation():
    latex = r"\text{<script>}\color{red}\eqref{a}\hspace{9999em}x\label{message}"
    page = Page(render(rf"$$\begin{{align}}{latex}\end{{align}}$$"))
    assert "<script>" in page.text and page.tags - {"p", "span"} < ELEMENTS
    assert not {name for name, _ in page.attributes} & {"style", "id", "href", "width"}


def test_brackets_that_are_left_open_do_not_stall_the_converter():
    """In a process of its own, since nothing can interrupt the converter."""
    code = "from loomweb.rendering.mathml import mathml; assert mathml('f([' * 1000, True)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60, cwd=REPOSITORY)


def test_formulas_are_bounded():
    assert "<math" not in render("```math\n" + "x" * 4001 + "\n```")
    assert "<math" not in render("```math\n" + "{" * 3990 + "\n```")
    primes = "$x" + "'" * 1000 + "$\n\n"
    html = render(primes * 100)
    assert len(html) < 3 * MOST_MATHML and Page(html).text.endswith(primes[:-1])
