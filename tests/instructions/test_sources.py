import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loomweb.instructions import disk, imports
from loomweb.instructions.findings import findings_in
from loomweb.instructions.offer import read_offer
from loomweb.instructions.sources.nested import find_nested
from loomweb.instructions.tree import files_of
from tests.support.files import committed, git, lay_out, skill_files

ALL = ("claude", "nested", "rules", "commands")


def offer(root, files=None, sources=ALL, skill_dirs=(".loom/skills",)):
    lay_out(root, files)
    return read_offer(root, skill_dirs, sources=sources, nested=find_nested(files_of(root)))


def by_path(found):
    return {item.path: item for item in found.items}


def problems(found):
    return {problem.path: problem.message for problem in found.problems}


def pinned(item):
    return [file.path for file in item.files]


def test_adding_sources_changes_no_digest(root):
    files = {"AGENTS.md": "a", "CLAUDE.md": "c", "x/AGENTS.md": "x", ".claude/commands/go.md": "g"}
    before = offer(root, files | skill_files("s"), sources=())
    assert list(by_path(before)) == ["AGENTS.md", ".loom/skills/s"]
    after = offer(root)
    assert set(before.items) < set(after.items)
    assert after.summary == "AGENTS.md, 1 skill, CLAUDE.md, 1 nested notes file, 1 command"


@pytest.mark.parametrize(
    ("text", "imported"),
    [
        ("@docs/a.md", True),
        ("See @docs/a.md, then go.", True),
        ("- (@./docs/a.md#style)", True),
        ("**@DOCS/A.md**\r\n", True),
        ("| x | @docs/a.md |", True),
        ("`@docs/a.md`", False),
        ("``a ` @docs/a.md``", False),
        ("```\n@docs/a.md\n```", False),
        ("    @docs/a.md", False),
        ("<!-- @docs/a.md -->", False),
        ("me@docs/a.md", False),
        ("@docs and @someone", False),
    ],
)
def test_what_counts_as_an_import(root, text, imported):
    found = offer(root, {"CLAUDE.md": f"Notes\n\n{text}", "docs/a.md": "sloe"})
    assert found.items[0].imported == (("sloe",) if imported else ()) and not found.problems
    assert (root / "docs") not in found.sources


def test_imports_are_relative_to_their_file_and_a_loop_comes_once(root):
    files = {".claude/CLAUDE.md": "@../docs/a.md", "docs/a.md": "@b.md", "docs/b.md": "@a.md @c.md"}
    lay_out(root, files).joinpath("docs/c.md").symlink_to("../.claude/CLAUDE.md")
    assert pinned(offer(root).items[0]) == list(files)


def test_an_import_that_appears_later_changes_the_digest(root, monkeypatch):
    monkeypatch.setattr(disk, "SETTLING_NS", 0)
    before = offer(root, {"CLAUDE.md": "@later.md"})
    assert root / "later.md" in before.sources
    assert offer(root, {"later.md": "sloe"}).digest != before.digest


@pytest.mark.parametrize(
    ("named", "why"),
    [
        (".env", "git ignores"),
        ("link", "git ignores"),
        ("mine", "git ignores"),
        (".git/config", ".git"),
        ("to-git", ".git"),
        ("out", "leaves"),
        ("pipe", "regular"),
    ],
)
def test_a_bad_import_costs_that_item_alone(root, tmp_path, named, why):
    committed(root, {"AGENTS.md": "a", ".gitignore": ".env\n", "CLAUDE.md": f"@{named}"})
    lay_out(root, {".env": "KEY=1", "mine": "x", ".git/info/exclude": "mine\n"})
    targets = {"link": ".env", "to-git": ".git/config", "out": lay_out(tmp_path, {"o": ""}) / "o"}
    for name, target in targets.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    found = offer(root)
    assert list(by_path(found)) == ["AGENTS.md"] and why in problems(found)["CLAUDE.md"]


