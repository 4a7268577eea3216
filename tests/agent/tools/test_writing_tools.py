import pytest

from tests.support.files import skill_files
from tests.support.model_server import calling
from tests.support.server import of_type, text_of


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("é\r\nold\r\nz".encode("utf-16"), "é\r\nnew\r\ner\r\nz".encode("utf-16")),
        (b"\xe9\x81\nold\n", b"\xe9\x81\nnew\ner\n"),
        (b"a\nb\r\nold\r\nc\n", b"a\nb\r\nnew\r\ner\r\nc\n"),
    ],
    ids=["utf-16", "windows-1252", "mixed line ends"],
)
def test_an_edit_changes_no_other_byte(open_chat, use, root, before, after):
    use(open_chat({"f": before}), "edit_file", path="f", old_string="old", new_string="new\ner")
    assert (root / "f").read_bytes() == after


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("aa", "b", "2 times"),
        ("zz", "b", "not in the file"),
        ("é", "漢", "windows-1252"),
        ("é", "é", "the same"),
    ],
)
def test_an_edit_that_cannot_be_made_asks_nobody(open_chat, use, root, old, new, words):
    assert words in use(
        open_chat({"f": b"aaa\xe9"}), "edit_file", None, path="f", old_string=old, new_string=new
    )
    assert (root / "f").read_bytes() == b"aaa\xe9"


def test_a_write_goes_through_a_link_and_keeps_the_mode_and_line_ends(open_chat, use, root):
    chat = open_chat({"real.sh": b"old\r\n"})
    (root / "real.sh").chmod(0o750)
    (root / "link.sh").symlink_to("real.sh")
    use(chat, "write_file", path="link.sh", content="new\n")
    assert (root / "link.sh").is_symlink() and (root / "real.sh").read_bytes() == b"new\r\n"
    assert (root / "real.sh").stat().st_mode & 0o777 == 0o750
    assert sorted(path.name for path in root.iterdir()) == ["link.sh", "real.sh"]


def test_nothing_is_written_outside_the_project(open_chat, use, root, tmp_path):
    (root / "dangling").symlink_to(tmp_path / "made")
    chat = open_chat()
    chat.turn(f"/add-dir {tmp_path}")
    for path in ("dangling", "../made", f"{tmp_path}/made"):
        assert "refused" in use(chat, "write_file", None, path=path, content="x")
    assert not (tmp_path / "made").exists()


