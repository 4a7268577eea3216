import os
from contextlib import suppress

import psutil
import pytest

from tests.support.files import lay_out, skill_files
from tests.support.git import commit, git
from tests.support.server import of_type, text_of, wait_for

pytestmark = pytest.mark.usefixtures("sandboxed")

MANY = "mkdir -p .venv/lib; for n in $(seq 60); do echo $n >.venv/lib/$n; done"


@pytest.fixture
def chat_in(server, root):
    commit(root, {"AGENTS.md": "quince", "a.txt": "old\n", "b.txt": "old\n"})
    project = server.owner.register(root)
    server.owner.decide(project)
    return lambda checkout=True: server.owner.new_chat(project, checkout=checkout)


def said(chat, command):
    return text_of(chat.turn(command), "notice")


def files_in(folder, revision="HEAD"):
    return git(folder, "show", "--name-only", "--format=", revision).split("\n")


@pytest.mark.parametrize("checkout", [True, False])
def test_diff_shows_the_whole_chat_with_own_edits_first_and_a_large_folder_as_a_line(
    chat_in, use, checkout
):
    chat = chat_in(checkout)
    assert "Nothing differs" in said(chat, "/diff")
    use(chat, "write_file", path="z.txt", content="new\n")
    use(chat, "bash", command=f"git add z.txt; git commit -qm z; rm b.txt; {MANY}")
    chat.turn("/clear")
    (chat.root / "a.txt").write_text("mine\n")
    listing, diff = (notice["text"] for notice in of_type(chat.turn("/diff"), "notice"))
    assert [" ".join(line.split()) for line in listing.splitlines()] == [
        "Edited by the agent",
        "added z.txt",
        "Changed by its commands",
        "deleted b.txt",
        "added .venv/ (60 files)",
        "Other changes",
        "modified a.txt",
    ]
    assert "+new" in diff and "-old\n+mine" in diff and ".venv" not in diff


def test_diff_names_a_file_that_is_too_long_to_show(chat_in, use):
    chat = chat_in()
    use(chat, "bash", command="echo more >>a.txt; seq 100000 >big.txt")
    assert said(chat, "/diff").endswith(
        "+more\n--- /dev/null\n+++ b/big.txt\n\\ The diff is too long to show\n"
    )


def test_no_git_command_names_an_item_that_is_not_approved(chat_in, root):
    chat = chat_in()
    lay_out(chat.root, skill_files("hemlock", "poison"))
    commit(root, skill_files("hemlock", "other poison"))
    told = [said(chat, command) for command in ("/diff", "/update", "/commit x", "/update")]
    assert "1 instruction file" in told[0] and "Nothing was merged" in told[1]
    assert "conflicts in (an instruction file)" in told[3]
    assert not any("hemlock" in text or "poison" in text for text in told)


def test_a_commit_takes_a_checkouts_changes_but_no_large_new_folder(chat_in, use):
    chat = chat_in()
    assert "nothing to commit" in said(chat, "/commit Nothing")
    use(chat, "bash", command=f"echo new >a.txt; rm b.txt; touch './-é *'; {MANY}")
    assert "Give the commit a message" in said(chat, "/commit")
    told = said(chat, "/commit --amend $(x)\n\nWhy it is so")
    assert "Committed 3 files" in told and "60 new files in .venv/" in told
    assert git(chat.root, "log", "-1", "--format=%B") == "--amend $(x)\n\nWhy it is so"
    assert git(chat.root, "status", "--porcelain") == "?? .venv/"


def test_in_place_a_commit_leaves_out_what_others_have_changed(chat_in, use, root):
    mine, theirs = chat_in(False), chat_in(False)
    use(mine, "bash", command="echo mine >a.txt; echo mine >new.txt")
    use(theirs, "bash", command="echo unfinished >b.txt; git add b.txt")
    assert "Left out 1 file that this chat did not change" in said(mine, "/commit Mine")
    assert files_in(root) == ["a.txt", "new.txt"]
    assert git(root, "status", "--porcelain") == "M  b.txt"


def test_in_place_a_file_that_became_a_folder_is_committed_and_back_again(chat_in, use, root):
    chat = chat_in(checkout=False)
    use(chat, "bash", command="rm b.txt; mkdir -p b.txt/deep; echo 1 >b.txt/deep/c")
    lay_out(root, {"b.txt/mine": "staged"})
    git(root, "add", "b.txt/mine")
    assert "Committed 2 files" in said(chat, "/commit Folder")
    assert files_in(root) == ["b.txt", "b.txt/deep/c"]
    assert git(root, "status", "--porcelain") == "A  b.txt/mine"
    git(root, "rm", "-qf", "b.txt/mine")
    use(chat, "bash", command="rm -r b.txt; echo again >b.txt")
    assert "Committed 2 files" in said(chat, "/commit File")
    assert git(root, "status", "--porcelain") == ""