def test_ignoring_an_import_later_is_noticed(root, monkeypatch):
    monkeypatch.setattr(disk, "SETTLING_NS", 0)
    assert offer(root, {"CLAUDE.md": "@docs/a.md", "docs/a.md": "x"}).items
    assert not offer(root, {"docs/.gitignore": "a.md"}).items


def test_what_cannot_be_imported_is_a_warning(root):
    files = {"CLAUDE.md": "@~/.claude/mine.md @../up.md @/etc/hosts @a.png", "a.png": b"\x89\0\0\1"}
    [item] = offer(root, files).items
    assert pinned(item) == ["CLAUDE.md"]
    assert [finding.message.rpartition(" is ")[2] for finding in findings_in(item)] == [
        *["outside the project"] * 3,
        "not text",
    ]


def test_a_chain_of_imports_has_a_limit(root):
    chain = {f"{n}.md": f"@{n + 1}.md" for n in range(imports.MOST_FILES + 1)}
    assert "import 200" in problems(offer(root, chain | {"CLAUDE.md": "@0.md"}))["CLAUDE.md"]


def test_a_link_to_the_notes_beside_it_counts_once(root):
    lay_out(root, {"AGENTS.md": "a", "web/AGENTS.md": "w"})
    for folder in (root, root / "web"):
        (folder / "CLAUDE.md").symlink_to("AGENTS.md")
    assert {item.path: item.copies for item in offer(root).items} == {
        "AGENTS.md": ("CLAUDE.md",),
        "web/AGENTS.md": ("web/CLAUDE.md",),
    }


def test_nested_notes_are_those_that_git_would_show(tmp_path):
    root = tmp_path / "repository/package"
    committed(root.parent, {"package/built/AGENTS.md": "tracked", "other/AGENTS.md": "beside"})
    lay_out(root.parent, {".gitignore": "node_modules\nbuilt\n"})
    committed(root / "vendored", {"agents.MD": "inner", ".gitignore": "x", "x/AGENTS.md": "no"})
    files = {"node_modules/a/AGENTS.md": "no", "web/.claude/CLAUDE.md": "web", "a/AGENTS.md": "a"}
    found = offer(root, files | skill_files("s") | {".loom/skills/s/AGENTS.md": "in a skill"})
    assert {item.body: item.folder for item in found.items if item.kind == "notes"} == {
        "a": "a",
        "tracked": "built",
        "inner": "vendored",
        "web": "web",
    }
    assert "web/.claude/CLAUDE.md" not in by_path(offer(root, sources=["nested"]))


def test_a_project_that_a_repository_above_it_ignores_is_still_listed(tmp_path):
    git(lay_out(tmp_path / "home", {".gitignore": "*"}), "init", "-q")
    assert files_of(lay_out(tmp_path / "home/app", {"a/AGENTS.md": "a"})) == ["a/AGENTS.md"]


def test_listing_runs_nothing_that_the_repository_names(root):
    committed(root, {"a/AGENTS.md": "a"})
    git(root, "config", "core.fsmonitor", f"touch {root}/ran")
    assert offer(root).items and not (root / "ran").exists()
    subprocess.run(["git", "status"], cwd=root, capture_output=True)
    assert (root / "ran").exists()


@pytest.mark.parametrize(
    ("path", "head", "globs"),
    [
        (
            ".claude/rules/a.md",
            'paths:\n  - "src/**/*.{ts,tsx}"\n  - lib/*',
            "src/**/*.{ts,tsx} lib/*",
        ),
        (".claude/rules/deep/a.md", "paths: ['a b/*', \"/c\"]", None),
        (".cursor/rules/a.mdc", "globs: *.ts,*.{c,h}\r\nalwaysApply: false", "*.ts *.{c,h}"),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", ""),
        (".cursor/rules/a.mdc", "description: x\nglobs:", ""),
        (
            ".github/instructions/a.instructions.md",
            "applyTo: '**/*.py, docs/**'",
            "**/*.py docs/**",
        ),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', ""),
        (".github/copilot-instructions.md", "x: y", ""),
    ],
)
def test_the_paths_that_a_rule_names(root, path, head, globs):
    [rule] = offer(root, {path: f"\ufeff---\n{head}\n---\nUse sloe."}).items
    assert (rule.path, rule.body) == (path, "Use sloe.")
    assert rule.globs == (("a b/*", "c") if globs is None else tuple(globs.split()))


