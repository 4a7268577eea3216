"""`/NAME`, for a project's commands and skills."""

import pytest

from tests.support.files import lay_out, skill_files
from tests.support.model_server import Reply
from tests.support.server import text_of

FILES = {
    ".claude/commands/triage.md": "Look into $1 with walnut.",
    ".claude/commands/web/page.md": "Use nettle.",
    ".claude/commands/clear.md": "Use hemlock.",
}


@pytest.fixture
def chat(server, open_chat):
    chat = open_chat(FILES | skill_files("tansy", "Use sloe."), decision=None)
    server.owner.api("PATCH", f"/projects/{chat.project}", sources=["commands"])
    server.owner.decide(chat.project, "always")
    return chat


def test_a_command_or_skill_answers_to_its_name(server, chat, model):
    chat.turn("/Triage leaks now")
    assert "Look into leaks with walnut." in model.latest.last
    assert server.owner.api("GET", f"/chats/{chat.id}")["title"] == "Triage leaks now"
    for typed, word in {"/web:page": "nettle", "/tansy": "sloe"}.items():
        chat.turn(typed)
        assert word in model.latest.last


def test_loomweb_run_takes_the_short_form(server, chat, model, root):
    server.run("run", str(root), "/triage leaks")
    assert "Look into leaks with walnut." in model.latest.last


def test_a_built_in_keeps_its_name(chat, model):
    assert "Cleared" in text_of(chat.turn("/clear"), "notice") and model.requests == []
    listed = text_of(chat.turn("/help"), "notice").split()
    assert {"/triage", "/skill:clear", "/skill:tansy"} <= set(listed)
    chat.turn("/skill:clear")
    assert "hemlock" in model.latest.last


def test_a_retry_passes_the_gate_and_the_unapproved_is_unknown(chat, model, root):
    model.script(*[Reply(raw=b'{"message": {"content": "Once"}}\n')] * 2)
    chat.turn("/triage leaks")
    chat.turn("/retry")
    assert len(model.requests) == 2 and "Look into leaks" in model.latest.everything
    lay_out(root, {".claude/commands/triage.md": "Changed."})
    for typed in ("/retry", "/triage leaks"):
        assert text_of(chat.turn(typed), "notice") == 'unknown command "/triage" — try /help'
    assert len(model.requests) == 2


def test_a_script_reads_its_skills_folder(open_chat, use, root):
    script = {".loom/skills/a/go.sh": 'echo "<$CLAUDE_SKILL_DIR|$CLAUDE_PROJECT_DIR>"'}
    chat = open_chat(skill_files("a") | skill_files("ab") | script)
    assert f"<{root}/.loom/skills/a|{root}>" in use(chat, "bash", command="sh .loom/skills/a/go.sh")
    both = "sh .loom/skills/a/go.sh .loom/skills/ab"
    assert f"<|{root}>" in use(chat, "bash", command=both)
