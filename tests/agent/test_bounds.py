"""What a model or a file can make of one turn has an end."""

import pytest

from loomweb.agent.progress import logged_calls
from loomweb.instructions.abridging import abridged
from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File
from loomweb.providers.protocol import Call
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of


def diff_of(old, new):
    return file_diff(File("a", old.encode()), File("a", new.encode()))


def test_a_long_line_keeps_what_is_around_its_change():
    side = "0123456789" * 100_000
    short = abridged(diff_of(f"{side}\n{side}ONE{side}\n", f"{side}\n{side}FOUR{side}\n"))
    assert len(short) < 3000 and "789ONE012" in short and "789FOUR012" in short
    assert short.count("999,600 characters are left out") == 5


def test_many_lines_are_cut_and_counted_once():
    short = abridged(diff_of("", "x\n" * 10_000))
    assert short.count("\n+x") == 4996 and short.endswith("5,004 more lines are left out\n")
    assert abridged(short) == short
    assert abridged(small := diff_of("a" * 9000, "b" * 9000)) == small


@pytest.mark.parametrize("padding", ["", "." * 100], ids=["lines", "characters"])
def test_a_large_replacement_shows_some_of_each_side(padding):
    whole = diff_of(*("".join(f"{w} {n}{padding}\n" for n in range(9000)) for w in ("old", "new")))
    short = abridged(whole)
    assert short.count("\n-old") > 800 and short.count("\n+new") > 800
    assert "\n\\ More removed lines are left out here\n+new 0" in short
    left = whole.count("\n") - short.count("\n") + short.count("\n\\ ")
    assert short.endswith(f" {left:,} more lines are left out\n") and abridged(short) == short
    assert "+++ b/a" not in abridged(diff_of("x\n" * 9000, "") + whole)[100:]


@pytest.mark.parametrize("times", [100_000, 1_000_000], ids=["long", "huge"])
def test_an_edit_that_is_shown_in_part_says_so_and_is_made_whole(open_chat, model, root, times):
    chat = open_chat({"a.json": "ONE" + (rest := "1234," * times)})
    model.script(calling("edit_file", path="a.json", old_string="ONE", new_string="TWO"))
    frames = chat.turn(answer="once")
    [request], [changes] = of_type(frames, "permission_request"), of_type(frames, "changes")
    assert "too long to show whole" in request["cautions"][0]
    assert "+TWO" in request["diff"] and request["diff"] == changes["files"][0]["diff"]
    assert (root / "a.json").read_text() == "TWO" + rest


def test_the_same_failing_call_ends_its_own_reply(open_chat, model):
    model.script(Reply("", [("read_file", {"path": "absent"})] * 1500))
    frames = open_chat().turn()
    assert text_of(frames, "tool_result").count("no such file") == 3
    assert len(of_type(frames, "tool_call")) == 101 and frames[-1]["reason"] == "limit"


def test_calls_past_a_limit_are_never_run():
    calls = logged_calls(
        [Call("", "bash", {"command": "x" * 1_000_000}), *[Call("", "ls", {})] * 102], []
    )
    assert "1,000,000 characters" in calls[0].malformed and not calls[0].arguments
    assert len(calls) == 101 and "3 were not run" in calls[-1].malformed


@pytest.mark.parametrize("protocol", ["ollama", "openai", "responses", "anthropic"])
def test_a_reply_that_goes_on_and_on_is_ended(server, open_chat, model, protocol):
    chat, words = open_chat(), ("x" * 9999 + " ") * 101
    server.owner.api("PATCH", f"/chats/{chat.id}", model=f"{protocol}:scripted")
    model.script(calling("write_file", path="a", content=words), Reply(words))
    for kept in (0, 1_000_000):
        frames = chat.turn()
        assert frames[-1]["reason"] == "limit" and "passed 1,000,000" in text_of(frames, "notice")
        assert kept - 10_000 <= len(text_of(frames, "assistant_message")) <= kept
