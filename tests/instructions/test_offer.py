import os
import shutil

import pytest

from loomweb.instructions import disk, reading
from loomweb.instructions.layouts import SkillDir, other_skill_dirs
from loomweb.instructions.offer import read_offer, read_own
from tests.support.files import lay_out, skill_files


def offer(root, files=None, skill_dirs=(".loom/skills",), private=()):
    return read_offer(lay_out(root, files), skill_dirs, private)


def paths(found):
    return [item.path for item in found.items]


def problems(found):
    return {problem.path: problem.message for problem in found.problems}


def test_the_digest_formula_is_the_one_that_stored_approvals_use(root):
    [notes] = offer(root, {"AGENTS.md": "Use tabs.\n"}).items
    assert notes.digest == "43b50959debb97b31a357b364a6295d38f27fdc04af1b26771a7f23772c397c4"


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "run.sh").write_text("two"),
        lambda folder: (folder / "run.sh").chmod(0o755),
        lambda folder: (folder / "run.sh").rename(folder / "go.sh"),
        lambda folder: (folder / ".hidden").touch(),
    ],
    ids=["bytes", "executable bit", "name", "new file"],
)
def test_any_change_to_a_skill_changes_its_digest(root, change):
    before = offer(root, skill_files("a") | {".loom/skills/a/run.sh": "one"})
    change(root / ".loom/skills/a")
    assert offer(root).items[0].digest != before.items[0].digest