def test_in_place_a_file_that_became_an_empty_folder_is_named(chat_in, use, root):
    chat = chat_in(checkout=False)
    use(chat, "bash", command="rm b.txt; mkdir b.txt; echo new >new.txt")
    told = said(chat, "/commit Empty")
    assert (
        "Nothing was committed" in told and "an empty or ignored folder has replaced b.txt" in told
    )
    assert git(root, "diff", "--cached", "--name-only") == ""
    (root / "b.txt").rmdir()
    assert "Committed 2 files" in said(chat, "/commit Gone")


@pytest.mark.parametrize("checkout", [True, False])
def test_a_commit_that_fails_leaves_nothing_staged(chat_in, use, checkout):
    chat = chat_in(checkout)
    use(chat, "bash", command="echo new >new.txt")
    branch = git(chat.root, "symbolic-ref", "HEAD")
    (chat.root / f".git/{branch}.lock").touch()
    assert "Nothing was committed" in said(chat, "/commit Locked")
    assert git(chat.root, "status", "--porcelain") == "?? new.txt"


def test_a_checkouts_configuration_runs_nothing_outside_the_sandbox(chat_in, use, root, tmp_path):
    chat, mark = chat_in(), tmp_path / "mark"
    settings = "".join(
        f"git config {key} 'touch {mark}; cat'; " for key in ("filter.x.clean", "core.fsmonitor")
    )
    use(chat, "bash", command=f"{settings} echo '* filter=x' >.gitattributes; echo new >a.txt")
    commit(root, {"c.txt": "theirs"})
    told = [said(chat, command) for command in ("/diff", "/commit x", "/update", "/deliver")]
    assert "now has" in told[-1] and not mark.exists()


def test_update_merges_the_projects_commits_and_they_are_not_the_chats_changes(chat_in, use, root):
    chat = chat_in()
    assert "no new commits" in said(chat, "/update")
    use(chat, "bash", command="echo mine >a.txt; git commit -qam mine; echo draft >d.txt")
    commit(root, {"b.txt": "theirs\n"})
    assert "Brought in 1 commit" in said(chat, "/update")
    assert (chat.root / "b.txt").read_text() == "theirs\n"
    diff = said(chat, "/diff")
    assert "a.txt" in diff and "d.txt" in diff and "b.txt" not in diff


def test_update_overwrites_no_edit_and_a_conflict_is_not_committed(chat_in, use, root):
    chat = chat_in()
    use(chat, "write_file", path="a.txt", content="mine\n")
    commit(root, {"a.txt": "theirs\n"})
    assert "Nothing was merged" in said(chat, "/update")
    assert (chat.root / "a.txt").read_text() == "mine\n"
    chat.turn("/commit Mine")
    assert "conflicts in a.txt" in said(chat, "/update")
    assert "conflicts are left in a.txt" in said(chat, "/commit Too early")
    git(chat.root, "add", "a.txt")
    assert "conflicts are left in a.txt" in said(chat, "/commit Staged")
    assert "still open" in said(chat, "/update")
    (chat.root / "a.txt").write_text("mine\n")
    assert "Committed" in said(chat, "/commit Merge")
    assert len(git(chat.root, "log", "-1", "--format=%P").split()) == 2


def test_deliver_gives_the_project_the_branch_and_replaces_only_the_chats_own_commits(
    server, chat_in, use, root
):
    chat = chat_in()
    assert "no commit of its own" in said(chat, "/deliver")
    use(chat, "bash", command="echo 1 >a.txt; git commit -qam one; touch draft")
    assert "Uncommitted changes to 1 file are left out" in said(chat, "/deliver")
    assert git(root, "show", f"{chat.branch}:a.txt") == "1"
    assert git(root, "status", "-sb") == "## main" and "now has" in said(chat, "/deliver")

    use(chat, "bash", command="rm draft; git commit -q --amend -m amended")
    assert "now has" in said(chat, "/deliver")
    git(root, "switch", "-q", chat.branch)
    commit(root, {"b.txt": "by hand"}, "by hand")
    git(root, "switch", "-q", "main")
    assert "was not changed" in said(chat, "/deliver")
    assert git(root, "log", "--format=%s", chat.branch).split("\n") == [
        "by hand",
        "amended",
        "start",
    ]
    server.owner.api("DELETE", f"/chats/{chat.id}")  # all its work is in the project


