import shutil

import pytest

from loomweb.trust import gate
from tests.support.files import lay_out


@pytest.mark.parametrize("decision", ["always", "follow"])
def test_in_a_copy_of_the_project_only_the_approved_bytes_load(cast, tmp_path, decision):
    cast.decide(decision)
    copy = lay_out(shutil.copytree(cast.root, tmp_path / "copy"), {"AGENTS.md": "sloe"})
    instructions = gate.load(cast.id, "some chat", copy)
    assert [skill.directory for skill in instructions.project] == [copy / ".loom/skills/tansy"]
    assert [(item.path, item.reason) for item in instructions.withheld] == [
        ("AGENTS.md", "changed")
    ]
    assert len(cast.loads()) == 2
