"""Markdown from a model or a repository. Its markup stays text, and it causes no request."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.tasklists import tasklists_plugin

from loomweb.rendering import cells, emphasis, formulas
from loomweb.rendering.highlight import highlighted
from loomweb.rendering.links import ANCHOR, as_a_file, with_links
from loomweb.rendering.mathml import mathml

DEEPEST = 20
# The inline parser takes more than linear time, so a longer run is parsed piece by piece.
LONGEST_INLINE = 4000
LINKABLE = re.compile(r"https?://|mailto:", re.I)
MOST_MATHML = 400_000  # characters, after which a text's formulas stay as typed
SHORT_FORMULA = 30  # characters; a longer one may need to scroll

Tokens = Sequence[Token]
Env = dict[str, Any]


def render(text: str, highlight: bool = True) -> str:
    html: str = parser.render(text, {"highlight": highlight, "room": MOST_MATHML})
    return html


def too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Past its nesting limit the parser would drop the text; keep it as it is."""
    if state.level < DEEPEST:
        return False
    token = state.push("code_block", "code", 0)
    token.content = state.getLines(start, start + 1, state.blkIndent, True)
    state.line = start + 1
    return True


def split_long_runs(state: StateCore) -> None:
    tokens = []
    for token in state.tokens:
        if token.type == "inline" and len(token.content) > LONGEST_INLINE:
            tokens += [token.copy(content=piece, children=[]) for piece in pieces(token.content)]
        else:
            tokens.append(token)
    state.tokens = tokens


def pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + LONGEST_INLINE
        if end < len(text):
            middle = start + LONGEST_INLINE // 2
            end = (text.rfind("\n", middle, end) + 1) or (text.rfind(" ", middle, end) + 1) or end
        yield text[start:end]
        start = end


def code(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    token = tokens[index]
    language = next(iter(token.info.split()), "")
    # A fence that is still growing is not highlighted, and holds half a formula.
    if language == "math" and env["highlight"] and (html := typeset(token.content, True, env)):
        return f"<p>{html}</p>\n"
    body = "".join(highlighted(token.content, language if env["highlight"] else ""))
    return (
        f'<div class="code" data-language="{escape(language[:30])}">'
        f'<pre class="highlight" tabindex="0"><code>{body}</code></pre></div>\n'
    )


def typeset(latex: str, display: bool, env: Env) -> str:
    html = mathml(latex, display) if env["room"] > 0 else ""
    env["room"] -= len(html)
    if html and (display or len(latex) > SHORT_FORMULA):
        return f'<span class="formula" tabindex="0">{html}</span>'
    return html


def formula(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    token = tokens[index]
    return typeset(token.content, token.block, env) or escape(token.markup).replace("\n", "<br>\n")


def code_span(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    html = f"<code>{escape(tokens[index].content)}</code>"
    file = "" if env.get("in_link") else as_a_file(tokens[index].content)
    return f"<a{file}>{html}</a>" if file else html


def link_open(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    env["in_link"] = True
    target = str(tokens[index].attrs["href"])
    if LINKABLE.match(target):
        return ANCHOR.format(escape(target))
    # A relative link would lead into Loomweb itself.
    return f'<a title="{escape(target)}"{as_a_file(unquote(target))}>'


def link_close(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    env["in_link"] = False
    return "</a>"


def image(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    target = str(tokens[index].attrs["src"])
    label = escape(f"image: {tokens[index].content or target}")
    if env.get("in_link"):
        return f"[{label}]"
    if not LINKABLE.match(target):
        return f"<a{as_a_file(unquote(target))}>[{label}]</a>"
    return f"{ANCHOR.format(escape(target))}[{label}]</a>"


def text(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    content = tokens[index].content
    return escape(content) if env.get("in_link") else with_links(content)


def table_edge(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    env["in_table"] = tokens[index].nesting > 0
    return '<div class="scroll" tabindex="0"><table>' if env["in_table"] else "</table></div>\n"


def break_tag(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    return "<br>" if env.get("in_table") else escape(tokens[index].content)


def cell(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    # The Content-Security-Policy forbids the style attribute that aligns a column.
    side = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{side}">' if side else f"<{tokens[index].tag}>"


def task_box(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    """With raw HTML off, only the task list plugin makes such tokens."""
    state = (
        'checked aria-label="Done"' if "checked" in tokens[index].content else 'aria-label="To do"'
    )
    return f'<input type="checkbox" disabled {state}>'


# A reference definition would vanish from the page, and can be used to multiply a long URL.
parser = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "maxNesting": DEEPEST + 4})
    .enable(["table", "strikethrough"])
    .disable("reference")
    .use(tasklists_plugin)
)
parser.block.ruler.before("table", "too_deep", too_deep)
parser.block.ruler.before(
    "table", "formula", formulas.on_lines_of_its_own, {"alt": ["paragraph", "blockquote"]}
)
parser.inline.ruler.before("escape", "formula", formulas.in_a_line)
parser.inline.ruler.before("escape", "part_of_a_name", emphasis.part_of_a_name)
parser.inline.ruler.before("strikethrough", "beside_wide_text", emphasis.beside_wide_text)
parser.inline.ruler.before("autolink", "break_tag", cells.break_tag)
parser.core.ruler.before("block", "mask_bars", cells.mask_bars)
parser.core.ruler.after("block", "unmask_bars", cells.unmask_bars)
parser.core.ruler.before("inline", "split_long_runs", split_long_runs)
RULES: dict[str, Any] = {
    "fence": code,
    "code_block": code,
    "link_open": link_open,
    "link_close": link_close,
    "image": image,
    "text": text,
    "th_open": cell,
    "td_open": cell,
    "html_inline": task_box,
    "table_open": table_edge,
    "table_close": table_edge,
    "break_tag": break_tag,
    "formula": formula,
    "code_inline": code_span,
}
for name, rule in RULES.items():
    parser.add_render_rule(name, rule)
