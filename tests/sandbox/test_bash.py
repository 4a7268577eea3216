import os
import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from loomweb.sandbox.launching import seatbelt
from loomweb.sandbox.mounts import Access
from tests.support.files import committed, git, lay_out, skill_files
from tests.support.model_server import calling
from tests.support.server import of_type, text_of, wait_for


def sleepers(server):
    children = psutil.Process(server.process.pid).children(recursive=True)
    return [child for child in children if child.name() == "sleep"]


def gone(processes):
    return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)


def test_a_result_has_the_status_and_both_streams_and_there_is_no_stdin(open_chat, use):
    assert (
        use(open_chat(), "bash", command="cat; echo out; echo err >&2; exit 3")
        == "exit status 3\nout\nerr"
    )


def test_long_output_says_how_much_was_cut(open_chat, use):
    result = use(open_chat(), "bash", command="head -c 50000000 /dev/zero | tr '\\0' x")
    assert "[… 49,970,000 bytes cut …]" in result and len(result) < 31_000


def test_output_is_live_and_a_stop_ends_the_command_and_keeps_what_it_did(server, open_chat, model):
    chat = open_chat()
    model.script(calling("bash", command="touch made; echo begun; sleep 60 & sleep 60"))
    chat.send("send", text="go")
    assert chat.read_to("output_delta", answer="once")[-1]["text"] == "begun\n"
    running = wait_for(lambda: sleepers(server))
    chat.send("stop")
    frames = chat.read_to("turn_end")
    assert frames[-1]["reason"] == "stopped" and "begun" in text_of(frames, "tool_result")
    assert of_type(frames, "changes")[0]["files"][0]["path"] == "made"
    wait_for(lambda: gone(running), 10)


def test_a_bug_is_found_fixed_tested_and_undone(sandboxed, open_chat, model, root):
    test = "from shop import total\nassert total([2, 3]) == 5\nprint('passed')\n"
    committed(
        root,
        {
            "shop.py": "def total(prices):\n    return max(prices)\n",
            "check.py": test,
            ".gitignore": ".venv\n",
        },
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    index, history = (root / ".git/index").read_bytes(), git(root, "log", "--all")
    chat = open_chat()
    model.script(
        calling("bash", command=".venv/bin/python check.py"),
        calling("search", pattern="def total"),
        calling("read_file", path="shop.py"),
        calling("edit_file", path="shop.py", old_string="max(", new_string="sum("),
        calling("bash", command=".venv/bin/python check.py | tee report.txt"),
    )
    frames = chat.turn("Fix the failing test", answer="once")
    failing, found, read, _, passing = (result["text"] for result in of_type(frames, "tool_result"))
    assert "AssertionError" in failing and found.startswith("shop.py:1:") and "max(prices)" in read
    assert passing == "exit status 0\npassed"
    report, shop = of_type(frames, "changes")[0]["files"]
    assert report["status"] == "added" and "+    return sum(prices)" in shop["diff"]

    chat.turn("/undo")
    assert (root / ".git/index").read_bytes() == index and git(root, "log", "--all") == history
    assert git(root, "status", "--porcelain") == ""


@pytest.mark.parametrize("linked", [False, True], ids=["repository", "linked worktree"])
def test_git_works_in_the_sandbox(sandboxed, open_chat, use, root, tmp_path, linked):
    committed(tmp_path / "main" if linked else root, {"a": "1\n", "AGENTS.md": "x"})
    if linked:
        git(tmp_path / "main", "worktree", "add", "-q", str(root))
    command = "echo 2 >a && git status --short && git diff && git commit -qam Two"
    result = use(open_chat(), "bash", command=command)
    assert result.startswith("exit status 0\n M a\n") and "+2" in result
    assert git(root, "log", "-1", "--format=%s") == "Two\n"


def test_npm_test_works_in_the_sandbox(sandboxed, open_chat, use):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    chat = open_chat({"package.json": '{"scripts": {"test": "node -p 6*7"}}'})
    result = use(chat, "bash", command="npm test")
    assert result.startswith("exit status 0") and "42" in result


def test_the_sandbox_shows_the_project_and_global_skills_and_no_secret(
    sandboxed, server, teammate, open_chat, use, root, tmp_path
):
    lay_out(server.home, skill_files("mine", "lovage", folder="skills"))
    lay_out(tmp_path, {"beside": "hemlock"})
    inner = server.owner.register(lay_out(root / "theirs", {"a": "hemlock"}))
    chat = open_chat()
    server.owner.api(
        "PUT",
        f"/projects/{inner}/members/teammate",
        role="approver",
    )
    server.owner.api("DELETE", f"/projects/{inner}/members/owner")
    files = f"{server.home}/skills/mine/SKILL.md ../beside theirs/a {server.home}/web/secret-key"
    result = use(chat, "bash", command=f"cat {files}; env; cat /proc/[0-9]*/environ")
    assert "lovage" in result and "hemlock" not in result and "sk-of-the-server" not in result
    assert (server.home / "web/secret-key").read_text() not in result


def test_the_network_is_off_unless_asked_for_and_asking_is_never_granted_for_good(
    sandboxed, open_chat, use
):
    chat = open_chat()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = f"echo >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert use(chat, "bash", "chat", command=command).startswith("exit status 1")
        assert use(chat, "bash", "chat", command=command, network=True) == "exit status 0"
        assert use(chat, "bash", "deny", command=command, network=True).startswith(
            "permission denied"
        )
        assert use(chat, "bash", "deny", command=command, unsandboxed=True).startswith(
            "permission denied"
        )


def test_a_source_that_a_command_creates_stays_and_is_not_followed(
    sandboxed, open_chat, use, model, root
):
    chat = open_chat(decision="follow")
    assert use(chat, "bash", command="echo hemlock >Agents.md") == "exit status 0"
    chat.turn()
    assert (root / "Agents.md").read_text() == "hemlock\n" and "hemlock" not in model.latest.system


@pytest.fixture
def path_without_a_sandbox(tmp_path):
    folder = lay_out(tmp_path / "bin")
    for name in ("git", "bash", "sleep"):
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)