@pytest.mark.parametrize("command", ["/commit x", "/update", "/deliver", "/push"])
def test_a_read_only_chat_changes_no_repository(server, chat_in, command):
    chat = chat_in()
    server.owner.api("PATCH", f"/chats/{chat.id}", read_only=True)
    assert "read-only" in said(chat, command)


def test_a_package_is_committed_from_a_checkout_and_not_in_place(server, root, use):
    project = server.owner.register(commit(root, {"web/a.txt": "old"}) / "web")
    assert "its own checkout" in said(server.owner.new_chat(project), "/commit x")
    chat = server.owner.new_chat(project, checkout=True)
    use(chat, "write_file", path="a.txt", content="new")
    use(chat, "write_file", path="../notes.md", content="new")
    assert "agent\n  added     notes.md\n  modified  web/a.txt" in said(chat, "/diff")
    assert "with /push" in use(chat, "bash", command="git push")
    chat.turn("/commit New")
    chat.turn("/deliver")
    assert files_in(root, chat.branch) == ["notes.md", "web/a.txt"]


def test_a_project_with_no_repository_has_a_diff_and_says_why_it_cannot_commit(open_chat, use):
    chat = open_chat({"a.txt": "old\n"})
    use(chat, "write_file", path="a.txt", content="new\n")
    assert "+new" in said(chat, "/diff") and "not in a git repository" in said(chat, "/commit x")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("git switch -q main", "is on `main`"),
        ("git switch -qc side main; git commit -q --allow-empty -m side", "lacks commits"),
        ("git switch -q --detach main", "is on no branch"),
        ("git rebase -qf --exec false main", "rebase is still open"),
    ],
)
def test_delivered_work_stays_when_the_checkout_leaves_its_branch(
    chat_in, use, root, command, cause
):
    chat = chat_in()
    use(chat, "bash", command="echo 1 >a.txt; git commit -qam one")
    chat.turn("/deliver")
    use(chat, "bash", command=command)
    assert cause in said(chat, "/deliver")
    assert git(root, "log", "-1", "--format=%s", chat.branch) == "one"


def test_work_on_another_branch_is_sent_and_called_so(chat_in, use, root):
    chat = chat_in()
    use(chat, "bash", command="git switch -qc side; echo 1 >a.txt")
    assert all("is on `side`" in said(chat, command) for command in ("/commit one", "/deliver"))
    git(root, "merge", "-q", chat.branch)
    chat.turn("/update")
    assert "now has" in said(chat, "/deliver")


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [("local", "local"), ("local/a", "local/a"), ("local/a", "local"), ("local", "local/a")],
)
def test_update_replaces_no_ignored_file(chat_in, root, mine, theirs):
    chat = chat_in()
    lay_out(chat.root, {".git/info/exclude": "local\n", mine: "the only copy"})
    commit(root, {theirs: "theirs"})
    assert "would replace local" in said(chat, "/update")
    assert (chat.root / mine).read_text() == "the only copy"
    (chat.root / "local").rename(chat.root / "aside")
    assert "Brought in" in said(chat, "/update")


def test_a_long_refusal_is_not_cut_inside_an_items_name(chat_in, root):
    chat = chat_in()
    files = {f".loom/skills/{'hemlock' * 8}/{'hemlock' * 20}{n}": "x" for n in range(10, 22)}
    lay_out(chat.root, files)
    commit(root, dict.fromkeys(files, "y"))
    told = said(chat, "/update")
    assert "Nothing was merged" in told and "hemlock" not in told


def gits_of(server, *words):
    """The server's git processes that have one of these words among their arguments."""
    found = []
    for child in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if child.name() == "git" and set(words) & set(child.cmdline()):
                found.append(child)
    return found


@pytest.mark.parametrize("command", ["/diff", "/commit x", "/update", "/deliver", "/push"])
def test_stop_ends_a_git_that_reads_and_nothing_is_changed(chat_in, use, server, root, command):
    chat = chat_in()
    use(chat, "bash", command="echo mine >a.txt; git commit -qam mine; echo draft >d.txt")
    commit(root, {"c.txt": "theirs\n"})
    before = git(chat.root, "rev-parse", "HEAD"), git(root, "branch")
    (chat.root / ".git/info").mkdir(exist_ok=True)
    (slow := chat.root / ".git/info/exclude").unlink(missing_ok=True)
    os.mkfifo(slow)  # git waits on it for ever
    chat.send("send", text=command)
    wait_for(lambda: gits_of(server, "status", "--raw", "--exclude-standard"))
    chat.send("stop")
    frames = chat.read_to("turn_end")
    assert frames[-1]["reason"] == "stopped" and not of_type(frames, "notice")
    wait_for(lambda: not gits_of(server, "status", "--raw", "--exclude-standard"))
    slow.unlink()
    assert (git(chat.root, "rev-parse", "HEAD"), git(root, "branch")) == before
    assert "Committed 1 file" in said(chat, "/commit Next")


