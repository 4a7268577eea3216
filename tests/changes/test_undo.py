import pytest
from filelock import FileLock

from tests.support.local_chat import tree
from tests.support.model_server import calling
from tests.support.server import of_type, text_of, wait_for


def test_undo_takes_back_all_that_a_command_did(open_chat, use, root):
    files = {"edited": b"a\r\n", "gone/deep": "b", "run": "c", "becomes-a-folder": "d"}
    chat = open_chat(files | {".gitattributes": "* text=auto eol=lf\n"})
    (root / "link").symlink_to("edited")
    before = tree(root)
    command = (
        "echo x >edited; rm -r gone link becomes-a-folder; chmod +x run; "
        "mkdir -p new/er becomes-a-folder; touch new/er/f becomes-a-folder/f"
    )
    use(chat, "bash", command=command)
    assert tree(root) != before
    assert "7 files" in text_of(chat.turn("/undo"), "notice")
    assert tree(root) == before


def test_undo_refuses_a_file_that_someone_has_changed_since_and_says_why(open_chat, use, root):
    chat = open_chat({"a": "0", "b": "0"})
    use(chat, "bash", command="echo 1 | tee a b")
    (root / "a").write_text("mine")
    assert "a was left as it is: someone has changed it since" in text_of(
        chat.turn("/undo"), "notice"
    )
    assert [(root / name).read_text() for name in "ab"] == ["mine", "0"]


def test_what_a_person_edits_during_a_turn_is_not_the_turns_change(open_chat, model, root):
    chat = open_chat({"theirs": "0", "both": "0"})
    model.script(calling("bash", command="echo 1 >both"), calling("bash", command="echo 2 >>both"))
    chat.send("send", text="go")
    chat.read_to("tool_result", answer="once")
    request = chat.read_to("permission_request")[-1]
    for name in ("theirs", "both"):
        (root / name).write_text("mine\n")
    chat.send("permission", call=request["call"], answer="once")
    assert [file["path"] for file in of_type(chat.read_to("turn_end"), "changes")[0]["files"]] == [
        "both"
    ]
    chat.turn("/undo")
    assert [(root / name).read_text() for name in ("theirs", "both")] == ["mine\n", "mine\n2\n"]


def test_a_file_that_stops_being_ignored_is_not_deleted(open_chat, use, root):
    chat = open_chat({".gitignore": ".env\ndata/\n", ".env": "KEY=1", "data/a": "rows"})
    use(chat, "bash", command="echo >.gitignore")
    chat.turn("/undo")
    assert (
        (root / ".env").exists()
        and (root / "data/a").exists()
        and "data" in (root / ".gitignore").read_text()
    )


def test_undo_covers_a_write_to_an_ignored_file_and_goes_back_turn_by_turn(
    open_chat, use, model, root
):
    chat = open_chat({".gitignore": ".env\n", ".env": "0"})
    for content in "12":
        use(chat, "write_file", path=".env", content=content)
    for content in "10":
        chat.turn("/undo")
        assert (root / ".env").read_text() == content
    assert "nothing to undo" in text_of(chat.turn("/undo"), "notice")
    chat.turn()
    assert "took back the file changes" in model.latest.everything


def test_undo_and_redo_reach_past_a_clear(open_chat, use, model, root):
    use(chat := open_chat(), "write_file", path="a", content="x")
    for command, is_there in (("/undo", False), ("/redo", True)):
        chat.turn("/clear")
        chat.turn(command)
        assert (root / "a").exists() == is_there
    chat.turn()
    assert "brought back file changes" in model.latest.everything


@pytest.mark.parametrize("lock", ["snapshot-index.busy", "use.lock"])
def test_stop_ends_an_undo_that_waits_for_others(server, open_chat, use, root, lock):
    use(chat := open_chat(), "write_file", path="a", content="x")
    snapshots = server.home / f"web/snapshots/{chat.project}"
    with FileLock(snapshots / lock):
        chat.send("send", text="/undo")
        wait_for(lambda: server.has_open(snapshots / "use.lock"))
        chat.send("stop")
        frames = chat.read_to("turn_end")
    assert frames[-1]["reason"] == "stopped"
    assert text_of(frames, "notice") == "Stopped before anything was undone."
    assert (root / "a").exists()
    chat.turn("/undo")
    assert not (root / "a").exists()
