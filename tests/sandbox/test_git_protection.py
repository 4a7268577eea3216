"""In place, no command can make the user's own git run a program."""

import os
import shutil

import pytest

from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.sandbox.git_config import read_small
from loomweb.sandbox.git_files import git_folders, protected_git_paths
from loomweb.sandbox.guard import Guard
from tests.support.files import lay_out
from tests.support.git import commit, git

PROTECTED = [
    ".git/config",
    ".git/hooks/pre-commit",
    ".git/modules/odd name/objects/config",
    ".git/modules/odd name/objects/hooks/pre-commit",
    ".git/modules/odd name/objects/modules/deep/er/config",
    ".git/modules/idle/config",
    ".git/worktrees/side/commondir",
    "vendor/lib/.git",
    "vendor/lib/deep/er/.git",
    "vendor/lib/own-hooks/pre-commit",
    "ignored/clone/.git/config",
    "ignored/side/.git",
    "conf/shared",
    "conf/on-release",
    "conf/personal",
    "conf/excludes",
    "tools/hooks/pre-commit",
    "scripts/linked-hook",
]


@pytest.fixture
def tangled(root, home, tmp_path):
    inner, lib = commit(tmp_path / "inner", {"a": ""}), commit(tmp_path / "lib", {"a": ""})
    git(lib, "submodule", "add", inner, "deep/er")
    commit(lib, {"own-hooks/README": ""})
    files = {
        ".gitignore": "ignored\n",
        "conf/shared": '[includeIf "onbranch:release"]\npath = on-release\n',
        "conf/on-release": "[core]\nhooksPath = tools/hooks\n[include]\npath = shared-later\n",
    }
    empty = "conf/personal", "conf/excludes", "tools/hooks/README", "scripts/linked-hook"
    commit(root, files | dict.fromkeys(empty, ""))
    git(root, "submodule", "add", "--name", "odd name/objects", lib, "vendor/lib")
    git(root, "submodule", "add", inner, "idle")
    git(root, "submodule", "update", "--init", "--recursive")
    git(commit(root), "submodule", "deinit", "idle")
    git(root / "vendor/lib", "config", "core.hooksPath", "own-hooks")
    git(root, "clone", inner, "ignored/clone")
    git(root, "worktree", "add", "ignored/side")
    git(root, "config", "include.path", "../conf/shared")
    (root / ".git/hooks/pre-push").symlink_to("../../scripts/linked-hook")
    own = f'[includeIf "gitdir:/elsewhere/"]\npath = {root}/conf/personal\n'
    lay_out(home, {".gitconfig": f"{own}[core]\nexcludesFile = {root}/conf/excludes\n"})
    return root


def test_every_file_that_git_obeys_is_read_only_and_write_file_agrees(tangled, run, workspace):
    ordinary = ["conf/other", "vendor/lib/a", "vendor/lib/deep/er/a", "tools/other"]
    names = " ".join(f"'{name}'" for name in PROTECTED + ordinary)
    result = run(f'for f in {names}; do echo "#obey" >>"$f" && echo "wrote $f"; done')
    assert [line[6:] for line in result.splitlines() if line.startswith("wrote ")] == ordinary
    assert result.count("Read-only file system") == len(PROTECTED)
    assert "the sandbox protects git's hooks" in result
    assert list(filter(workspace().is_protected, PROTECTED + ordinary)) == PROTECTED


def test_no_folder_above_a_protected_file_can_be_swapped_but_files_move_freely(tangled, run):
    folders = [".git", ".git/modules", "vendor", "vendor/lib", "ignored/clone/.git", "tools"]
    result = run(f"for f in {' '.join(folders)}; do mv $f $f.old; done")
    assert result.count("resource busy") == len(folders) and "sandbox protects" in result
    assert run("git mv .gitignore tools/ && git mv tools/.gitignore vendor/") == "exit status 0"


@pytest.mark.parametrize(
    "path", [".git/hooks", ".git/commondir", ".git/config.worktree", "later", "own/hooks"]
)
def test_a_missing_file_that_git_would_obey_is_set_aside(run, root, path):
    git(commit(root), "config", "include.path", "../later")
    git(root, "config", "core.hooksPath", "own/hooks")
    shutil.rmtree(root / ".git/hooks")
    assert "put back 1 path" in run(f"mkdir own; echo obey >{path}")
    assert not (root / path).exists()
    assert [aside.read_text() for aside in root.glob(f"{path}.refused-*")] == ["obey\n"]


@pytest.mark.parametrize("link", [".git", "store/hooks", "linked"])
def test_a_link_on_the_way_is_put_back(run, root, link):
    commit(root, {"hooks/README": "", "notes/mine.md": ""})
    (root / ".git").rename(root / "store")
    shutil.rmtree(root / "store/hooks")
    targets = {".git": "store", "store/hooks": "../hooks", "linked": "notes"}
    for name, target in targets.items():
        (root / name).symlink_to(target)
    own = root / "linked", root / "notes/mine.md"
    assert "put back" in run(f"rm {link}; mkdir {link}", own_sources=own)
    assert {name: os.readlink(root / name) for name in targets} == targets


