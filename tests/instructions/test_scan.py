import json
import os
import subprocess

import pytest

from loomweb.base.errors import BadInput
from loomweb.base.paths import typed_path, typed_skill_dir
from loomweb.instructions.scan import main
from tests.support.files import lay_out, skill_files
from tests.support.server import LOOMWEB


def test_the_report_lists_items_warnings_and_other_folders(root, capsys):
    lay_out(root, {"AGENTS.md": "x"} | skill_files("a", description="Tidies\x1b[2J"))
    lay_out(root, skill_files("b", folder=".claude/skills"))
    assert main([str(root)]) == 0
    report = capsys.readouterr().out
    assert "offers AGENTS.md, 1 skill" in report and ".claude/skills: 1 skill" in report
    assert "\x1b" not in report and "a: Tidies⟨U+001B⟩" in report


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (skill_files("a", "<!-- a comment --> https://example.com"), 0),
        (skill_files("a", "a\u200bb"), 1),
        ({"AGENTS.md/inner": "a folder"}, 1),
    ],
)
def test_check_fails_on_problems_and_hidden_characters(root, files, status):
    assert main([str(lay_out(root, files)), "--check"]) == status


def test_another_folder_can_be_scanned(root, capsys):
    main(
        [str(lay_out(root, skill_files("a", folder="skills"))), "--json", "--skill-dir", "skills/"]
    )
    assert json.loads(capsys.readouterr().out)["items"][0]["path"] == "skills/a"


@pytest.mark.parametrize(
    "typed", ["~/my app", " '~/my app/' ", '"~/my app"\n', "~/my\\ app", "~/my app/x/.."]
)
def test_a_path_may_be_typed_in_many_ways(tmp_path, monkeypatch, typed):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert lay_out(tmp_path / "my app") == typed_path(typed)


@pytest.mark.parametrize("typed", ["", "relative", "/a\0b", "/" + "a" * 3000])
def test_what_is_no_path_is_refused(typed):
    with pytest.raises(BadInput):
        typed_path(typed)


@pytest.mark.parametrize("typed", ["", ".", "/etc", "../up", "a/../../b"])
def test_a_skill_folder_must_be_inside_the_project(typed):
    with pytest.raises(BadInput, match="inside the project"):
        typed_skill_dir(typed)


@pytest.mark.parametrize(
    ("extra", "shown"),
    [({}, "café: Déjà"), ({"PYTHONIOENCODING": "ascii"}, r"caf\xe9: D\xe9j\xe0")],
)
def test_an_ascii_locale_changes_no_digest(tmp_path, capsys, extra, shown):
    root = lay_out(tmp_path / "été", skill_files("café", description="Déjà"))
    main([str(root), "--json"])
    digest = json.loads(capsys.readouterr().out)["items"][0]["digest"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    report = subprocess.check_output([*LOOMWEB, "scan", root], env=os.environ | locale | extra)
    assert shown in report.decode() and digest[:12] in report.decode()


@pytest.mark.parametrize("stray", [b"\x92", b"\x81", b"\xff"])
def test_a_marked_skill_with_a_stray_byte_keeps_its_frontmatter(root, capsys, stray):
    content = b"\xef\xbb\xbf---\nname: a\ndescription: Weeds beds\n---\nIt" + stray + b"s so.\n"
    main([str(lay_out(root, {".loom/skills/a/SKILL.md": content})), "--json"])
    assert json.loads(capsys.readouterr().out)["items"][0]["description"] == "Weeds beds"
