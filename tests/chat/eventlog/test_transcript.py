import pytest
from markdown_it import MarkdownIt

from loomweb.agent.events import AssistantMessage, UserMessage
from loomweb.chat.eventlog.transcript import as_markdown
from loomweb.chat.logged import Logged


@pytest.mark.parametrize(
    "text",
    ["```py\nx = 1", "~~~~\n~~~\n", "- a\n  ```\n  b", "<!-- note", "<pre>\nx", "```\nx\n```"],
)
def test_what_a_message_leaves_open_does_not_swallow_the_next(text):
    events = [UserMessage(text=text), AssistantMessage(text=text), UserMessage(text="Go on")]
    exported = as_markdown("T", [Logged(1, e.type, e.model_dump_json()) for e in events])
    html = MarkdownIt().render(exported)
    assert html.count("<h2>") == 3 and html.endswith("<p>Go on</p>\n") and text.strip() in exported
