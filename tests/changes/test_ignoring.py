import os

import pytest

from loomweb.changes.ignoring import visible_files
from loomweb.changes.snapshots import Snapshots
from loomweb.sandbox.reach import Reach
from tests.support.files import lay_out
from tests.support.git import commit, git
from tests.support.local_chat import LocalChat


@pytest.fixture
def visible(tmp_path):
    return lambda root, **reach: visible_files(root, Reach(root, tmp_path / "kept", **reach))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return lay_out(tmp_path / "me")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize("form", ["--index-version=2", "--index-version=4", "--split-index"])
def test_what_shows_is_what_git_shows(visible, root, home, object_format, form):
    git(root, "init", "-q", f"--object-format={object_format}")
    tracked = ["lib/tide.py", "lib/tidé.log", f"lib/{'long' * 50}", "z.tmp"]
    commit(root, dict.fromkeys(tracked, ""))
    rules = {".gitignore": "lib/\n!kept.tmp\n", ".git/info/exclude": "*.tmp\n!kept.bak"}
    others = ["lib/new", "lib/meant", "a.tmp", "kept.tmp", "a.bak", "kept.bak"]
    lay_out(root, rules | dict.fromkeys(others, ""))
    lay_out(home, {".config/git/ignore": "*.bak"})
    git(root, "add", "--force", "--intent-to-add", "lib/meant")
    git(root, "update-index", form)
    by_git = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    expected = {*tracked, ".gitignore", "lib/meant", "kept.tmp", "kept.bak"}
    assert visible(root) == set(by_git.split("\0")[:-1]) == expected


def test_a_parents_rules_count_only_where_the_chat_may_read_them(visible, root):
    commit(root, {"web/tracked.log": ""})
    lay_out(root, {".gitignore": "*.log\n/web/dist\n", "web/a.log": "", "web/dist/a": ""})
    assert visible(root / "web", repository=root) == {"tracked.log"}
    assert visible(root / "web") == {"tracked.log", "a.log", "dist/a"}


def test_a_project_that_its_parent_ignores_still_has_its_files(visible, root):
    lay_out(commit(root, {".gitignore": "scratch/\n"}), {"scratch/app/a": ""})
    assert visible(root / "scratch/app", repository=root) == {"a"}


def test_a_submodule_and_a_worktree_know_their_tracked_files(visible, root, tmp_path):
    library = commit(tmp_path / "library", {"a.log": ""})
    commit(library, {".gitignore": "*.log\n"})
    git(commit(root), "submodule", "add", "-q", library, "vendor/lib")
    lay_out(root, {".gitignore": "vendor/\n"})
    git(library, "worktree", "add", "-q", tmp_path / "linked")
    assert "vendor/lib/a.log" in visible(root) and "a.log" in visible(tmp_path / "linked")


def test_undo_covers_a_tracked_file_that_is_ignored(root, tmp_path):
    lay_out(commit(root, {"lib/a": "0", "lib/b": "0"}), {".gitignore": "lib/\n"})
    chat = LocalChat(root, tmp_path / "kept")
    chat.turn("echo 1 >lib/a; rm lib/b")
    assert chat.undo().endswith("Restored: lib/a, lib/b")


def test_no_link_or_pointer_leads_to_a_private_file(visible, root, tmp_path):
    private = commit(tmp_path / "private", {"hemlock": "secret", "rules": "*"})
    lay_out(commit(root, {"folder/hemlock": ""}), {"a": "", "inner/b": "", ".gitignore": "folder"})
    (root / "folder/hemlock").unlink()
    (root / "folder").rmdir()
    (root / "folder").symlink_to(private)
    (root / ".git/info/exclude").unlink(missing_ok=True)
    (root / ".git/info/exclude").symlink_to(private / "rules")
    lay_out(private, {".git/info/exclude": "*"})
    (root / "inner/.git").write_text(f"gitdir: {private}/.git")
    assert visible(root, private=(private,)) == {".gitignore", "a", "inner/b"}


def test_a_snapshot_reads_no_file_outside_its_project(sandboxed, root, tmp_path):
    """As if a folder had become a link after git looked at it."""
    private = lay_out(tmp_path / "private", {"key": "secret"})
    (root / "link").symlink_to(private)
    snapshots = Snapshots(Reach(root, tmp_path / "kept"))
    with pytest.raises(Exception, match="git failed"):
        snapshots.confined("hash-object", "link/key", input=b"")
    assert snapshots.git.run("hash-object", "link/key", tree=root)


@pytest.mark.parametrize("damage", [b"", b"DIRC\0\0\0\4\xff\xff\xff\xff" + b"\x80" * 999, None])
def test_a_damaged_index_hides_nothing(visible, root, damage):
    index = commit(root, {"a": ""}) / ".git/index"
    index.unlink()
    os.mkfifo(index) if damage is None else index.write_bytes(damage)
    assert visible(root) == {"a"}
