import os
import subprocess

import pytest

from loomweb.agent.changes import changes_in, paths_edited
from loomweb.base.errors import BadInput
from loomweb.changes import undo, unkept
from loomweb.changes.snapshots import Snapshots
from tests.support.git import commit, git
from tests.support.local_chat import tree

IGNORED = {".gitignore": ".env\ndata/\n*.log\n", ".env": "KEY=1\n", "data/deep/rows": "1,2,3,4\n"}


@pytest.mark.parametrize(
    "commands",
    [
        ["rm secret"],
        ["rm -r closed"],
        ["chmod 644 secret; chmod 755 closed"],
        ["echo 1 >new; mv new secret"],
        ["touch empty/file"],
        ["rmdir empty; mkdir -p other/empty"],
        ["rm -r closed; echo file >closed"],
        ["rm secret; mkdir secret; touch secret/a"],
        ["mv data archive"],
        ["mv data archive; touch archive/more"],
        ["mv .env .env.local"],
        ["mv .env secret"],
        ["mv .env env.log"],
        ["mkdir out; mv data/deep/rows out"],
        ["mv closed renamed"],
        ["mv data archive", "echo 5 >>archive/deep/rows", "mv archive/deep/rows ."],
    ],
    ids=" / ".join,
)
def test_undo_and_redo_are_exact(chat_in, root, commands):
    chat = chat_in(IGNORED | {"secret": "0", "closed/file": "0", "closed/a.log": "lines"})
    if commands[0].startswith("rm -r closed"):
        (root / "closed/a.log").unlink()
    (root / "empty").mkdir()
    (root / "secret").chmod(0o600)
    (root / "closed").chmod(0o700)
    before = tree(root)
    chat.turn(*commands)
    after = tree(root)
    assert after != before
    for _ in range(2):
        chat.undo()
        assert tree(root) == before and chat.events[-2].whole
        chat.redo()
        assert tree(root) == after and chat.events[-2].whole


def test_a_write_takes_along_only_the_folders_that_it_made(chat_in, root):
    chat = chat_in()
    (root / "was").mkdir()
    chat.write("was/new/file", "x")
    chat.turn()
    assert chat.undo() == "Took back the changes to 1 file.\nRemoved: was/new/file"
    assert list(tree(root)) == ["was"]


def test_permissions_that_a_person_set_since_stay(chat_in, root):
    chat = chat_in({"a": "0"})
    chat.turn("echo 1 >a")
    (root / "a").chmod(0o600)
    chat.undo()
    assert tree(root) == {"a": (0o100600, b"0")}


def test_a_named_undo_takes_its_own_turn_once(chat_in, root):
    chat = chat_in()
    _, middle, _ = (chat.turn(f"touch {name}") for name in "abc")
    chat.undo(middle.edits[:8])
    assert chat.undo(middle.edits[:8]) == "That turn is undone already."
    assert sorted(tree(root)) == ["a", "c"] == sorted(paths_edited(chat.events, chat.reach))
    with pytest.raises(BadInput, match="No turn of this chat is named '2'"):
        chat.undo("2")
    chat.undo()
    chat.undo()
    assert "Restored: a" in chat.redo() and "Restored: c" in chat.redo()


def test_turns_with_equal_changes_have_their_own_names(chat_in):
    chat = chat_in()
    first = chat.turn("touch a")
    chat.undo()
    assert chat.turn("touch a").edits != first.edits


@pytest.mark.parametrize(
    ("command", "named"),
    [("echo 2 >.env", ".env"), ("rm data/deep/rows", "data/"), ("truncate -s 9M big", "big")],
)
def test_a_turn_that_changed_only_what_is_not_kept_is_not_skipped(chat_in, root, command, named):
    chat = chat_in(IGNORED)
    chat.turn("touch earlier")
    assert chat.turn(command).remarks[0].endswith(f"changed {named}.")
    assert chat.undo().startswith("No file was changed.\nUndo cannot restore")
    assert (root / "earlier").exists()
    assert "Removed: earlier" in chat.undo()


