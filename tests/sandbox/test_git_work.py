"""Ordinary work with git is done whole, or not at all."""

from pathlib import Path

import pytest

from loomweb.sandbox.workspace import ToolError
from tests.support.files import lay_out
from tests.support.git import commit, git


def version(word):
    return dict.fromkeys(["AGENTS.md", ".loom/skills/a/SKILL.md", "hooks/check", "a"], word)


@pytest.fixture
def cloned(root, tmp_path):
    """On `main`. The remote, which a command may read, has a branch `next` that differs in all."""
    origin = commit(tmp_path / "origin", version("old"))
    git(origin, "switch", "-c", "next")
    git(commit(origin, version("new"), "next"), "switch", "main")
    git(root, "clone", origin, ".")
    return {"added": (origin,)}


@pytest.mark.parametrize(
    ("command", "branch"),
    [
        ("git switch next", "next"),
        ("git checkout --track origin/next", "next"),
        ("git -C . switch -c mine -t origin/next", "mine"),
        ("git switch -c mine origin/next", "mine"),
        ("git pull origin next", "main"),
        ("touch b; git add b; git commit -m b; git rebase origin/next", "main"),
        ("git checkout origin/next . && git stash && git stash pop && git commit -am 2", "main"),
    ],
)
def test_git_changes_instruction_sources_with_the_rest(cloned, run, root, command, branch):
    git(root, "config", "branch.autoSetupMerge", "always")
    result = run(command, **cloned)
    assert result.startswith("exit status 0") and "[the sandbox" not in result
    assert git(root, "branch", "--show-current") == branch and not git(root, "status", "-s")
    assert {name: (root / name).read_text() for name in version("")} == version("new")


def test_a_clone_into_an_empty_project_is_whole(run, root, tmp_path):
    origin = commit(tmp_path / "origin", version("old"))
    assert run(f"git clone -q {origin} .", added=(origin,)) == "exit status 0"
    assert git(root, "status", "-sb") == "## main...origin/main"


@pytest.mark.parametrize(
    "action",
    [
        "switch next",
        "checkout -b mine origin/next",
        "pull origin next",
        "merge origin/next",
        "rebase origin/next",
        "reset --hard origin/next",
        "cherry-pick origin/next",
    ],
)
def test_what_would_change_a_tracked_hook_does_nothing(cloned, run, root, action):
    git(root, "config", "core.hooksPath", "hooks")
    result = run(f"git {action}", **cloned)
    assert "did nothing: the sandbox protects hooks/check" in result
    assert git(root, "status", "-sb") == "## main...origin/main"


def test_tracked_hooks_hinder_nothing_that_leaves_them_alone(cloned, run, root):
    git(root, "config", "core.hooksPath", "hooks")
    steps = (
        "switch -c next",
        "checkout origin/next -- a",
        "stash",
        "stash pop",
        "commit -am a",
        "switch -",
        "pull",
        "merge next",
        "rebase",
        "reset --hard HEAD~",
    )
    assert run(" && ".join(f"git {step}" for step in steps), **cloned).startswith("exit status 0")
    lay_out(root, {"hooks/check": "the user's", "a": "the user's"})
    assert "did nothing" in run("git stash") and not git(root, "stash", "list")


def test_worktrees_are_made_whole_and_never_half_removed(run, root, tmp_path):
    git(commit(root, version("old")), "worktree", "add", tmp_path / "users")
    assert run("git worktree add -q side && git worktree add -q /tmp/gone") == "exit status 0"
    assert run("git -C side commit -q --allow-empty -m 2") == "exit status 0"
    assert "did nothing" in run("git worktree remove side")
    run("rm -r /tmp/gone && git worktree prune")
    assert sorted(path.name for path in root.glob(".git/worktrees/*")) == ["side", "users"]
    assert not git(root / "side", "status", "-s") and not git(tmp_path / "users", "status", "-s")


def test_a_submodule_takes_commits_also_as_a_project_of_its_own(run, root, tmp_path):
    git(commit(root), "submodule", "add", commit(tmp_path / "lib", {"a": ""}), "vendor/lib")
    command = "echo $RANDOM >>a && git commit -qam more"
    assert run(f"cd vendor/lib && {command}") == "exit status 0"
    assert run(command, root=root / "vendor/lib") == "exit status 0"
    for action in ("rm -f vendor/lib", "submodule deinit -f --all", "submodule update"):
        assert "did nothing" in run(f"git {action}") and (root / "vendor/lib/a").exists()
    assert "sandbox protects" in run("git config a.b c", root=root / "vendor/lib")


@pytest.mark.parametrize("linked", [False, True], ids=["repository", "linked worktree"])
def test_a_package_reads_its_repository_and_writes_only_itself(
    run, workspace, root, tmp_path, linked
):
    main = commit(tmp_path / "main" if linked else root, {"web/hooks/a": "", "api/b": "quince"})
    if linked:
        git(main, "worktree", "add", root)
    git(main, "config", "core.hooksPath", "web/hooks")
    how = {"root": root / "web", "repository": root}
    result = run("touch new && git status -s && git log --format=%s && cat ../api/b", **how)
    assert result == "exit status 0\n?? new\nstart\nquince"
    for command in ("git add new", "touch ../api/c", "touch hooks/pre-commit"):
        assert "one package of a repository" in run(command, **how)
    assert workspace(**how).read("../api/b").file.content == b"quince"
    assert workspace(**how).is_protected("hooks/pre-commit")
    with pytest.raises(ToolError, match="can only be read"):
        workspace(**how).writable("../api/b")


def test_a_checkout_is_all_in_reach_and_a_link_in_it_reaches_nothing(
    run, workspace, root, tmp_path
):
    commit(root, {"web/a": "", "api/b": ""})
    secret = lay_out(tmp_path / "secret", {"a": "hemlock"})
    how = {"root": root / "web", "checkout": root}
    assert workspace(**how).writable("../api/b") == root / "api/b"
    run(f"echo 2 >../api/b; git commit -qam 2; cd ..; rm -r web; ln -s {secret} web", **how)
    assert git(root, "show", "HEAD:api/b") == "2"
    with pytest.raises(ToolError, match="outside the project"):
        run("cat a", **how)


@pytest.mark.parametrize(
    "files",
    [
        {".config/git/ignore": ".envrc"},
        {".gitconfig": "[core]\nexcludesFile = ~/list", "list": ".envrc"},
        {".config/git/config": "[core]\nexcludesFile = ~/list", ".gitconfig": "", "list": ".envrc"},
    ],
)
def test_the_users_ignore_list_holds_except_on_a_team_server(run, root, home, files):
    lay_out(home, files)
    lay_out(commit(root), {".envrc": ""})
    assert run("git status -s") == "exit status 0"
    assert run("git status -s", team=True) == "exit status 0\n?? .envrc"


def test_the_file_tools_and_undo_reach_the_rest_of_a_checkout(sandboxed, server, use, root):
    commit(root, {"web/a": "", "api/b": "quince"})
    project = server.owner.register(root / "web")
    made = server.owner.api("POST", "/chats", project=project, checkout=True)
    chat, file = server.owner.join(made["id"]), Path(made["root"]).parent / "api/b"
    assert "quince" in use(chat, "search", pattern="qui", path="..")
    use(chat, "write_file", path="../api/b", content="damson")
    assert file.read_text() == "damson"
    chat.turn("/undo")
    assert file.read_text() == "quince"
