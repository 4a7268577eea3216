import json

import pytest

from loomweb.errors import BadInput
from loomweb.instructions.scan import main
from loomweb.instructions.typed_paths import typed_path, typed_skill_dir
from tests.support.files import lay_out, skill_files


def test_the_report_lists_items_warnings_and_other_folders(root, capsys):
    lay_out(root, {"AGENTS.md": "x"} | skill_files("a", description="Tidies\x1b[2J"))
    lay_out(root, skill_files("b", folder=".claude/skills"))
    assert main([str(root)]) == 0
    report = capsys.readouterr().out
    assert "offers AGENTS.md, 1 skill(s)" in report and ".claude/skills: 1 skill(s)" in report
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