def test_a_cache_is_no_change(chat_in):
    chat = chat_in({".gitignore": "__pycache__\n"})
    assert chat.turn("mkdir __pycache__; touch __pycache__/a.pyc") is None


@pytest.mark.parametrize(
    ("commands", "copy"),
    [
        (["cp -r data archive", "rm -r data"], "archive/deep/rows"),
        (["tar czf kept.tgz data; rm -r data"], "kept.tgz"),
        (["mv .env settings; echo MORE=2 >>settings"], "settings"),
        (["sed s/1/22/ .env >.env.local; rm .env"], ".env.local"),
        (["mv .env old; echo KEY=22 >.env"], "old"),
    ],
)
def test_what_may_be_the_only_copy_is_left(chat_in, root, commands, copy):
    chat = chat_in(IGNORED)
    chat.turn("echo x >unrelated", *commands)
    assert f"{copy} was left as it is" in chat.undo()
    assert (root / copy).exists() and not (root / "unrelated").exists()


@pytest.mark.parametrize("command", ["mv data archive", "mv data/deep/rows archive"])
def test_a_move_from_beyond_the_limit_deletes_nothing(chat_in, root, monkeypatch, command):
    monkeypatch.setattr(unkept, "MOST_MARKS", 1)
    chat = chat_in(IGNORED)
    chat.turn(command)
    chat.undo()
    assert b"1,2,3,4\n" in [content for _, content in tree(root).values()]


@pytest.mark.parametrize("theirs", ["write", "command", "undo", "move"])
def test_what_another_chat_records_during_a_command_is_not_its_change(chat_in, root, theirs):
    mine, other = chat_in(IGNORED), chat_in()
    other.turn("touch earlier")
    with mine.command():
        {
            "write": lambda: other.write("new/theirs", "x"),
            "command": lambda: other.shell("touch theirs"),
            "undo": other.undo,
            "move": lambda: other.shell("mv data archive"),
        }[theirs]()
        expected = tree(root)
        (root / "mine").touch()
    mine.turn()
    assert mine.undo() == "Took back the changes to 1 file.\nRemoved: mine"
    assert tree(root) == expected


def test_what_two_running_commands_could_both_have_made_is_left(chat_in, root):
    mine, other = chat_in(), chat_in()
    first, second = mine.command(), other.command()
    first.__enter__()
    (root / "mine").touch()
    with second:
        (root / "theirs").touch()
        first.__exit__(None, None, None)
    mine.turn()
    assert "theirs was left as it is: someone else may have" in mine.undo()
    assert list(tree(root)) == ["theirs"]


def test_redo_leaves_a_newer_file_and_can_be_tried_again(chat_in, root):
    chat = chat_in()
    name = chat.turn("echo 1 | tee a b").edits[:8]
    chat.undo()
    (root / "a").write_text("newer")
    assert f"/redo {name}" in chat.redo()
    (root / "a").rename(root / "aside")
    chat.redo(name)
    assert [(root / name).read_text() for name in ("a", "aside", "b")] == ["1\n", "newer", "1\n"]


def test_a_version_saved_between_two_calls_can_be_had_back(chat_in, root):
    chat = chat_in({"a": "0"})
    chat.shell("echo 1 >a")
    (root / "a").write_text("mine")
    name = chat.turn("echo 2 >a").edits[:8]
    assert f"`/undo {name} again`" in chat.undo()
    chat.undo(f"{name} again")
    assert (root / "a").read_text() == "2\n"
    (root / "a").unlink()
    chat.undo(name)
    assert not tree(root)
    chat.undo(f"{name} again")
    assert (root / "a").read_text() == "mine"


def after_two_files(monkeypatch, happening):
    removed = []

    def remove(path):
        os.unlink(path)
        removed.append(path)
        if len(removed) == 2:
            happening()

    monkeypatch.setattr(undo, "remove_file", remove)


