import random

import pytest

from loomweb.sandbox.terminal import COLUMNS, ROWS, Change, Tail, Terminal
from tests.support.model_server import calling
from tests.support.server import of_type, text_of

CASES = {
    "a bar": ("a\n 1%\r 50%\r100%\nb", "a\n100%\nb"),
    "a shorter redraw": ("waiting\rok", "okiting"),
    "an erased line": ("waiting\r\x1b[Kok\nwaiting\x1b[2K\x1b[1Gok", "ok\nok"),
    "erased to the cursor": ("abcdef\x1b[3D\x1b[1K", "    ef"),
    "CRLF": ("a\r\nb\r\r\nc\r", "a\nb\nc"),
    "a spinner": ("go |\b/\b-\bdone", "go done"),
    "two bars": ("a 1\nb 1\n\x1b[2Aa 2\nb 2\n\x1b[2Fa 3\n\nend", "a 3\nb 2\nend"),
    "erased below": ("top\na\nb\n\x1b[2A\x1b[Jc", "top\nc"),
    "a cleared screen": ("a\nb\x1b[2J\x1b[3J\x1b[Hc", "c"),
    "a saved cursor": ("n \x1b71\x1b82 \x1b[s3\x1b[u4", "n 2 4"),
    "colours": ("\x1b[1;38:2::1:2:3mé\x1b(B\x1b[m\x1b[?25l\x1b[2 q\x1b=\a!", "é!"),
    "a link": ("\x1b]8;;http://a.example\x1b\\a\x1b]8;;\x1b\\ \x1b]0;title\ab", "a b"),
    "an image": ("a\x1bP" + "q" * 9000 + "\x1b\\b", "ab"),
    "a code that never ends": ("a\x1b]0;title\nb\x1b[3", "a\nb"),
    "moves past the edge": ("a\x1b[999A\x1b[999Db", "b"),
    "a long line": ("x" * 5000 + "\ny\tz", "x" * 5000 + "\ny\tz"),
    "many lines": ("n\n" * 500 + "a\n\x1b[Ab", "n\n" * 500 + "b"),
}


def left_by(data, size):
    terminal = Terminal(30_000)
    for start in range(0, len(data), size):
        terminal.feed(data[start : start + size])
    return terminal.finish()


@pytest.mark.parametrize(("written", "left"), CASES.values(), ids=CASES)
def test_output_is_what_a_terminal_would_leave_wherever_it_is_split(written, left):
    assert {left_by(written.encode(), size) for size in (1, 2, 3, 7, 100_000)} == {left}


def test_random_codes_leave_no_garbage_and_do_not_depend_on_the_split():
    chance = random.Random(6)
    pieces = [*"ab\n\n\r\b\a\x1b[];129ABCDGHJKmsuc78é\\", "\x1b[", "\x1b[", "\x1b]", "\n" * 40]
    for _ in range(500):
        data = "".join(chance.choices(pieces, k=60)).encode()
        whole = left_by(data, len(data))
        assert left_by(data, chance.randint(1, 9)) == whole, data
        assert not set(whole) & set("\x1b\r\b\a")


@pytest.mark.parametrize("flood", [b"y\n", b"x", b"\x1b[9999Cx", b"\x1b[99B\n", b"\x1b]aaaaaaaa"])
def test_a_flood_takes_no_more_memory(flood):
    terminal = Terminal(1000)
    for _ in range(50):
        terminal.feed(flood * 400)
    assert len(terminal.rows) <= ROWS and max(map(len, terminal.rows)) <= COLUMNS
    assert len(terminal.settled.text) <= 1000 and len(terminal.unfinished) <= 66
    assert len(terminal.finish()) < 1100


def test_a_change_starts_at_the_first_line_that_differs():
    assert Tail(0, "a\nbc").since(Tail(0, "a\nb")) == Change("c")
    assert Tail(2, "b 2\nc").since(Tail(0, "a\nb 1")) == Change("b 2\nc", replaces="b 1")
    assert Tail(10, "z").since(Tail(0, "abc")) == Change("z", missed=7)


def test_a_bar_costs_a_client_little_and_the_model_one_line(open_chat, model):
    bar = r"for n in $(seq 9000); do printf '\r\033[32mgot %s\033[0m' $n; done; sleep 0.3"
    model.script(calling("bash", command=bar))
    frames = open_chat().turn(answer="once")
    live = "".join(frame["text"] for frame in of_type(frames, "output_delta"))
    assert text_of(frames, "tool_result") == "exit status 0\ngot 9000"
    assert live.split("\r")[-1] == "got 9000" and live.count("got") < 900


def test_python_prints_live_and_a_stop_keeps_it(open_chat, model):
    chat = open_chat({"slow.py": "import time\nprint('begun')\ntime.sleep(600)\n"})
    model.script(calling("bash", command="python3 slow.py"))
    chat.send("send", text="go")
    chat.read_to("output_delta", answer="once")
    chat.send("stop")
    assert text_of(chat.read_to("turn_end"), "tool_result").endswith("finished)\nbegun")