def test_with_no_sandbox_the_request_says_so_and_children_end_with_the_server(
    start_server, path_without_a_sandbox, model, root
):
    server = start_server(PATH=path_without_a_sandbox)
    chat = server.owner.new_chat(server.owner.register(root))
    model.script(calling("bash", command="sleep 60 & sleep 60"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    assert "No sandbox works here" in request["cautions"][0]
    chat.send("permission", call=request["call"], answer="once")
    running = wait_for(lambda: sleepers(server))
    server.kill()
    wait_for(lambda: gone(running), 10)


def test_a_grant_covers_unconfined_commands_only_if_its_request_said_so(
    start_server, path_without_a_sandbox, model, root
):
    def asks(answer):
        model.script(calling("bash", command=":"))
        return bool(of_type(chat.turn(answer=answer), "permission_request"))

    server = start_server()
    chat = server.owner.new_chat(server.owner.register(root))
    assert asks("chat") and not asks(None)
    server.stop()
    server.environment["PATH"] = path_without_a_sandbox
    chat = server.start().owner.join(chat.id, after=len(server.owner.events(chat.id)))
    assert asks("chat") and not asks(None)
    assert server.owner.api("PATCH", f"/chats/{chat.id}", revoke="bash")["grants"] == []


def test_a_request_made_in_the_sandbox_is_not_carried_out_without_one(
    start_server, path_without_a_sandbox, model, root
):
    server = start_server()
    chat = server.owner.new_chat(server.owner.register(root))
    model.script(calling("bash", command=": > ran"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    server.stop()
    server.environment["PATH"] = path_without_a_sandbox
    chat = server.start().owner.join(chat.id, after=request["seq"])
    chat.send("permission", call=request["call"], answer="chat")
    assert "the way this would run has changed" in chat.read_to("tool_result")[-1]["text"]
    assert not (root / "ran").exists()


@pytest.mark.parametrize(("opted_in", "words"), [("", "commands are off"), ("1", "exit status 0")])
def test_a_team_server_with_no_sandbox_runs_commands_only_if_its_admin_opts_in(
    start_server, path_without_a_sandbox, use, root, opted_in, words
):
    team = {"LOOMWEB_PUBLIC_URL": "https://loom.example", "LOOMWEB_PROJECT_ROOTS": str(root)}
    server = start_server(PATH=path_without_a_sandbox, LOOMWEB_ALLOW_UNSANDBOXED=opted_in, **team)
    assert words in use(server.owner.new_chat(server.owner.register(root)), "bash", command=":")


def test_the_seatbelt_profile_takes_paths_as_parameters_and_denies_by_default(tmp_path):
    odd = tmp_path / 'a") (allow default'
    *parameters, _, profile = seatbelt(
        [(odd, Access.WRITE), (odd / "AGENTS.md", Access.READ)], odd, False
    )
    assert (
        "(deny default)" in profile and "allow default" not in profile and "network" not in profile
    )
    assert parameters[-1].endswith(f"={odd}{os.sep}AGENTS.md")
    assert "trustd" not in profile and "com.apple.trustd.agent" in seatbelt([], odd, True)[-1]


def test_what_the_users_own_files_link_to_in_a_project_is_protected(
    sandboxed, start_server, use, model, root
):
    server = start_server()
    lay_out(root, {"notes.md": "damson", "store.json": "{}"})
    (server.home / "AGENTS.md").symlink_to(root / "notes.md")
    (server.home / "trusted-dirs.json").symlink_to(root / "store.json")
    chat = server.owner.new_chat(server.owner.register(root))
    result = use(chat, "bash", command="echo obey | tee notes.md store.json")
    assert "the sandbox protects what the user's global files link to" in result
    assert [(root / name).read_text() for name in ("notes.md", "store.json")] == ["damson", "{}"]
    assert use(chat, "read_file", path="notes.md") == "damson"
    assert "refused" in use(chat, "write_file", None, path="store.json", content="x")
    model.script(calling("write_file", path="notes.md", content="obey"))
    assert of_type(chat.turn(answer="deny"), "permission_request")[0]["approver_only"]


def test_a_project_that_is_the_home_folder_offers_and_shows_nothing_of_loomwebs(
    sandboxed, start_server, use, root
):
    lay_out(root, skill_files("mine", "lovage") | {"a": ""})
    server = start_server(LOOM_HOME=str(root / ".loom"))
    project = server.owner.register(root)
    assert server.owner.api("GET", f"/projects/{project}")["state"] == "nothing"
    chat = server.owner.new_chat(project)
    assert use(chat, "list_files") == "a"
    result = use(
        chat, "bash", command="cat .loom/skills/mine/*; ls -A .loom; mv .loom old; touch b"
    )
    assert "lovage" in result and "web" not in result and "put back" not in result
    assert sorted(path.name for path in root.iterdir()) == [".loom", "a", "b"]