def test_a_stopped_undo_says_so_and_goes_on_later(chat_in, root, monkeypatch):
    chat = chat_in()
    chat.turn("touch a b c d e")
    workspace = chat.workspace()
    after_two_files(monkeypatch, workspace.stopped.set)
    assert "Stopped with 3 changes to go" in chat.undo(workspace=workspace)
    assert len(tree(root)) == 3
    chat.undo()
    assert not tree(root) and "5 files" in chat.redo()


def test_a_stopped_turn_lists_every_file_but_compares_only_the_first(chat_in, root):
    chat = chat_in()
    chat.shell("echo small >a; seq 100000 >b; echo small >c")
    (workspace := chat.workspace()).stopped.set()
    (card,) = changes_in(chat.results, workspace)
    assert [(file.path, "was stopped" in file.diff) for file in card.files] == [
        *(("a", False), ("b", True), ("c", True))
    ]
    chat.events.append(card)
    chat.undo()
    assert not tree(root)


def test_redo_brings_back_what_an_undo_removed_before_a_crash(chat_in, root, monkeypatch):
    chat = chat_in()
    chat.turn("touch a b c d e")
    after_two_files(monkeypatch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        chat.undo()
    chat.undo()
    chat.redo()
    assert len(tree(root)) == 5


def test_undo_starts_no_process_for_each_file(chat_in, root, monkeypatch):
    chat, started = chat_in({f"f{n}": str(n) for n in range(200)}), []
    chat.turn("rm f*")
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or start(*a, **k))
    assert "and 190 more" in chat.undo()
    assert len(tree(root)) == 200 and 0 < len(started) < 6


@pytest.mark.parametrize("is_approver", [True, False])
def test_an_unapproved_item_is_counted_and_never_named(chat_in, root, is_approver):
    files = {
        ".gitignore": "*.log\n",
        ".loom/skills/hemlock/a": "",
        ".loom/skills/hemlock/a.log": "1",
    }
    chat = chat_in(files)
    changes = chat.turn(
        "cd .loom/skills; mv hemlock/a.log ../..; touch hemlock/b.log; rm hemlock/a"
    )
    said = changes.model_dump_json() + chat.undo(is_approver=is_approver)
    assert "hemlock" not in said and "review" in said
    for name in ("a", "a.log"):
        assert (root / ".loom/skills/hemlock" / name).exists() == is_approver


def test_undo_says_that_git_stays_where_it_is(chat_in, root):
    chat = chat_in()
    start = git(commit(root, {"a": "0"}), "rev-parse", "--short=7", "HEAD")
    with chat.command():
        git(root, "switch", "-qc", "next")
        git(commit(root, {"a": "1"}), "pack-refs", "--all")
    now = f"next at {git(root, 'rev-parse', '--short=7', 'HEAD')}"
    assert f"from main at {start} to {now}" in chat.turn().remarks[0]
    assert f"git is still on {now}. What was restored shows there as uncommitted" in chat.undo()
    assert git(root, "status", "--short", "--branch") == "## next\n M a"


def test_undo_writes_nothing_through_a_link(chat_in, root, tmp_path):
    chat = chat_in({"folder/a": "0"})
    chat.turn("rm folder/a")
    (root / "folder").rmdir()
    (root / "folder").symlink_to(elsewhere := tmp_path / "elsewhere")
    elsewhere.mkdir()
    assert "has been replaced" in chat.undo() and not tree(elsewhere)


def test_a_chat_begins_just_before_its_first_change(chat_in, root):
    chat = chat_in({"a": "0"})
    chat.turn("true")
    (root / "a").write_text("before")
    snapshots = Snapshots(chat.reach)
    assert snapshots.since_start() == []
    chat.write("a", "agent")
    (root / "b").write_text("person")
    edits = snapshots.since_start()
    assert snapshots.get_many(s for edit in edits for s in (edit.before, edit.after)) == [
        *(b"before", b"agent", b"", b"person")
    ]
