import os
import shutil

import pytest

from tests.support.files import lay_out
from tests.support.git import commit, git
from tests.support.server import text_of

pytestmark = pytest.mark.usefixtures("sandboxed")

WORKTREE = "echo trees >>.git/info/exclude; git worktree add -q --detach trees/a"


@pytest.fixture
def project(server, root):
    project = server.owner.register(commit(root, {"AGENTS.md": "quince", "a.txt": "old\n"}))
    server.owner.decide(project)
    return project


def refusal(client, method, route, **body):
    response = client.http.request(method, f"/api{route}", json=body or None)
    return response.status_code, response.json()["detail"]


def test_a_checkout_is_the_chats_own_and_inherits_approvals(server, project, root, model, use):
    one, two = (server.owner.new_chat(project, checkout=True) for _ in range(2))
    said = use(one, "bash", command="echo one >a.txt; git commit -qam one; git status -sb")
    assert f"## {one.branch}" in said and "quince" in model.latest.everything
    assert [(top / "a.txt").read_text() for top in (one.root, two.root, root)] == [
        "one\n",
        "old\n",
        "old\n",
    ]
    assert "No such file" in use(two, "bash", command=f"cat {one.root}/a.txt")
    assert "outside the project" in use(two, "read_file", path=f"{one.root}/a.txt")
    assert "one" in use(one, "read_file", path="a.txt")
    objects = [file for file in (one.root / ".git/objects").rglob("*") if file.is_file()]
    assert {file.stat().st_nlink for file in objects} == {1}


def test_a_fork_gets_a_copy_on_a_branch_of_its_own(server, project, use):
    chat = server.owner.new_chat(project, checkout=True)
    use(chat, "bash", command="git commit -q --allow-empty -m kept; echo draft >b.txt")
    fork = server.owner.api("POST", f"/chats/{chat.id}/fork", text="")
    (chat.root / "b.txt").write_text("later")
    assert fork["root"] != str(chat.root) and fork["branch"] != chat.branch
    assert git(fork["root"], "status", "-sb") == f"## {fork['branch']}\n?? b.txt"
    assert git(fork["root"], "log", "-1", "--format=%s") == "kept"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("touch new", "1 uncommitted change"),
        ("git switch -qc side; git commit -q --allow-empty -m x; git switch -q -", "1 commit"),
        ("echo x >a.txt; git stash -q", "1 stashed change"),
        (f"{WORKTREE}; touch trees/a/draft", "1 uncommitted change"),
        (f"{WORKTREE}; git -C trees/a commit -q --allow-empty -m x", "1 commit"),
        ("rm -r .git", "files that git can no longer account for"),
    ],
)
def test_work_that_is_nowhere_else_is_named_before_it_is_deleted(
    server, project, use, command, named
):
    chat = server.owner.new_chat(project, checkout=True)
    use(chat, "bash", command=command)
    status, said = refusal(server.owner, "DELETE", f"/chats/{chat.id}")
    assert status == 409 and named in said and chat.branch in said and chat.root.exists()
    server.owner.api("DELETE", f"/chats/{chat.id}?discard=true")
    assert not chat.root.exists()


def test_a_file_in_an_empty_submodule_is_work_too(server, project, root, tmp_path):
    git(root, "submodule", "add", commit(tmp_path / "lib"), "vendor/lib")
    commit(root)
    untouched, used = (server.owner.new_chat(project, checkout=True) for _ in range(2))
    server.owner.api("DELETE", f"/chats/{untouched.id}")
    (used.root / "vendor/lib/draft").write_text("mine")
    assert "1 uncommitted change" in refusal(server.owner, "DELETE", f"/chats/{used.id}")[1]


def test_an_untouched_checkout_goes_with_its_chat(server, project):
    chat = server.owner.new_chat(project, checkout=True)
    server.owner.api("DELETE", f"/chats/{chat.id}")
    assert not chat.root.exists()


@pytest.mark.parametrize(
    ("is_repository", "cause"), [(False, "not in a git repository"), (True, "no commit yet")]
)
def test_a_project_that_cannot_be_cloned_says_why(server, root, is_repository, cause):
    if is_repository:
        git(root, "init", "--quiet")
    project = server.owner.register(root)
    status, said = refusal(server.owner, "POST", "/chats", project=project, checkout=True)
    assert status == 422 and cause in said
    assert not list(server.home.glob(f"web/checkouts/{project}/*"))


