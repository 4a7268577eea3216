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
    ],
    ids=["generics", "comment", "reference", "long line", "brackets"],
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
