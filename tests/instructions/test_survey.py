"""Each file for an agent is an item, can be added, or is listed with the reason."""

import json

import pytest

from loomweb.instructions import tree
from loomweb.instructions.layouts import SkillDir
from loomweb.instructions.scan import main
from loomweb.instructions.survey import survey_of
from tests.support.files import lay_out, skill_files

SERVER = json.dumps({"mcpServers": {"crier": {"command": "true"}}})


def surveyed(root, files=None, skill_dirs=(".loom/skills",), sources=()):
    return survey_of(lay_out(root, files), skill_dirs, (), sources)


def test_scan_counts_what_is_not_added_and_reads_what_is(root, capsys):
    lay_out(root, {"CLAUDE.md": "x", "a/AGENTS.md": "y", ".mcp.json": SERVER, ".cursorrules": "z"})
    assert main([str(root), "--json", "--source", "nested", "--source", "mcp"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [item["path"] for item in report["items"]] == ["a/AGENTS.md", ".mcp.json#crier"]
    assert report["other_sources"] == [
        {"source": "claude", "count": 1, "usable": True},
        {"source": "other", "count": 1, "usable": False},
    ]
    main([str(root)])
    report = capsys.readouterr().out
    assert "offers nothing" not in report and "read unreviewed" in report


@pytest.mark.parametrize(
    ("path", "text", "sources", "words"),
    [
        (".claude/settings.json", '{"hooks": {}}', ["hooks"], "no hooks"),
        (".claude/settings.json", '\ufeff{"hooks": {}, "env": {}}', ["hooks", "settings"], "no "),
        (".claude/settings.json", "[" * 5000, ["settings"], "permission"),
        (".github/agents/critic.md", "x", ["agents"], "sub-agents"),
        ("web/GEMINI.md", "x", ["other"], "another agent"),
        (".vscode/mcp.json", SERVER, ["other"], ".mcp.json at the project’s top"),
        (".mcp.json", "{", ["other"], "would not load"),
        ("web/.claude/commands/go.md", "x", ["other"], "only at the project’s top"),
        ("tests/skills/a/SKILL.md", "x", ["other"], "among tests"),
        ("SKILL.md", "x", ["other"], "in a skill folder"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_not_used_has_its_reason(root, path, text, sources, words):
    survey = surveyed(root, {path: text, "docs/gemini.md": "x", "src/hooks/use.ts": "x"})
    assert [(each.path, each.source) for each in survey.unused] == [(path, s) for s in sources]
    assert all(words in each.reason for each in survey.unused) and not survey.addable_count


def test_what_only_repeats_an_item_is_not_offered(root):
    lay_out(root, {"AGENTS.md": "x", "a/AGENTS.md": "y", "a/CLAUDE.md": "@AGENTS.md\n"})
    lay_out(root, skill_files("tansy") | skill_files("tansy", folder=".agents/skills"))
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    lay_out(root / ".claude").joinpath("skills").symlink_to("../.loom/skills")
    survey = surveyed(root, sources=["nested"])
    assert (survey.addable_count, survey.unused) == (0, ())
    assert survey.copies == (".agents/skills/tansy", ".claude/skills", "CLAUDE.md", "a/CLAUDE.md")
    assert surveyed(root, {"a/CLAUDE.md": "@AGENTS.md\nAnd more."}, sources=["nested"]).addable


@pytest.mark.parametrize(
    ("added", "lacking"),
    [([], ["claude", "nested"]), (["nested"], ["claude"]), (["claude"], ["nested"])],
)
def test_a_nested_claude_md_takes_two_sources(root, added, lacking):
    survey = surveyed(root, {"web/CLAUDE.md": "x"}, sources=added)
    assert (survey.addable_count, survey.sources_to_add) == (1, lacking)


def test_skill_folders_are_offered_from_anywhere_but_not_their_variants(root):
    for name in "ab":
        lay_out(root, skill_files(name, folder="plugins/one/skills"))
    lay_out(root, skill_files("a", "Otherwise.", folder=".kiro/skills") | {".gitignore": "out\n"})
    survey = surveyed(root, skill_files("c", folder="out/skills"))
    assert survey.skill_dirs == (SkillDir("plugins/one/skills", 2),)
    assert [each.path for each in survey.unused] == [".kiro/skills/a/SKILL.md"]
    assert not surveyed(root, skill_dirs=["plugins/one/skills"]).addable_count


def test_a_tree_that_cannot_be_listed_says_why(root, monkeypatch):
    monkeypatch.setattr(tree, "own_path", lambda: str(root))
    survey = surveyed(root, {"CLAUDE.md": "x"})
    assert "git could not be run" in survey.error and survey.addable_count == 1
