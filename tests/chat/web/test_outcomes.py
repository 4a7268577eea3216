"""The word on a tool call's card. The texts are spelt out, since stored chats hold them."""

import pytest

from loomweb.chat.web.presenting import shown


@pytest.mark.parametrize(
    ("text", "failed", "outcome"),
    [
        ("exit status 130 (stopped before it finished)\nso far", True, "stopped"),
        ("exit status 124 (timed out after 2 s)", True, "timed out"),
        ("error: not run, because the turn ended first", True, "not run"),
        (
            "error: outcome unknown. The server stopped while this ran; check before repeating it.",
            True,
            "interrupted",
        ),
        ("exit status 130\n (stopped before it finished)", True, "failed"),
        ("error: not run, because the turn ended first", False, "done"),
    ],
)
def test_a_result_says_what_happened(text, failed, outcome):
    assert shown({"type": "tool_result", "text": text, "failed": failed})["outcome"] == outcome


def test_a_notice_sets_backticks_as_code_and_keeps_markup_as_text():
    notice = {"type": "notice", "kind": "warning", "text": "Run `a <b>`."}
    assert "Run <code>a &lt;b&gt;</code>." in shown(notice)["html"]
