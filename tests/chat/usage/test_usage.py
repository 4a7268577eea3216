import json
import threading
import zipfile

from tests.support.files import lay_out
from tests.support.model_server import Reply
from tests.support.server import of_type, text_of
from tests.support.usage import PRICED, billed, exported, person


def test_each_request_is_counted_once_and_outlives_its_chat(
    server, model, chat_of, treasurer, tmp_path
):
    ada = person(server, "+ada")
    chat = chat_of(ada, f"openai:{PRICED}")
    model.script(billed(1000, 100, cached=400), billed(2000, 200))
    chat.turn()
    assert "Compacted" in text_of(chat.turn("/compact"), "notice")
    counts = {"input": 3000, "output": 300, "cached": 400, "requests": 2, "estimated": 0}
    assert ada.api("GET", "/usage") == [{"user": "+ada", "cost": 0.01, "unpriced": 0, **counts}]
    assert ada.api("GET", f"/chats/{chat.id}")["cost_in_words"] == "$0.01"

    chat.turn("/model ollama:scripted")
    chat.turn()
    assert ada.api("GET", f"/chats/{chat.id}")["cost_in_words"] == "at least $0.01"
    [total] = ada.api("GET", "/usage")
    assert (total["cost"], total["requests"], total["unpriced"]) == (0.01, 3, 1)

    owners = server.owner.api("GET", "/usage")
    assert total in owners
    assert ada.api("POST", f"/chats/{chat.id}/fork", through=None)["cost"] is None
    server.run("importchat", server.home / "sessions" / f"{chat.id}.jsonl")
    ada.api("DELETE", f"/chats/{chat.id}")
    server.owner.api("DELETE", f"/projects/{chat.project}")
    assert server.owner.api("GET", "/usage") == owners

    rows = exported(ada)
    assert [(r["user"], r["project"], r["model"], r["key"], r["cost_usd"]) for r in rows] == [
        ("'+ada", str(chat.root), "ollama:scripted", "none", ""),
        ("'+ada", str(chat.root), f"openai:{PRICED}", "server", "0.01"),
    ]
    assert exported(treasurer, "?user=%2Bada") == rows
    assert exported(ada, "?month=2020-01") == []
    for route in ("/usage", "/usage/export.csv"):
        assert ada.pages.get(f"{route}?user=owner").status_code == 403
        assert ada.pages.get(f"{route}?month=2026-13").status_code == 422

    treasurer.pages.submit("/usage/budgets", name="+ada", amount="7")
    server.run("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert str(chat.root).encode() in backup.read("tables/chat.dailyusage.jsonl")
        assert b"7000000000" in backup.read("tables/chat.budget.jsonl")
        assert "tables/chat.namedserver.jsonl" in backup.namelist()


def test_a_scripted_run_is_counted(server, model, tmp_path, treasurer):
    directory = lay_out(tmp_path / "scripted")
    model.script(billed(4000))
    server.run("run", directory, "hello", "--model", f"openai:{PRICED}")
    [row] = [row for row in exported(treasurer) if row["project"] == str(directory)]
    assert (row["user"], row["input"], row["cost_usd"]) == ("owner", "4000", "0.01")


def test_a_stopped_reply_is_estimated_and_a_refused_request_is_free(server, model, chat_of):
    bo = person(server, "usage-bo")
    chat = chat_of(bo, f"openai:{PRICED}")
    model.script(
        Reply("no", status=400), Reply("one two three four", pause=(go := threading.Event()))
    )
    chat.turn()
    assert bo.api("GET", "/usage") == []
    chat.send("send", text="count")
    chat.read_to("delta")
    chat.send("stop")
    chat.read_to("turn_end")
    go.set()
    [total] = bo.api("GET", "/usage")
    assert (total["requests"], total["estimated"]) == (1, 1)
    assert total["output"] > 0 and total["cost"] > 0
    assert 0.5 < total["input"] / (len(json.dumps(model.latest.body)) / 4) < 2


def test_a_budget_warns_then_refuses_in_mid_turn(server, model, chat_of, treasurer):
    cy = person(server, "usage-cy")
    for amount in ("-1", "1,50", "0,500", "NaN", "1e9", "0.001"):
        answer = treasurer.pages.submit("/usage/budgets", name="usage-cy", amount=amount)
        assert "is not an amount" in answer.text
    as_shown = treasurer.pages.submit("/usage/budgets", name="usage-cy", amount="$1,000.00")
    assert "may spend $1,000.00" in as_shown.text
    treasurer.pages.submit("/usage/budgets", name="Usage-Cy", amount="$0.10")
    chat = chat_of(cy, f"openai:{PRICED}")
    model.script(*(billed(10, out, call="list_files") for out in (7000, 1500, 500, 1000)))
    events = chat.turn()
    warning, refusal = (n["text"] for n in of_type(events, "notice") if n["kind"] != "context")
    assert "80% or more of your budget" in warning and "$0.085 of $0.10" in warning
    assert "is used up: $0.10 of $0.10" in refusal
    assert (events[-1]["reason"], len(model.requests)) == ("error", 4)
    for text in ("/retry", "/compact", "again"):
        assert "is used up" in text_of(chat.turn(text), "notice")
    assert len(model.requests) == 4

    assert "is used up" in cy.pages.get("/models").text
    assert chat_of(cy, "ollama:scripted").turn()[-1]["reason"] == "done"
    assert chat_of(treasurer, f"openai:{PRICED}").turn()[-1]["reason"] == "done"
    cy.pages.submit("/models/keys/own", address=f"{model.url}/v1", key="sk-of-cy-alone")
    model.script(billed(10, 90_000))
    assert chat.turn()[-1]["reason"] == "done"
    cy.pages.submit("/models/keys/own/remove", address=f"{model.url}/v1")
    assert chat.turn()[-1]["reason"] == "error"
    treasurer.pages.submit("/usage/budgets", name="usage-cy", amount="0.50")
    assert chat.turn()[-1]["reason"] == "done"
    assert "budget.set" in server.run("audit", "export").stdout