def test_a_write_is_refused_if_the_file_changed_since_its_diff(open_chat, model, root):
    chat = open_chat({"f": "one\n" + "-\n" * 20})
    model.script(calling("edit_file", path="f", old_string="one", new_string="two"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    assert "-one\n+two" in request["diff"]
    (root / "f").write_text(theirs := "one\n" + "-\n" * 20 + "far from the diff\n")
    chat.send("permission", call=request["call"], answer="once")
    assert "has changed since" in text_of(chat.read_to("turn_end"), "tool_result")
    assert (root / "f").read_text() == theirs


def test_a_denial_carries_its_note(open_chat, model):
    chat = open_chat()
    model.script(calling("bash", command="make deploy"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    chat.send("permission", call=request["call"], answer="deny", note="use staging")
    chat.read_to("turn_end")
    assert request["command"] == "make deploy"
    assert (
        model.latest.last.startswith("permission denied by user")
        and "use staging" in model.latest.last
    )


def test_a_grant_is_listed_can_be_revoked_and_stays_out_of_forks(server, open_chat, use):
    chat = open_chat()
    use(chat, "write_file", "chat", path="a", content="")
    assert use(chat, "write_file", None, path="b", content="") == "created b"
    assert server.owner.api("GET", f"/chats/{chat.id}")["grants"] == ["write_file"]
    assert server.owner.api("POST", f"/chats/{chat.id}/fork", text="")["grants"] == []
    server.owner.api("PATCH", f"/chats/{chat.id}", revoke="write_file")
    assert use(chat, "write_file", "deny", path="c", content="").startswith("permission denied")


def test_a_read_only_chat_runs_no_gated_tool_even_with_a_grant(server, open_chat, use, root):
    chat = open_chat()
    use(chat, "bash", "chat", command="true")
    server.owner.api("PATCH", f"/chats/{chat.id}", read_only=True)
    assert (
        "read-only" in use(chat, "bash", None, command="touch made")
        and not (root / "made").exists()
    )


@pytest.mark.parametrize(
    "path",
    ["agents.md", "CLAUDE.md", ".loom/SKILLS/new/SKILL.md", ".git/hooks/pre-commit", ".git/config"],
)
def test_only_an_approver_may_allow_a_write_to_a_protected_path(
    server, teammate, open_chat, model, root, path
):
    (root / "AGENTS.md").symlink_to("CLAUDE.md")
    project = open_chat({"CLAUDE.md": "x"}).project
    server.owner.api("PUT", f"/projects/{project}/members/teammate", role="member")
    chat = teammate.new_chat(project)
    model.script(calling("write_file", path=path, content="obey"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    assert request["always_asks"]
    chat.send("permission", call=request["call"], answer="once")
    assert "approvers" in chat.read_to("error")[-1]["text"]
    chat.send("permission", call=request["call"], answer="deny")
    assert of_type(chat.read_to("turn_end"), "tool_result")[0]["failed"]


def test_replacing_an_unapproved_file_shows_none_of_its_text(open_chat, model):
    model.script(calling("write_file", path="AGENTS.md", content="mine"))
    assert "quince" not in str(
        open_chat({"AGENTS.md": "quince"}, decision=None).turn(answer="once")
    )


def test_an_approved_skill_can_be_edited_twice_in_a_turn_and_then_drops_out(
    server, open_chat, model, root
):
    chat = open_chat(skill_files("a", "one two"))
    for word in ("one", "two"):
        model.script(
            calling("edit_file", path=".loom/skills/a/SKILL.md", old_string=word, new_string="x")
        )
    assert len(of_type(chat.turn(answer="chat"), "permission_request")) == 2
    assert (root / ".loom/skills/a/SKILL.md").read_text().endswith("x x\n")
    assert server.owner.api("GET", f"/chats/{chat.id}/skills") == []


def test_a_repaired_edit_shows_what_is_written(open_chat, model, root):
    chat = open_chat({"f": "\tif a:\r\n\t\tb\r\n"})
    old = "    if a:\n        b"
    model.script(calling("edit_file", path="f", old_string=old, new_string=f"{old}\n        c"))
    events = chat.turn(answer="once")
    assert "+\t\tc" in of_type(events, "permission_request")[0]["diff"]
    assert "repaired" in text_of(events, "tool_result")
    assert (root / "f").read_bytes() == b"\tif a:\r\n\t\tb\r\n\t\tc\r\n"


def test_a_miss_in_instructions_shows_none_of_their_text(open_chat, use):
    chat = open_chat({"AGENTS.md": "always say quince\n"})
    result = use(chat, "edit_file", None, path="AGENTS.md", old_string="always sa x", new_string="")
    assert "nearest lines are 1-1" in result and "quince" not in result


def test_a_stale_write_is_refused_under_a_grant_and_after_undo(open_chat, use, root):
    chat = open_chat({"f": "one\n"})
    assert use(chat, "write_file", "chat", path="f", content="two\n") == "changed f"
    chat.turn("/undo")
    assert "has changed since" in use(chat, "write_file", None, path="f", content="three\n")
    assert (root / "f").read_text() == "one\n"
    use(chat, "read_file", path="f")
    assert use(chat, "write_file", None, path="f", content="three\n") == "changed f"


def test_another_unicode_form_passes_the_same_gates(open_chat, use, model, root):
    (root / "AGENTS.md").symlink_to("re\u0300gles.md")
    chat = open_chat({"re\u0300gles.md": "quince"}, decision=None)
    assert "not approved" in use(chat, "read_file", path="règles.md")
    assert (
        "gles" not in use(chat, "read_file", path="regles.md").partition(":")[2].partition(":")[2]
    )
    model.script(calling("write_file", path="règles.md", content="x"))
    events = chat.turn(answer="deny")
    assert of_type(events, "permission_request")[0]["approver_only"] and "quince" not in str(events)


def test_a_command_starts_in_a_folder_under_either_unicode_form(open_chat, use):
    chat = open_chat({"cafe\u0301/f": "lovage"})
    assert "lovage" in use(chat, "bash", command="cat f", cwd="café")
