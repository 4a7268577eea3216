import re

from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File
from loomweb.rendering import highlight
from loomweb.rendering.diff import diff_html
from loomweb.rendering.source import source_html


def test_a_script_is_highlighted_with_hidden_characters_in_place():
    html = source_html("run", '#!/usr/bin/env python\nprint("a\u202e<b>")\n')
    assert html.count('class="line"') == 2 and '<span class="nb">print</span>' in html
    assert '<mark class="concealed">U+202E</mark>' in html and "<b>" not in html


def test_a_comment_in_markdown_is_marked_on_each_of_its_lines():
    assert source_html("SKILL.md", "a <!-- one\ntwo --> b").count('<span class="concealed">') == 2


def test_a_diff_marks_changed_words_and_numbers_lines():
    html = diff_html(
        file_diff(File("f", b"keep\nrun the tests\n"), File("f", b"keep\nskip the tests\n"))
    )
    assert '<span class="word">run</span>' in html and '<span class="word">skip</span>' in html
    assert 'class="line added" data-line="2"' in html


def test_a_line_that_looks_like_a_header_is_shown_as_a_change():
    html = diff_html(file_diff(File("f", b"-- a/x\n"), File("f", b"++ b/<i>\n")))
    assert html.count("diff-file") == 1 and "&lt;" in html and "<i>" not in html


def test_one_changed_word_is_marked_in_a_long_line():
    old, new = (File("f", f"{'word ' * 500}{w}{' word' * 500}".encode()) for w in ("run", "skip"))
    assert re.findall('"word">(.*?)<', diff_html(file_diff(old, new))) == ["run", "skip"]


def test_code_that_uses_up_its_time_is_shown_plain_and_whole(monkeypatch):
    monkeypatch.setattr(highlight, "SECONDS_A_CHARACTER", -1)
    code = "x /* y\n" * 100
    assert highlight.spans(code, highlight.lexer_named("go")) == [("", code)]
