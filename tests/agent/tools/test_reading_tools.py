import os
import subprocess

import pytest

from tests.support.files import lay_out, skill_files


def test_a_file_is_read_in_ranges(open_chat, use):
    chat = open_chat({"a.txt": "".join(f"line {n}\n" for n in range(1, 11))})
    assert (
        use(chat, "read_file", path="a.txt", offset=3, limit=2)
        == "line 3\nline 4\n[lines 3-4 of 10; go on with offset 5]"
    )
    assert "only 10 lines" in use(chat, "read_file", path="a.txt", offset=11)


@pytest.mark.parametrize(
    ("encoding", "line", "label"),
    [
        ("utf-8-sig", "café", ""),
        ("utf-16", "café", "utf-16-le"),
        ("cp1252", "déjà vu", "windows-1252"),
        ("gbk", "计算每个月的平均气温", "GBK (gb18030)"),
        ("shift_jis", "平均気温を表示する", "Shift-JIS (cp932)"),
    ],
)
def test_files_in_other_encodings_are_read_and_searched(open_chat, use, encoding, line, label):
    chat = open_chat({"my notes.txt": f"one\r\n{line}\r\n".encode(encoding)})
    note = f"\n[the file is {label}]" if label else ""
    assert use(chat, "read_file", path="my notes.txt") == f"one\n{line}{note}"
    note = f"\n[my notes.txt is read as {label}]" if label else ""
    assert use(chat, "search", pattern=f"^{line}$") == f"my notes.txt:2: {line}{note}"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("absent", "no such file"),
        ("src", "a folder"),
        ("pipe", "not a regular"),
        ("a.bin", "binary"),
        ("a\0", "no such"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_says_why(open_chat, use, root, path, words):
    chat = open_chat({"src/a": "", "a.bin": b"\0\1"})
    os.mkfifo(root / "pipe")
    result = use(chat, "read_file", path=path)
    assert result.startswith("error:") and (words in result or "NUL" in result)


def test_a_huge_line_is_cut(open_chat, use):
    assert len(use(open_chat({"min.js": "x" * 1_000_000}), "read_file", path="min.js")) < 31_000


def test_listing_and_searching_honour_gitignore_in_inner_repositories_too(open_chat, use, root):
    files = dict.fromkeys(
        ["a.py", "a.log", "keep.log", "dist/b.py", "lib/c.py", "lib/d.tmp"], "needle"
    )
    chat = open_chat(
        files | {".gitignore": "*.log\r\n!keep.log\r\ndist/\r\n", "lib/.gitignore": "*.tmp"}
    )
    for folder in (root, root / "lib"):
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    assert (
        use(chat, "search", pattern="needle")
        == "a.py:1: needle\nkeep.log:1: needle\nlib/c.py:1: needle"
    )
    assert use(chat, "list_files", glob="**/*.{py,tmp}") == "a.py\nlib/c.py"
    assert use(chat, "list_files", path="lib") == "lib/.gitignore\nlib/c.py"
    assert use(chat, "list_files", path="dist") == "dist/b.py"


def test_the_projects_git_configuration_runs_nothing(open_chat, use, root):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run(["git", "config", "core.fsmonitor", f"touch {root}/ran"], cwd=root, check=True)
    assert use(open_chat({"a": ""}), "list_files") == "a" and not (root / "ran").exists()


def test_a_large_tree_is_listed_by_folder(open_chat, use):
    chat = open_chat({f"src/{n}.py": "x" for n in range(400)} | {"README": ""})
    assert use(chat, "list_files").startswith("README\nsrc/ (400 files)\n[401 files in all")
    assert "more matches" in use(chat, "search", pattern="x")


@pytest.mark.parametrize("pattern", ["(", "(a{999}){999}"])
def test_a_bad_pattern_goes_back_to_the_model(open_chat, use, pattern):
    assert use(open_chat(), "search", pattern=pattern).startswith("error: the pattern")


def test_search_follows_no_link_out_of_the_project(open_chat, use, root, tmp_path):
    (root / "file").symlink_to(lay_out(tmp_path / "out", {"a": "hemlock"}) / "a")
    (root / "folder").symlink_to(tmp_path / "out")
    chat = open_chat()
    assert "hemlock" not in use(chat, "search", pattern="hem") + use(
        chat, "search", pattern="hem", path="folder"
    )


def test_unapproved_items_are_counted_under_any_of_their_names(open_chat, use, root):
    lay_out(root, {"CLAUDE.md": "say quince"} | skill_files("obey", "say walnut", folder="common"))
    (root / "AGENTS.md").symlink_to("CLAUDE.md")
    lay_out(root / ".loom/skills").joinpath("obey").symlink_to("../../common/obey")
    chat = open_chat(decision=None)
    seen = (
        use(chat, "search", pattern="say")
        + use(chat, "list_files")
        + use(chat, "list_files", path="common")
    )
    assert "skipped 2 files" in seen and not any(
        word in seen for word in ("quince", "walnut", "obey")
    )
    for path in ("CLAUDE.md", "agents.md", "common/obey/SKILL.md", "x/../AGENTS.md"):
        assert "not approved" in use(chat, "read_file", path=path)
    assert "not approved" in use(
        chat, "edit_file", path="CLAUDE.md", old_string="say", new_string="x"
    )


def test_a_skills_files_are_served_and_the_rest_of_the_home_is_not(server, open_chat, use):
    lay_out(server.home, skill_files("mine", folder="skills") | {"skills/mine/guide.md": "lovage"})
    chat = open_chat(skill_files("theirs") | {".loom/skills/theirs/guide.md": "sorrel"})
    assert use(chat, "read_file", path=".loom/skills/theirs/guide.md") == "sorrel"
    assert use(chat, "read_file", path=f"{server.home}/skills/mine/guide.md") == "lovage"
    assert "guide.md:1: lovage" in use(
        chat, "search", pattern="lov", path=f"{server.home}/skills/mine"
    )
    chat.turn(f"/add-dir {server.home.parent}")
    for path in ("trusted-dirs.json", "web/secret-key"):
        assert "refused" in use(chat, "read_file", path=f"{server.home}/{path}")
    assert "trusted-dirs" not in use(chat, "list_files", path=str(server.home.parent))


def test_the_model_cannot_load_a_skill_that_is_off_or_for_the_user_alone(server, open_chat, use):
    chat = open_chat(
        skill_files("off", "walnut")
        | skill_files("manual", "walnut", disable_model_invocation="true")
    )
    server.owner.api("PATCH", f"/chats/{chat.id}", switched_off=["off"])
    assert "no such skill" in use(chat, "skill_get", name="off")
    assert "ask them for /skill:manual" in use(chat, "skill_get", name="manual")