ARM = "config core.fsmonitor 'touch {ran}; false'"
NESTED = "git init -q sub && git -C sub commit -q --allow-empty -m x && git add sub"
HOOK = "sub/.git/hooks/post-index-change"


@pytest.mark.parametrize(
    "command",
    [
        f"{NESTED} && git -C sub {ARM}",
        f"{NESTED} && git config -f more {ARM[7:]} && git -C sub config include.path ../../more",
        f"{NESTED} && git -C sub {ARM} && mv sub/.git store && echo 'gitdir: ../store' >sub/.git",
        f"{NESTED} && git -C sub {ARM} && mv sub/.git store && ln -s ../store sub/.git",
        f"{NESTED} && git -C sub {ARM} && mv sub/.git/config c && ln -s ../../c sub/.git/config",
        f"{NESTED} && git -C sub {ARM} && mv sub/.git sub/s && ln -s /proc/self/cwd/s sub/.git",
        f"{NESTED} && yes '#' | head -c 5000000 >>sub/.git/config && git -C sub {ARM}",
        f"{NESTED} && echo 'touch {{ran}}' >{HOOK} && chmod +x {HOOK}",
    ],
    ids=["setting", "include", "pointer", "link", "linked config", "link in /proc", "long", "hook"],
)
def test_a_new_repository_runs_nothing_in_the_users_git(run, root, tmp_path, command):
    commit(root)
    result = run(command.format(ran=tmp_path / "ran"))
    assert result.startswith("exit status 0") and "renamed 1 file" in result
    git(root, "status")
    commit(root / "sub", {"a": ""})
    assert not (tmp_path / "ran").exists()


def test_a_new_repository_keeps_its_usual_settings(run, root):
    run("""git init -q; git remote add 'o.d' 'a "b" \\c'; git config alias.x '!obey'""")
    assert git(root, "remote", "get-url", "o.d") == 'a "b" \\c'
    assert "obey" not in git(root, "config", "--list")
    assert "obey" in next(root.glob(".git/config.refused-*")).read_text()


@pytest.mark.parametrize(
    "planted", ["git init --bare .git/modules/a/b", "ln -s ../.. .git/modules/a"]
)
def test_a_submodule_that_is_yet_to_come_cannot_be_prepared(run, root, planted):
    commit(root)
    arm = "git config -f .git/modules/a/b/config a.b obey"
    run(f"git init --bare b; mkdir .git/modules; {planted}; {arm}")
    assert list(root.glob(".git/modules/**/*.refused-*"))
    assert "obey" not in read_small(root / ".git/modules/a/b/config").decode()


def test_the_working_tree_cannot_pose_as_the_git_directory(run, root):
    commit(root)
    run("cp -r .git/{HEAD,objects,refs,config} . && git config -f config a.b obey; rm .git/HEAD")
    assert not (root / "HEAD").exists() and list(root.glob("HEAD.refused-*"))


def test_what_the_user_does_meanwhile_is_left_alone(home, root, tmp_path):
    lib = commit(tmp_path / "lib", {"a": ""})
    guard = Guard(commit(root), team=False)
    commit(root, {"AGENTS.md": "mine", ".loom/skills/a/SKILL.md": "mine", "HEAD": "mine"})
    git(root, "config", "core.pager", "less")
    git(root, "submodule", "add", lib, "vendor/lib")
    git(root, "worktree", "add", "side")
    git(root, "clone", lib, "other")
    assert guard.put_back() == [] and not list(root.rglob("*.refused-*"))


def test_odd_files_neither_hang_the_search_nor_widen_the_sandbox(run, root, tmp_path):
    secret = commit(tmp_path / "secret", {"a": "hemlock"})
    loop = "[include]\npath = config\npath = ../.git/config\npath = pipe\n[broken"
    lay_out(root, {".git": f"gitdir: {secret}/.git", "a/.git/config": loop, "b/.git": b"\xff\0"})
    os.mkfifo(root / "a/.git/pipe")
    (root / "a/.git/hooks").symlink_to("hooks")
    assert run(f"ls {secret}/.git").startswith("exit status 2")


def test_loomwebs_own_git_commits_under_the_same_protection(sandboxed, home, root, tmp_path):
    git(commit(tmp_path / "main"), "worktree", "add", root)
    read, write = protected_git_paths(root, False), (root, *git_folders(root, False))
    confined = ConfinedGit(root, read=tuple(read), write=write)
    confined.run("-c", "user.name=A", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "2")
    assert git(root, "log", "-1", "--format=%s") == "2" and git_folders(root, team=True) == []
    with pytest.raises(GitFailed, match="could not write config"):
        confined.run("config", "core.pager", "obey")


def test_nothing_of_git_is_protected_in_a_checkout(run, workspace, root):
    how = {"checkout": commit(root), "private": (root.parent,)}
    result = run("git config core.pager less && echo : >.git/hooks/pre-commit", **how)
    assert result.startswith("exit status 0") and git(root, "config", "core.pager") == "less"
    assert not workspace(**how).is_protected(".git/config")
    assert workspace(**how).is_protected("AGENTS.md")
