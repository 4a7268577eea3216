import random
import shutil
import subprocess

from loomweb.changes import pruning
from loomweb.changes.snapshots import holding
from tests.support.git import commit
from tests.support.local_chat import tree
from tests.support.model_server import calling
from tests.support.server import REPOSITORY, of_type, text_of, wait_for


def snapshots_of(server, project):
    return server.home / "web/snapshots" / str(project)


def test_snapshots_go_with_the_last_chat_that_needs_them(server, open_chat, use, root):
    chat = open_chat({"a": "0"})
    use(chat, "bash", command="echo 1 >a")
    fork = server.owner.api("POST", f"/chats/{chat.id}/fork", text="")["id"]
    server.owner.api("DELETE", f"/chats/{chat.id}")
    forked = server.owner.join(fork, after=len(server.owner.events(fork)))
    assert "+1" in str(forked.turn("/diff"))
    forked.turn("/undo")
    assert (root / "a").read_text() == "0"
    kept = snapshots_of(server, chat.project)
    assert pruning.bytes_used(kept) > 0
    server.owner.api("DELETE", f"/chats/{fork}")
    assert pruning.bytes_used(kept) == 0 and not list(kept.glob("chats/*"))


def test_the_oldest_turns_go_when_the_budget_is_passed(start_server, use, root):
    server = start_server(LOOMWEB_SNAPSHOTS_MIB="1")
    chat = server.owner.new_chat(server.owner.register(root))
    for _ in range(5):
        use(chat, "bash", command="head -c 300000 /dev/urandom >noise")
        assert pruning.bytes_used(snapshots_of(server, chat.project)) <= 1 << 20
    said = [text_of(chat.turn("/undo"), "notice") for _ in range(6)]
    assert "Restored: noise" in said[0] and "snapshots are gone" in said[4]
    assert "nothing to undo" in said[5]


def test_after_a_stop_pruning_waits_for_the_queued_messages(start_server, model, root):
    server = start_server(LOOMWEB_SNAPSHOTS_MIB="1")
    chat = server.owner.new_chat(server.owner.register(root))
    model.script(calling("bash", command="head -c 2M /dev/urandom >noise; touch made; sleep 600"))
    chat.send("send", text="go")
    chat.send("permission", call=chat.read_to("permission_request")[-1]["call"], answer="once")
    wait_for((root / "made").exists)
    kept = snapshots_of(server, chat.project)
    with holding(kept):  # as during another chat's snapshot, so pruning has to wait
        chat.send("send", text="/help")
        chat.send("stop")
        assert chat.read_to("turn_end")[-1]["reason"] == "stopped"
        wait_for(lambda: server.has_open(kept / "use.lock"))
        assert len(of_type(server.owner.events(chat.id), "turn_end")) == 2
    wait_for(lambda: pruning.bytes_used(kept) <= 1 << 20)


def test_pruning_spares_what_a_running_command_needs(chat_in, root):
    content = random.Random(0).randbytes(9999)
    chat = chat_in({"a": content})
    with chat.command():
        (root / "a").unlink()
        pruning.prune(chat.reach.snapshots, lambda: {chat.reach.chat: []}, budget=1)
    chat.turn()
    chat.undo()
    assert (root / "a").read_bytes() == content


def test_checkouts_keep_their_own_index_and_undo(sandboxed, server, use, root):
    project = server.owner.register(commit(root, {"a": "0"}))
    one, two = (server.owner.new_chat(project, checkout=True) for _ in range(2))
    for chat, text in ((one, 1), (two, 2)):
        use(chat, "bash", command=f"printf {text} >a")
    one.turn("/undo")
    assert [(chat.root / "a").read_text() for chat in (one, two)] == ["0", "2"]
    indexes = snapshots_of(server, project).rglob("*index")
    assert {index.parent.name for index in indexes} == {one.id, two.id}


def test_what_the_first_release_took_still_undoes(server, use, tmp_path):
    """Its chat ran a command, wrote `edited`, and then wrote `undone` and undid that."""
    sample = REPOSITORY / "tests/stored/snapshots/1.tar.gz"
    subprocess.run(["tar", "-xzf", sample, "--no-same-owner"], cwd=tmp_path, check=True)
    root = tmp_path / "project"
    project, left_as = server.owner.register(root), tree(root)
    shutil.copytree(tmp_path / "snapshots", snapshots_of(server, project))
    address = server.run("importchat", tmp_path / "chat.jsonl", "--project", root).stdout
    chat_id = address.strip().removeprefix("/chats/")
    # Another chat takes a snapshot with the old index, and its deletion prunes.
    use(other := server.owner.new_chat(project), "bash", command="true")
    server.owner.api("DELETE", f"/chats/{other.id}")
    chat = server.owner.join(chat_id, after=len(server.owner.events(chat_id)))
    chat.turn("/undo")
    chat.turn("/undo")
    assert {path: content for path, (_, content) in tree(root).items()} == {
        "edited": b"before\r\n",
        "gone": False,
        "gone/deep": b"deep\n",
        "run": b"true\n",
        "replaced": b"file\n",
    }
    assert not (root / "run").stat().st_mode & 0o111
    assert "nothing to undo" in text_of(chat.turn("/undo"), "notice")
    chat.turn("/redo")
    chat.turn("/redo")
    assert tree(root) == left_as
