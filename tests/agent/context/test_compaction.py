import pytest

from tests.support.files import skill_files
from tests.support.model_server import Reply, calling, ollama_description
from tests.support.server import of_type, text_of

OVERFLOW = Reply("the input length exceeds the context length", status=400)


def test_compact_replaces_the_history_and_keeps_loaded_skills(open_chat, model):
    chat = open_chat(skill_files("tansy", "walnut"))
    chat.turn("/skill:tansy")
    chat.turn("remember samphire")
    model.script(Reply("borage"))
    chat.turn("/compact")
    assert "samphire" in model.latest.last
    chat.turn()
    sent = model.latest.everything
    assert (
        "borage" in sent
        and "walnut" in sent
        and "samphire" not in sent
        and "borage" not in model.latest.system
    )


def test_a_summary_made_since_a_skill_loaded_leaves_with_it_in_forks_too(server, open_chat, model):
    chat = open_chat(skill_files("tansy", "walnut"))
    chat.turn("remember samphire")
    chat.turn("/skill:tansy")
    model.script(Reply("borage"))
    chat.turn("/compact")
    fork = server.owner.join(
        server.owner.api("POST", f"/chats/{chat.id}/fork", text="")["id"],
        after=len(server.owner.events(chat.id)),
    )
    [item] = server.owner.api("GET", f"/projects/{chat.project}/review")["items"]
    server.owner.api("POST", f"/projects/{chat.project}/withdraw", digest=item["digest"])
    for each in (chat, fork):
        each.turn()
        sent = model.latest.everything
        assert "samphire" in sent and "borage" not in sent and "walnut" not in sent


def test_an_overflow_compacts_and_tries_once_more(open_chat, model):
    chat = open_chat()
    chat.turn("remember samphire")
    model.script(OVERFLOW, Reply("borage"), Reply("fits"))
    assert text_of(chat.turn("next"), "assistant_message") == "fits"
    assert model.latest.last == "next" and "samphire" not in model.latest.everything
    model.script(OVERFLOW, Reply("borage"), OVERFLOW)
    frames = chat.turn()
    assert frames[-1]["reason"] == "error" and "/clear" in text_of(frames, "notice")


@pytest.fixture
def cramped(open_chat, model):
    model.pages["/api/show"] = ollama_description(context=4000)
    chat = open_chat({"big": "filler words\n" * 250})
    chat.turn("/model ollama:cramped")
    return chat


def test_a_long_turn_is_compacted_with_its_request_kept_and_no_call_split(cramped, model):
    model.fallback = Reply("borage")
    model.script(
        *[calling("read_file", path="big")] * 3,
        Reply("summary"),
        *[calling("read_file", path="big")] * 1,
    )
    assert of_type(cramped.turn("find samphire"), "summary")
    for request in model.requests:
        messages = request.body["messages"]
        assert len(request.everything) / 4 < 4000 and "find samphire" in request.everything
        assert sum(len(m.get("tool_calls", [])) for m in messages) == sum(
            m["role"] == "tool" for m in messages
        )


def test_the_chat_goes_on_if_summarising_fails(cramped, model):
    cramped.turn("word " * 1200)
    model.script(Reply("no", status=400))
    frames = cramped.turn("word " * 1200)
    assert "Summarising failed" in text_of(frames, "notice") and frames[-1]["reason"] == "done"


def test_context_shows_exactly_what_is_sent(open_chat, model):
    chat = open_chat({"AGENTS.md": "quince"} | skill_files("tansy", "walnut"))
    usage = of_type(chat.turn("/skill:tansy"), "usage")[0]
    shown = text_of(chat.turn("/context"), "notice")
    chat.turn()
    for part in model.latest.system.split("\n\n"):
        assert part in shown
    assert all(message["content"] in shown for message in model.latest.body["messages"][1:-1])
    assert all(tool["function"]["description"] in shown for tool in model.latest.body["tools"])
    assert 0 < usage["tokens"] < usage["context"] == 32768


def test_compact_waits_out_a_rate_limit_and_leaves_out_what_was_withdrawn_meanwhile(
    server, open_chat, model
):
    chat = open_chat(skill_files("tansy", "walnut"))
    chat.turn("/skill:tansy")
    model.script(Reply("slow down", status=429, headers={"Retry-After": "3"}))
    chat.send("send", text="/compact")
    assert "Trying again" in text_of(chat.read_to("notice"), "notice")
    server.owner.decide(chat.project, "never")
    assert of_type(chat.read_to("turn_end"), "summary") and "walnut" not in model.latest.everything
