"""What a command does to instruction sources."""

import pytest

from loomweb.audit.models import Content
from loomweb.trust import gate, store, watching
from loomweb.trust.actions import decisions, projects
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice, Decision, RunningCommand
from loomweb.trust.watching import SourceWatch, commands_may_write
from tests.support.files import lay_out, skill_files
from tests.support.git import commit
from tests.support.model_server import Reply, calling
from tests.support.server import text_of, wait_for


def notes_of(project_id):
    notes = gate.load(project_id, "some chat").project_notes
    return notes and notes.body


def test_what_a_command_wrote_is_not_followed_until_a_person_approves(cast):
    cast.decide("follow")
    with commands_may_write(cast.id):
        lay_out(cast.root, {"AGENTS.md": "sloe"})
    assert notes_of(cast.id) is None
    assert not Decision.objects.filter(source="follow").exists()
    lay_out(cast.root, {"AGENTS.md": "sloe, and a person's words", **skill_files("rue")})
    assert notes_of(cast.id) is None
    assert "rue" in gate.load(cast.id, "some chat").skills
    cast.decide("follow")
    lay_out(cast.root, {"AGENTS.md": "later"})
    assert notes_of(cast.id) == "later"


def test_followed_bytes_are_saved_before_the_lock_and_a_commands_never(cast, monkeypatch):
    cast.decide("follow")
    with commands_may_write(cast.id):
        lay_out(cast.root, {"AGENTS.md": "sloe"})
    lay_out(cast.root, {".loom/skills/tansy/data": "rue"})
    locked, saved = store.locked, set()

    def looking_first():
        saved.update(map(bytes, Content.objects.values_list("data", flat=True)))
        return locked()

    monkeypatch.setattr(store, "locked", looking_first)
    assess(cast.id)
    assert b"rue" in saved and b"sloe" not in saved


def test_a_persons_edits_before_and_after_a_command_are_followed(cast):
    cast.decide("follow")
    lay_out(cast.root, {"AGENTS.md": "before"})
    with commands_may_write(cast.id):
        assert notes_of(cast.id) == "before"
    lay_out(cast.root, {"AGENTS.md": "after"})
    assert notes_of(cast.id) == "after"


@pytest.mark.parametrize("runs_in", ["outer", "inner"])
def test_projects_inside_and_around_are_covered(cast, runs_in):
    lay_out(cast.root, {"web/AGENTS.md": "quince"})
    (cast.root / "AGENTS.md").unlink()
    (cast.root / "AGENTS.md").symlink_to("web/AGENTS.md")
    inner = projects.register(cast.admin, str(cast.root / "web")).project.pk
    cast.decide("follow")
    decisions.decide(cast.admin, inner, Choice.FOLLOW, digest=assess(inner).offer.digest)
    with commands_may_write(cast.id if runs_in == "outer" else inner):
        lay_out(cast.root, {"web/AGENTS.md": "sloe"})
    assert [notes_of(cast.id), notes_of(inner)] == [None, None]


@pytest.mark.parametrize("look", [assess, lambda _: watching.close_abandoned()])
def test_after_a_crash_the_first_look_holds_what_changed(cast, look):
    cast.decide("follow")
    watch = SourceWatch(cast.id)
    lay_out(cast.root, {"AGENTS.md": "sloe"})
    look(cast.id)
    assert RunningCommand.objects.exists()
    lay_out(cast.root, skill_files("rue"))
    watch.lock.release()
    look(cast.id)
    lay_out(cast.root, skill_files("yew"))
    assert notes_of(cast.id) is None
    assert list(gate.load(cast.id, "some chat").skills) == ["tansy", "yew"]


def test_a_skill_that_a_command_left_unreadable_is_not_followed_once_mended(cast):
    cast.decide("follow")
    link = cast.root / ".loom/skills/rue/more"
    with commands_may_write(cast.id):
        lay_out(cast.root, skill_files("rue"))
        link.symlink_to("nowhere")
    link.unlink()
    assert list(gate.load(cast.id, "some chat").skills) == ["tansy"]


@pytest.mark.parametrize("decision", ["always", "follow"])
def test_a_change_leaves_the_store_and_the_running_turn(
    server, open_chat, model, root, sandboxed, decision
):
    chat = open_chat({"AGENTS.md": "quince", **skill_files("tansy")}, decision)
    store = server.home / "trusted-dirs.json"
    waits = "echo started; until [ -e go ]; do sleep 0.05; done"
    model.script(calling("bash", command=waits), Reply("done"))
    chat.send("send", text="go")
    chat.read_to("output_delta", answer="once")
    assert str(root) in store.read_text()
    lay_out(root, {"AGENTS.md": "sloe", **skill_files("hemlock")})
    wait_for(lambda: str(root) not in store.read_text())
    lay_out(root, {"go": ""})
    said = text_of(chat.read_to("turn_end"), "notice")
    assert "AGENTS.md was not loaded" in said and "1 skill in .loom/skills was not" in said
    assert "hemlock" not in said
    assert "tansy" in model.latest.system and "quince" not in model.latest.system
    assert text_of(chat.turn(), "notice") == ""
    assert "sloe" not in model.latest.system and "hemlock" not in model.latest.system


@pytest.mark.parametrize("last", ["/undo", "/redo"])
def test_undo_and_redo_do_not_get_a_commands_words_followed(
    server, open_chat, model, root, use, sandboxed, last
):
    commit(root, {"AGENTS.md": "quince"})
    chat = open_chat(decision="follow")
    use(chat, "bash", command="echo hemlock >AGENTS.md")
    if last == "/undo":
        use(chat, "bash", command="echo sloe >AGENTS.md")
    else:
        chat.turn("/undo")
    server.owner.decide(chat.project, "follow")
    chat.turn()
    chat.turn(last)
    assert (root / "AGENTS.md").read_text() == "hemlock\n"
    assert "1 item changed while a command ran" in text_of(chat.turn(), "notice")
    assert "hemlock" not in model.latest.system


def test_what_a_command_wrote_is_not_imported(cast):
    with commands_may_write(cast.id):
        lay_out(cast.root, {"AGENTS.md": "sloe"})
    cast.edit_store(True)
    assert cast.loads() == [".loom/skills/tansy"] and cast.entry() is None