@pytest.mark.parametrize("has_own_commit", [False, True])
def test_a_clone_that_borrows_its_objects_is_told_how_to_get_a_checkout(
    server, root, tmp_path, has_own_commit
):
    commit(root, {"a.txt": "one"})
    git(root, "clone", "--quiet", "--shared", ".", str(clone := tmp_path / "borrower"))
    if has_own_commit:
        commit(clone, {"b.txt": "two"})
    project = server.owner.register(clone)
    status, said = refusal(server.owner, "POST", "/chats", project=project, checkout=True)
    assert status == 422 and "borrows" in said and "git repack -a" in said
    git(clone, "repack", "-a")
    (clone / ".git/objects/info/alternates").unlink()
    assert (server.owner.new_chat(project, checkout=True).root / "a.txt").read_text() == "one"


def test_a_packages_checkout_holds_the_whole_repository(server, root, use):
    commit(root, {"web/a.txt": "lovage", "lib/b.txt": "sorrel"})
    chat = server.owner.new_chat(server.owner.register(root / "web"), checkout=True)
    said = use(chat, "bash", command="cat a.txt ../lib/b.txt; git commit -q --allow-empty -m x")
    assert said == "exit status 0\nlovagesorrel"


def test_a_repository_that_holds_another_persons_project_is_not_cloned(server, teammate, root):
    commit(root, {"web/a.txt": "lovage", "lib/b.txt": "sorrel"})
    teammate.register(root / "lib")
    for folder in (root / "web", root):
        project = server.owner.register(folder)
        assert refusal(server.owner, "POST", "/chats", project=project, checkout=True)[0] == 422


def test_a_projects_checkouts_have_a_budget(start_server, root):
    owner = start_server(LOOMWEB_CHECKOUTS_MIB="1").owner
    project = owner.register(commit(root))
    chat = owner.new_chat(project, checkout=True)
    lay_out(chat.root, {"large": "x" * 2**20})
    status, said = refusal(owner, "POST", "/chats", project=project, checkout=True)
    assert status == 409 and "Delete a chat" in said
    owner.api("DELETE", f"/chats/{chat.id}?discard=true")
    assert owner.new_chat(project, checkout=True).root.exists()


def test_undo_covers_all_of_a_packages_checkout_and_names_no_waiting_item(server, root, use):
    commit(root, {"web/a.txt": "old", "lib/b.txt": "old"})
    chat = server.owner.new_chat(server.owner.register(root / "web"), checkout=True)
    use(chat, "write_file", path="../lib/b.txt", content="new")
    skill = ".loom/skills/hemlock"
    use(chat, "bash", command=f"rm ../lib/b.txt; mkdir -p {skill}; echo x >{skill}/SKILL.md")
    assert "Restored: lib/b.txt" in text_of(chat.turn("/undo"), "notice")
    assert (chat.root.parent / "lib/b.txt").read_text() == "new"
    chat.turn("/undo")
    assert git(chat.root, "status", "--porcelain") == ""
    told = [e for e in server.owner.events(chat.id) if e["type"] in ("changes", "notice")]
    assert "hemlock" not in str(told)


def test_a_chat_whose_checkout_is_gone_says_so_and_its_fork_gets_a_new_one(server, project):
    chat = server.owner.new_chat(project, checkout=True)
    shutil.rmtree(chat.root)
    for text in ("hello", "/diff", "/deliver", "/undo"):
        assert "Fork this chat" in text_of(chat.turn(text), "notice")
    fork = server.owner.api("POST", f"/chats/{chat.id}/fork", text="")
    assert git(fork["root"], "status", "-sb") == f"## {fork['branch']}"


def test_a_moved_project_is_named_as_the_cause(server, project, root):
    chat = server.owner.new_chat(project, checkout=True)
    root.rename(root.with_name("moved"))
    assert "moved or deleted" in text_of(chat.turn("/update"), "notice")


def test_what_a_crash_left_goes_but_a_checkout_with_no_record_stays(server, project):
    chat = server.owner.new_chat(project, checkout=True)
    folder = lay_out(chat.root.parent, {"half-made/a": "x", "from-before-a-restore/a": "work"})
    for name in ("half-made", chat.root.name):
        (folder / f"{name}.unsettled").touch()
        os.utime(folder / f"{name}.unsettled", (0, 0))
    other = server.owner.new_chat(project, checkout=True)
    kept = {"from-before-a-restore", chat.root.name, other.root.name}
    assert {path.name for path in folder.iterdir()} == kept
