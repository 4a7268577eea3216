import pytest

from loomweb.base import text
from loomweb.base.errors import Conflict
from loomweb.instructions.diffs import item_diff
from loomweb.instructions.findings import findings_in
from loomweb.instructions.items import File
from loomweb.instructions.offer import read_offer
from loomweb.sandbox import apart
from loomweb.sandbox.examining import diff_between, findings_of
from tests.support.files import lay_out, skill_files

ROWS = "a row of data\n" * (apart.HUGE // 14 + 1)


def skill_with(root, data):
    lay_out(root, skill_files("tansy") | {".loom/skills/tansy/data.csv": data})
    return read_offer(root, [".loom/skills"]).items[0]


def test_a_huge_text_is_decoded_elsewhere_with_the_same_outcome(root, monkeypatch):
    old, new = skill_with(root / "old", ROWS), skill_with(root / "new", f"{ROWS}a\u202eb\n")
    expected = findings_in(new, {"tansy"}), item_diff(old.files, new.files)
    assert [finding.kind for finding in expected[0]] == ["hidden", "replaces"] and expected[1]
    detect = text.chardet.detect

    def only_a_start(content, **options):
        assert len(content) < 10_000
        return detect(content, **options)

    monkeypatch.setattr(text.chardet, "detect", only_a_start)
    assert (findings_of(new, {"tansy"}), diff_between(old.files, new.files)) == expected


def test_a_failure_is_told_and_only_changed_text_counts_as_huge(root, monkeypatch):
    monkeypatch.setattr(apart, "CALL", "sys.exit(9)")
    skill, script = skill_with(root / "text", ROWS), File("run.sh", b"true\n")
    with pytest.raises(Conflict, match=r"could not be examined.*status 9"):
        findings_of(skill)
    assert "+true" in diff_between(skill.files, [*skill.files, script])
    [finding] = findings_of(skill_with(root / "binary", bytes(apart.HUGE)))
    assert finding.kind == "binary"