def test_a_command_is_named_by_its_path_and_gives_way_to_a_skill(root):
    files = {
        ".claude/commands/Git/Fix It.md": "---\nname: x\n---\nFix",
        ".cursor/commands/s.md": "S",
    }
    found = offer(root, files | skill_files("s"))
    assert [(i.name, i.model_invocable) for i in found.items] == [
        ("git-fix-it", False),
        ("s", True),
    ]
    assert problems(found) == {".cursor/commands/s.md": ".loom/skills/s already has the name s"}


def test_a_deep_or_endless_folder_of_rules_costs_only_itself(root):
    lay_out(root, {".claude/rules/a.md": "a", f".claude/rules/{'d/' * 70}b.md": "b"})
    (root / ".claude/rules/again").symlink_to(".")
    (root / ".claude/rules/out.md").symlink_to("/etc/hosts")
    found = offer(root, {".claude/rules/c.md": b"\0\1\2", ".claude/rules/open.md": "---\na: b"})
    assert list(by_path(found)) == [".claude/rules/a.md"]
    assert sorted(problems(found).values()) == [
        "it is a link that leaves the project",
        "it is not text",
        "it is over 64 folders deep",
        "its frontmatter never closes",
    ]


def test_too_many_files_cost_their_source_alone(root):
    found = offer(root, {"CLAUDE.md": "c"} | {f".claude/commands/{n}.md": "" for n in range(1001)})
    assert list(by_path(found)) == ["CLAUDE.md"]
    assert "no command loads" in problems(found)[".claude/commands"]


PLACES = st.sampled_from(
    [
        "CLAUDE.md",
        ".claude",
        ".claude/CLAUDE.md",
        ".claude/rules",
        ".claude/rules/r.md",
        "a",
        ".claude/commands/c.md",
        ".cursor/rules/r.mdc",
        "a/AGENTS.md",
        "a/CLAUDE.md",
        "a/.gitignore",
    ]
)
TARGETS = PLACES | st.sampled_from([".", "..", "../CLAUDE.md", "/etc/hosts", "\udcff", "x" * 300])
PIECES = st.sampled_from(["---\n", "paths: ", "`", "\n", " ", "*", "{", "\0"]) | st.text(max_size=3)
TEXTS = st.lists(PIECES | TARGETS.map(" @{} ".format), max_size=8).map("".join)
CONTENTS = st.binary(max_size=20) | TEXTS.map(lambda text: text.encode(errors="replace"))


def test_no_layout_of_the_new_sources_costs_another_item(tmp_path):
    root = tmp_path / "app"

    @settings(max_examples=150)
    @given(st.lists(st.tuples(PLACES, CONTENTS | TARGETS), max_size=7))
    def holds(entries):
        shutil.rmtree(root, ignore_errors=True)
        sound = offer(root, {"AGENTS.md": "a"} | skill_files("s"), sources=()).items
        for place, content in entries:
            path = root / place
            if os.path.lexists(path) or any(p.is_symlink() or p.is_file() for p in path.parents):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content) if isinstance(content, bytes) else path.symlink_to(content)
        found = offer(root)
        assert {item.digest for item in sound} <= {item.digest for item in found.items}
        for item in found.items:
            assert all(file.origin.startswith(f"{root}/") for file in item.files)
            assert "\0" not in "".join([item.body, *map(str, findings_in(item))]).encode().decode()

    holds()
