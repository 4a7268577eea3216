import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loomweb.rendering import growing
from loomweb.rendering.markdown import render


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.attributes = "", set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


HOSTILE = [
    *("<script>x</script>", "<img src=x onerror=y>", "![a](https://example.com/a.png)", "[", "]("),
    *("javascript:x", ")", "/sign-out", "https://example.com/", '"', "`", '```"><b>\n', "\n"),
    *("| a |\n|:-:|\n", "- [x] ", "<", ">", "&quot;", " "),
    *("$", "$$", "\\(", "\\)", "\\text{", "}", "\\color{red}", "\\eqref{a}", "<br>", "a.py:1", "|"),
]


@given(st.lists(st.sampled_from(HOSTILE), max_size=12).map("".join))
def test_markup_stays_text_and_loads_nothing(text):
    page = Page(render(text))
    assert not page.tags & {"script", "img", "b", "iframe"}
    for name, value in page.attributes:
        assert not name.startswith("on") and name not in ("src", "style")
        assert name != "href" or value.startswith("https://")


@pytest.mark.parametrize(
    "text",
    [
        "List<Order> and Map<K, V>",
        "a <!-- b --> c",
        "[label]: https://example.com",
        "x" * 100_000,
        "[" * 20_000,
        "pkg/__main__.py, __init__.py, pkg\\__main__.py, a.__len__() and __FILE__",
        "src/*.py and tests/**/*.py, a/_b/c_.py, 2*3*4, 2**10 and 3**4",
        "a<br>b",
    ],
    ids=["generics", "comment", "reference", "long line", "brackets", "names", "globs", "break"],
)
def test_every_character_is_kept(text):
    assert Page(render(text)).text.strip() == text


@pytest.mark.parametrize("marker", ["> ", "- ", "1. "])
def test_deep_nesting_loses_no_text(marker):
    text = Page(render(marker * 500 + "core\n\nafter")).text
    assert "core" in text and "after" in text


def test_a_fence_inside_a_fence_stays_code():
    assert Page(render("````md\n```py\nx\n```\n````")).text.strip() == "```py\nx\n```"


def test_tables_task_lists_and_code_are_rendered():
    html = render("| a |\n|--:|\n| 1 |\n\n- [x] done\n\n```python\nreturn 1\n```")
    assert '<td class="right">1</td>' in html and "disabled checked" in html
    assert '<span class="k">return</span>' in html


def cells_of(rows):
    html = render(f"| a | `b|c` |\n|---|---|\n{rows}")
    return [Page(cell.replace("<br>", "\n")).text for cell in re.findall("<td>(.*?)</td>", html)]


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `int | None` | x |", ["int | None", "x"]),
        ("| `a \\| b` | ``c|`d`` |", ["a | b", "c|`d"]),
        ("| $|x|$ | $5 |", ["|x|", "$5"]),
        ("|$5|$10|", ["$5", "$10"]),
        ("| one | two | three |", ["one", "two | three"]),
        ("one | two | three", ["one", "two | three"]),
        ("| a<br>b<BR />c | `<br>` <b> |", ["a\nb\nc", "<br> <b>"]),
    ],
)
def test_a_cell_loses_nothing(row, cells):
    assert cells_of(row) == cells


def test_a_table_in_a_fence_is_left_alone():
    table = "| a |\n|---|\n| `b|c` | d |\n"
    assert Page(render(f"```\n{table}```")).text == table + "\n"


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**提示：**先运行", "<strong>提示：</strong>先运行"),
        ("これは**「重要」**です", "これは<strong>「重要」</strong>です"),
        ("用**`a`**和~~（旧）~~的", "用<strong><code>a</code></strong>和<s>（旧）</s>的"),
        ("__two words__ and _one_", "<strong>two words</strong> and <em>one</em>"),
    ],
)
def test_emphasis_ends_where_it_is_meant_to(text, html):
    assert render(text) == f"<p>{html}</p>\n"


@pytest.mark.parametrize(
    ("before", "url", "after"),
    [
        ("见", "https://example.com/a?b=1", "，然后运行"),
        ("（", "https://example.com/wiki/中文", "）。好"),
        ("见", "https://example.com", "了解"),
        ("(", "https://example.com/Loom_(tool)", ")."),
        ("at ", "http://localhost:8000/pkg/__init__.py", ", then"),
    ],
)
def test_a_bare_link_ends_where_it_is_meant_to(before, url, after):
    page = Page(render(before + url + after))
    assert dict(page.attributes)["href"] == url and page.text.strip() == before + url + after


@pytest.mark.parametrize(
    ("text", "file", "line"),
    [
        ("`src/a.py`", "src/a.py", None),
        ("`my report.pdf`", "my report.pdf", None),
        ("`Makefile:3`", "Makefile", "3"),
        ("`a.py:12:5`", "a.py", "12"),
        ("see pkg/__main__.py:12-14.", "pkg/__main__.py", "12"),
        ("见src/a.py#L7，", "src/a.py", "7"),
        ("[`b.py`](my%20src/a.py#L12-L20)", "my src/a.py", "12"),
        ("![chart](out/chart.png)", "out/chart.png", None),
        ("`run()` e.g. 1.5 and/or [top](#top) `https://example.com/a.py`", None, None),
    ],
)
def test_what_may_be_a_file_is_marked_and_leads_nowhere_yet(text, file, line):
    found = dict(Page(render(text)).attributes)
    assert (found.get("data-file"), found.get("data-line"), found.get("href")) == (file, line, None)


def shown_while_growing(text, size):
    reply, closed, open_block = growing.GrowingReply(), "", ""
    for start in range(0, len(text), size):
        piece = text[start : start + size]
        if redraw := reply.add(piece):
            closed, open_block = (
                closed + Page(redraw.closed).text,
                Page(redraw.open).text.rstrip("\n") + redraw.rest,
            )
        else:
            open_block += piece
    return closed + open_block


@pytest.mark.parametrize("size", [1, 3, 7, 1000])
def test_a_growing_reply_shows_the_words_of_the_finished_one(size):
    text = "# Title\n\nSome **bold** words.\n\n"
    text += "- one\n- two\n\n```py\na = 1\n\nb = 2\n```\nThe `end` here\n"
    text += (
        "\nSo $a_1$ is\n$$\nx\n- y\n+ z\n$$\n- and \\(b\\)\n- $c$d\n\n```math\nq^2\n```\n\\[e^2\\]"
    )
    assert "".join(shown_while_growing(text, size).split()) == "".join(
        Page(render(text)).text.split()
    )


@pytest.mark.parametrize(
    "text",
    [
        "Some *words* here. " * 2000,
        "- an *item*\n" * 3000,
        "```py\n" + "x = (1)\n" * 5000,
        "| a | b |\n" * 4000,
    ],
    ids=["prose", "list", "fence", "table"],
)
def test_a_long_block_is_not_rendered_again_and_again(monkeypatch, text):
    rendered = []
    monkeypatch.setattr(growing, "render", lambda source, **_: rendered.append(len(source)) or "")
    shown_while_growing(text, 20)
    assert sum(rendered) < 5 * len(text)
