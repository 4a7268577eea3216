import pytest

from loomweb.chat.models import Chat
from loomweb.chat.turns import states

MOVES = {
    "begin": lambda chat: states.begin(chat, "runner"),
    "ask": lambda chat: states.ask(chat, "call"),
    "answer": states.answer,
    "take_answer": states.take_answer,
    "end": states.end,
}
WAY_TO = {
    "idle": [],
    "running": ["begin"],
    "asking": ["begin", "ask"],
    "answered": ["begin", "ask", "answer"],
}
ALLOWED = {
    ("idle", "begin"): "running",
    ("running", "ask"): "asking",
    ("asking", "answer"): "answered",
    ("answered", "take_answer"): "running",
    **{(phase, "end"): "idle" for phase in ("running", "asking", "answered")},
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("phase", WAY_TO)
def test_only_the_listed_moves_are_possible(phase, move):
    chat = Chat()
    for earlier in WAY_TO[phase]:
        MOVES[earlier](chat)
    if (phase, move) in ALLOWED:
        MOVES[move](chat)
    else:
        with pytest.raises(states.WrongMove):
            MOVES[move](chat)
    assert states.phase_of(chat).value == ALLOWED.get((phase, move), phase)