def test_caches_of_python_and_macos_are_no_part_of_a_skill(root):
    before = offer(root, skill_files("a"))
    after = offer(root, {".loom/skills/a/__pycache__/x.pyc": "x", ".loom/skills/a/.DS_Store": "x"})
    assert after.digest == before.digest


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough to be remembered at once."""
    monkeypatch.setattr(disk, "SETTLING_NS", -(10**9))


def test_the_cache_notices_an_edit_that_keeps_size_and_modification_time(root, settled):
    first = offer(root, {"AGENTS.md": "aaaa"})
    assert offer(root) is first
    file = root / "AGENTS.md"
    was = file.stat()
    while file.stat().st_ctime_ns == was.st_ctime_ns:
        file.write_text("bbbb")
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert offer(root).items[0].body == "bbbb"


def test_only_the_skill_that_changed_is_read_again(root, settled):
    a, b, c = offer(root, skill_files("a") | skill_files("b") | skill_files("c")).items
    now = offer(root, skill_files("b", "Edited at length.")).items
    assert now[0] is a and now[2] is c and now[1].digest != b.digest
    assert offer(root, skill_files("c", "Edited at length.")).items[2].digest != c.digest


def test_a_kept_skill_goes_when_a_link_out_takes_the_place_of_its_folder(root, settled):
    assert offer(root, skill_files("a")).items
    (root / ".loom/skills/a").rename(outside := root.parent / "outside")
    (root / ".loom/skills/a").symlink_to(outside)
    assert not offer(root).items


def test_a_fresh_file_is_never_taken_from_the_cache(root):
    assert offer(root, {"AGENTS.md": "aaaa"}) is not offer(root)


def test_the_cache_notices_a_source_that_appears_and_a_link_that_moves(root, settled):
    assert paths(offer(root, {"one.md": "1", "two.md": "2"})) == []
    for target, body in (("one.md", "1"), ("two.md", "2")):
        (root / "agents.md").unlink(missing_ok=True)
        (root / "agents.md").symlink_to(target)
        assert offer(root).items[0].body == body


def test_the_exact_spelling_wins(root):
    assert offer(root, {"agents.md": "lower", "AGENTS.md": "exact"}).items[0].body == "exact"


def test_a_link_is_followed_inside_and_its_target_becomes_a_source(root):
    lay_out(root, {"docs/CLAUDE.md": "linked"})
    (root / "AGENTS.md").symlink_to("docs/CLAUDE.md")
    found = offer(root)
    assert found.items[0].body == "linked" and root / "docs/CLAUDE.md" in found.sources


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.symlink_to(path.parents[4] / "secret"), "leaves the project"),
        (lambda path: path.symlink_to("nowhere"), "leads nowhere"),
        (lambda path: path.symlink_to("."), "loop"),
        (os.mkfifo, "not a regular file"),
        (lambda path: open(bytes(path) + b"\xff", "w").close(), "not UTF-8"),
    ],
)
def test_one_bad_file_costs_its_skill_alone(root, make, words):
    lay_out(root.parent, {"secret": "hemlock"})
    make(lay_out(root, skill_files("bad") | skill_files("good")) / ".loom/skills/bad/extra")
    found = offer(root)
    assert paths(found) == [".loom/skills/good"] and words in problems(found)[".loom/skills/bad"]


def test_of_two_skills_with_one_name_the_first_by_path_wins(root):
    found = offer(
        root, {f".loom/skills/{folder}/SKILL.md": "---\nname: same\n---" for folder in "ba"}
    )
    assert paths(found) == [".loom/skills/a"] and list(problems(found)) == [".loom/skills/b"]


def test_a_folder_reached_by_two_names_counts_once(root):
    lay_out(root, skill_files("a", folder=".agents/skills"))
    (root / ".claude").symlink_to(".agents")
    assert other_skill_dirs(root, [".loom/skills"]) == [SkillDir(".agents/skills", 1)]
    assert other_skill_dirs(root, [".claude/skills"]) == []
    found = offer(root, skill_dirs=[".agents/skills", ".claude/skills"])
    assert paths(found) == [".agents/skills/a"] and not found.problems


def test_usual_places_and_category_folders_are_counted(root):
    places = [".github/skills", ".loom/skills/writing", "Skills", "Skills/data"]
    for place in places:
        lay_out(root, skill_files("a", folder=place))
    assert other_skill_dirs(root, [".loom/skills"]) == [SkillDir(place, 1) for place in places]
    assert paths(offer(root)) == []


def test_the_users_own_folder_is_no_offer_of_the_home_directory(root):
    found = offer(root, skill_files("mine"), private=[root / ".loom"])
    assert (found.items, found.problems) == ((), ())
    assert other_skill_dirs(root, [], [root / ".loom"]) == []


def test_the_users_own_links_may_lead_anywhere(root, tmp_path):
    lay_out(tmp_path, skill_files("far", folder="dotfiles"))
    (root / "skills").symlink_to(tmp_path / "dotfiles")
    assert paths(read_own(root)) == ["skills/far"]


def test_a_directory_that_is_gone_or_replaced_offers_nothing_and_says_why(root, tmp_path):
    shutil.rmtree(root)
    assert "moved or deleted" in problems(read_offer(root, []))["."]
    root.symlink_to(lay_out(tmp_path / "other", {"AGENTS.md": "x"}))
    found = read_offer(root, [])
    assert not found.items and "replaced by a link" in problems(found)["."]


def test_a_long_body_is_cut_between_characters(root):
    [notes] = offer(root, {"AGENTS.md": "a" + "é" * 200_000}).items
    assert notes.cut and notes.body == "a" + "é" * (128 * 1024 - 1)


def test_a_skill_may_hold_5000_files_and_no_more(root):
    files = skill_files("a") | {f".loom/skills/a/{n}": "" for n in range(4999)}
    assert len(offer(root, files).items[0].files) == 5000
    assert "5,000 files" in problems(offer(root, {".loom/skills/a/more": ""}))[".loom/skills/a"]


@pytest.mark.parametrize("limit", ["OFFER_SKILLS", "OFFER_BYTES"])
def test_an_offer_past_a_limit_loads_no_skill(root, monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 1)
    found = offer(root, {"AGENTS.md": "x"} | skill_files("a") | skill_files("b"))
    assert paths(found) == ["AGENTS.md"] and "no skill loads" in found.problems[0].message
