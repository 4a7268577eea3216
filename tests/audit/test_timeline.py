import csv
import io
from datetime import timedelta
from uuid import UUID

import pytest
from django.db import connection
from django.utils import timezone

from loomweb.accounts.actions import add_user
from loomweb.agent.changes import ChangedPaths
from loomweb.agent.events import ToolResult
from loomweb.audit import timeline
from loomweb.audit.actions import record
from loomweb.audit.export import exported
from loomweb.audit.models import Record
from loomweb.chat.turns import audited

ONE, TWO = str(UUID("1" * 32)), str(UUID("2" * 32))


@pytest.fixture
def panel(db, client):
    client.force_login(add_user("auditor", "auditor", actor="owner"))
    return client


def logged(kind, chat=ONE, **details):
    return record(kind, actor="member", project="/app", chat=chat, **details)


def call(command, chat=ONE, kind="call.started"):
    return logged(kind, chat, tool="bash", summary="Run", command=command, allowed_by="a grant")


def commands(steps):
    return [step.record.details["command"] for step in steps if step.is_call]


def test_a_turn_has_its_own_calls_across_a_restart_and_its_jobs_later_end(panel):
    turn, _ = logged("turn"), logged("turn", TWO)
    first, _ = call("<b>serve"), call("theirs", TWO)
    result = ToolResult(call="c", text="", status=3)
    audited.call_ended(first, result, ChangedPaths(3, ("<i>.txt",)))
    logged("turn", resumed=True)
    audited.following(call("second"), "call.cut_off")
    logged("turn")
    last = call("next turn")
    audited.job_ended(first, 143, "stopped", reached=["pypi.org:443"])

    for number in (turn.id, first.id, last.id + 1):
        page = panel.get(f"/admin/turn/{number}/")
        assert commands(page.context["steps"]) == ["<b>serve", "second"]
    said = "exit status 3", ".txt and 2 more", "cut off", "stopped, exit status 143", "pypi.org:443"
    assert all(words in page.text for words in said)
    assert "<b>" not in page.text and "<i>" not in page.text
    assert "none yet" in panel.get(f"/admin/turn/{last.id}/").text
    assert panel.get("/admin/turn/1/").status_code == 404


def test_an_answer_is_a_step_unless_its_call_tells_of_it(panel):
    turn = logged("turn")
    for answer, command in (("once", "never ran"), ("once", "a"), ("deny", "b")):
        logged("permission", summary="Run", command=command, answer=answer)
        if command != "never ran":
            call(command)
    steps = panel.get(f"/admin/turn/{turn.id}/").context["steps"]
    assert [step.record.details.get("answer") for step in steps] == ["once", None, "deny", None]


def test_what_ran_outside_the_sandbox_this_week(panel, monkeypatch):
    then = timezone.now() - timedelta(days=9)
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: then)
        call("old", kind="call.unsandboxed")
    call("inside"), call("=cmd()", kind="call.unsandboxed")
    assert commands(panel.get("/admin/unsandboxed/").context["steps"]) == ["=cmd()"]
    assert commands(panel.get("/admin/unsandboxed/?days=30").context["steps"]) == ["=cmd()", "old"]
    assert panel.get("/admin/unsandboxed/?days=x").status_code == 422


def test_a_skills_turns_are_those_that_used_it(panel):
    for number in range(20):
        logged("turn", digests=["ab" * 32])
        logged("skill.used", skill="färben" if number else "färben-2", digests=[f"{number:064}"])
        call(str(number))
    logged("turn", digests=["ab" * 32]), call('"skill": "färben"')

    def shown(**query):
        context = panel.get("/admin/skills/", {"name": " Färben", **query}).context
        return [int(commands(e.steps)[0]) for e in context["excerpts"]], context["older"]

    newest, older = shown()
    assert newest + shown(before=older)[0] == list(range(19, 0, -1))
    assert shown(digest=f"{7:064}") == ([7], None)
    assert panel.get("/admin/skills/").context["recent"] == ["färben", "färben-2"]
    assert panel.get("/admin/skills/?name=a&before=x").status_code == 422


def test_a_chats_records_are_found_by_their_own_index(db):
    turn = logged("turn")
    if connection.vendor == "postgresql":  # whose plan follows the table's contents
        for number in range(600):
            record("turn", actor="member", chat=f"{number:036}")
        connection.cursor().execute("ANALYZE audit_record")
    for records in (timeline.steps_of(turn), timeline.beginnings(turn)):
        assert "audit_record_by_chat" in records.explain()


RULE = {"command": "git push", "effect": "deny"}


@pytest.mark.parametrize(
    ("details", "note"),
    [
        (
            {"settings": {"allowed_hosts": ["a", "b"]}, "was": {"allowed_hosts": ["a", "c"]}},
            "allowed hosts: added b; removed c",
        ),
        (
            {"settings": {"command_rules": [RULE]}, "was": {"command_rules": []}},
            "command rules: added deny `git push`",
        ),
        ({"chat": ONE, "mode": "auto"}, f"mode auto · chat {ONE[:8]}"),
        ({"commit": "a" * 40, "summary": "Fix it"}, "Fix it · aaaaaaaa"),
        (
            {"branch": "main", "commit": "b" * 40, "was": {"commit": "a" * 40}},
            "main · aaaaaaaa → bbbbbbbb",
        ),
        ({"url": "https://git.example/a", "error": "refused"}, "refused · https://git.example/a"),
    ],
)
def test_a_change_reads_well_in_a_list(db, details, note):
    assert record("project.changed", actor="a", **details).note == note


def test_a_command_is_text_in_a_spreadsheet(db):
    command = '=cmd()","=1\n=2'
    started = call(command)
    rows = list(csv.DictReader(io.StringIO("".join(exported(Record.objects.all(), "csv")))))
    assert rows[-1]["details"] == started.details_json and rows[-1]["details"].startswith("{")
