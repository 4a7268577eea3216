from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loomweb.providers.protocol import Call, Message, Reasoning, Text
from loomweb.providers.shaping import alternating
from loomweb.providers.think_tags import ThinkTags

CALL = Call("1", "look", {})


@given(st.lists(st.sampled_from(["unanswered", "answered", "stopped after a call"]), max_size=6))
def test_roles_alternate_and_no_word_is_lost_whatever_became_of_each_turn(turns):
    messages = []
    for number, outcome in enumerate([*turns, "unanswered"]):
        messages.append(Message("user", f"<{number}>"))
        if outcome == "answered":
            messages.append(Message("assistant", "done"))
        elif outcome != "unanswered":
            messages += [Message("assistant", "", (CALL,)), Message("tool", "", answers=CALL)]
    shaped = alternating(messages)
    roles = [message.role for message in shaped if not (message.calls or message.answers)]
    assert all(one != other for one, other in pairwise(roles)) and shaped[-1] == messages[-1]
    asked = " ".join(message.text for message in shaped if message.role == "user")
    assert asked.split() == [f"<{number}>" for number in range(len(turns) + 1)]


@pytest.mark.parametrize(
    ("written", "reasoning", "text"),
    [
        ("\n<think>a < b</think>\n\nYes </think>", "a < b", "Yes </think>"),
        ("<think></think>Yes", "", "Yes"),
        ("<think>never ends </th", "never ends </th", ""),
        ("Write <think>so</think>", "", "Write <think>so</think>"),
        (" <thin", "", " <thin"),
        ("<table>", "", "<table>"),
    ],
)
@pytest.mark.parametrize("size", [1, 3, 100])
def test_leading_think_tags_are_reasoning_however_they_are_cut(written, reasoning, text, size):
    tags = ThinkTags()
    pieces = [Text(written[start : start + size]) for start in range(0, len(written), size)]
    parts = [*(part for piece in pieces for part in tags.sorted(piece)), *tags.rest()]
    joined = ["".join(p.text for p in parts if type(p) is kind) for kind in (Reasoning, Text)]
    assert joined == [reasoning, text]
