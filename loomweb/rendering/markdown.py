"""Markdown from a model or a repository. Its markup stays text, and it causes no request."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.tasklists import tasklists_plugin

from loomweb.rendering.highlight import highlighted

DEEPEST = 20
# The inline parser takes more than linear time, so a longer run is parsed piece by piece.
LONGEST_INLINE = 4000
LINKABLE = re.compile(r"https?://|mailto:", re.I)
BARE_URL = re.compile(r"""(\bhttps?://[^\s<>"']{0,2000}[\w/=])""")
ANCHOR = '<a href="{}" target="_blank" rel="noopener noreferrer">'

Tokens = Sequence[Token]
Env = dict[str, Any]


def render(text: str, highlight: bool = True) -> str:
    html: str = parser.render(text, {"highlight": highlight})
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
    body = "".join(highlighted(token.content, language if env["highlight"] else ""))
    return (
        f'<div class="code" data-language="{escape(language[:30])}">'
        f'<pre class="highlight" tabindex="0"><code>{body}</code></pre></div>\n'
    )


def link_open(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    env["in_link"] = True
    target = str(tokens[index].attrs["href"])
    # A relative link would lead into Loomweb itself.
    return (
        ANCHOR.format(escape(target)) if LINKABLE.match(target) else f'<a title="{escape(target)}">'
    )


def link_close(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    env["in_link"] = False
    return "</a>"


def image(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    target = str(tokens[index].attrs["src"])
    label = escape(f"image: {tokens[index].content or target}")
    if env.get("in_link") or not LINKABLE.match(target):
        return f"[{label}]"
    return f"{ANCHOR.format(escape(target))}[{label}]</a>"


def text(renderer: object, tokens: Tokens, index: int, options: object, env: Env) -> str:
    content = tokens[index].content
    if "://" not in content or env.get("in_link"):
        return escape(content)
    parts = list(map(escape, BARE_URL.split(content)))
    parts[1::2] = [f"{ANCHOR.format(url)}{url}</a>" for url in parts[1::2]]
    return "".join(parts)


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
    "table_open": lambda *_: '<div class="scroll" tabindex="0"><table>',
    "table_close": lambda *_: "</table></div>\n",
}
for name, rule in RULES.items():
    parser.add_render_rule(name, rule)