def test_a_command_whose_start_a_stop_overtakes_ends_as_stopped(chat_in, server):
    chat = chat_in()
    lay_out(chat.root, {"a.txt": "new\n"})
    wish = f"Chat.objects.filter(id='{chat.id}').update(stopping=True)"
    server.run("shell", "-c", f"from loomweb.chat.models import Chat; {wish}")
    assert chat.turn("/commit Early")[-1]["reason"] == "stopped"
    assert "Committed 1 file" in said(chat, "/commit Next")


WAITING = "touch .git/waits; until [ -e .git/go ]; do sleep 0.05; done; cat"


def stopped_in_a_filter(chat, command):
    chat.send("send", text=command)
    wait_for((chat.root / ".git/waits").exists)
    chat.send("stop")


def commit_stopped_at(chat, slow):
    lay_out(chat.root, {".git/info/attributes": f"{slow} filter=x"})
    # Only the git that writes is held up.
    git(
        chat.root, "config", "filter.x.clean", f"if [ -e .git/index.lock ]; then {WAITING}; fi; cat"
    )
    stopped_in_a_filter(chat, "/commit Slow")


@pytest.mark.parametrize("checkout", [True, False])
@pytest.mark.parametrize(
    "slow", ["new.txt", "a.txt"]
)  # `git add` reads one, `git commit` the other
def test_stop_ends_a_commit_that_git_is_writing_and_leaves_no_lock(chat_in, use, checkout, slow):
    chat = chat_in(checkout)
    use(chat, "bash", command="echo new >new.txt; echo longer >a.txt")
    before = git(chat.root, "rev-parse", "HEAD"), git(chat.root, "ls-files", "--stage")
    commit_stopped_at(chat, slow)
    frames = chat.read_to("turn_end")
    assert frames[-1]["reason"] == "stopped" and not of_type(frames, "notice")
    assert not list((chat.root / ".git").rglob("*.lock"))
    assert (git(chat.root, "rev-parse", "HEAD"), git(chat.root, "ls-files", "--stage")) == before
    (chat.root / ".git/go").touch()
    assert "Committed 2 files" in said(chat, "/commit Next")


def test_a_stopped_commit_leaves_staged_what_was_staged_and_no_more(chat_in, use):
    chat = chat_in()
    use(chat, "bash", command="echo longer >a.txt; echo 1 >b.txt; git add b.txt; echo 2 >>b.txt")
    commit(chat.root / "inner", {"c.txt": "a repository of its own"})
    before = git(chat.root, "ls-files", "--stage")
    commit_stopped_at(chat, "a.txt")
    assert chat.read_to("turn_end")[-1]["reason"] == "stopped"
    assert git(chat.root, "ls-files", "--stage") == before


@pytest.mark.parametrize("checkout", [True, False])
def test_a_stopped_commit_still_tracks_what_a_file_or_folder_replaced(chat_in, use, root, checkout):
    commit(root, {"lib/c.txt": "old\n"})
    chat = chat_in(checkout)
    swap = "rm -r b.txt lib; mkdir b.txt; echo 1 >b.txt/d; echo 2 >lib"
    use(chat, "bash", command=f"echo longer >a.txt; {swap}")
    before = git(chat.root, "ls-files", "--stage")
    commit_stopped_at(chat, "a.txt")
    assert chat.read_to("turn_end")[-1]["reason"] == "stopped"
    assert git(chat.root, "ls-files", "--stage") == before
    (chat.root / ".git/go").touch()
    assert "Committed 5 files" in said(chat, "/commit Next")


def test_a_merge_that_git_is_writing_outlasts_a_stop_and_is_told(chat_in, server, root):
    chat = chat_in()
    commit(root, {"c.txt": "theirs\n"})
    lay_out(chat.root, {".git/info/attributes": "c.txt filter=x"})
    git(chat.root, "config", "filter.x.smudge", WAITING)
    stopped_in_a_filter(chat, "/update")
    assert not psutil.wait_procs(gits_of(server, "merge"), timeout=1)[0]
    (chat.root / ".git/go").touch()
    assert "Brought in 1 commit" in text_of(chat.read_to("turn_end"), "notice")
    assert git(chat.root, "status", "--porcelain") == ""
