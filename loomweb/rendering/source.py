"""A file as a reviewer reads it: numbered, coloured, and with nothing hidden."""

import hashlib
from collections.abc import Iterable, Iterator
from html import escape

from django.utils.safestring import SafeString

from loomweb.base.text import lines_of
from loomweb.instructions.hidden import comments, hidden_characters, spelt_out
from loomweb.rendering.highlight import lexer_for_file, span, spans


def anchor(path: str) -> str:
    return "f" + hashlib.sha256(path.encode()).hexdigest()[:10]


def source_html(path: str, text: str, first: int = 1) -> SafeString:
    is_markdown = path.lower().endswith((".md", ".mdx", ".markdown"))
    styled = with_comments(text) if is_markdown else spans(text, lexer_for_file(path, text))
    prefix = anchor(path)
    rows = (
        f'<div class="line" id="{prefix}-{number}" data-line="{number}">{line}</div>'
        for number, line in enumerate(lines_of("".join(revealed(text, styled))), first)
    )
    return SafeString(f'<div class="lines highlight">{"".join(rows)}</div>')


def with_comments(text: str) -> list[tuple[str, str]]:
    styled, position = [], 0
    for start, end in comments(text):
        styled += [("", text[position:start]), ("concealed", text[start:end])]
        position = end
    return [*styled, ("", text[position:])]


def revealed(text: str, styled: Iterable[tuple[str, str]]) -> Iterator[str]:
    """HTML for spans that add up to `text`. No element crosses a line end."""
    hidden = hidden_characters(text)
    run, position = next(hidden, None), 0
    for name, piece in styled:
        end = position + len(piece)
        while position < end:
            if run and run.start <= position:
                stop = min(run.end, end)
                yield f'<mark class="concealed">{escape(spelt_out(text[position:stop]))}</mark>'
                run = run if stop < run.end else next(hidden, None)
            else:
                stop = min(run.start, end) if run else end
                yield "\n".join(span(name, line) for line in text[position:stop].split("\n"))
            position = stop


def plain_html(text: str) -> SafeString:
    """For a name, a description or a command."""
    return SafeString("".join(revealed(text, [("", text)])))
