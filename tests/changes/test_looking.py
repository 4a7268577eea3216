"""A snapshot that trusts the last look finds what a fresh one finds."""

import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loomweb.changes import stamps
from loomweb.changes.listings import last_listings, listing_of
from loomweb.changes.snapshots import Snapshots, last_looks
from loomweb.sandbox.reach import Reach
from tests.support.files import lay_out
from tests.support.git import commit, git


@pytest.fixture
def project(root):
    commit(root, {"app/a": "one", "app/src/b": "", "app/dist/old": "", "app/dist/kept": ""})
    (root / "app/dist/old").unlink()
    ignored = ["app/x.log", "app/out/deep/c", "app/src/own", "app/logs/day/1.log", "app/lib/d"]
    rules = {".gitignore": "*.log\nout/\ndist/\n", "app/src/.gitignore": ".gitignore\nown\n"}
    lay_out(root, rules | dict.fromkeys(ignored, ""))
    (root / "app/node_modules/empty").mkdir(parents=True)
    (root / "app/lib/out/deep").mkdir(parents=True)
    git(root / "app/lib", "init", "-q")
    return root / "app"


@pytest.fixture
def snapshots(project, tmp_path):
    return lambda name: Snapshots(Reach(project, tmp_path / name, repository=project.parent))


@pytest.mark.parametrize(
    "change",
    [
        "echo longer > a",
        "chmod 600 a",
        "truncate -s 9M a",
        "rm a",
        "chmod 700 src",
        "mv src moved",
        "touch new",
        "mkdir src/made",
        "touch logs/day/new",
        "touch node_modules/empty/new",
        "touch lib/out/deep/new",
        "touch dist/old",
        ": > src/.gitignore",
        ": > ../.gitignore",
        "git add -f x.log",
        "git rm -q --cached dist/kept",
        "echo d > lib/.git/info/exclude",
        "rm -r ../../kept/snapshot-index ../../kept/objects/??; touch out/deep/new",
    ],
)
def test_no_change_hides_behind_the_last_look(project, snapshots, monkeypatch, change):
    monkeypatch.setattr(stamps, "SETTLING_NANOSECONDS", 0)
    kept = snapshots("kept")
    before, listing = kept.take(), listing_of(project, kept.reach)
    assert kept.take().tree == before.tree and listing_of(project, kept.reach) is listing
    assert not last_looks.by_key[kept.index][0][1].watched
    # Git compares whole seconds, which the time to settle allows for.
    time.sleep(1.02 if change == "chmod 600 a" else 0.02)
    subprocess.run(["sh", "-ec", change], cwd=project, check=True)
    assert found_by(kept.take()) == found_afresh(snapshots("new")) != found_by(before)


def found_by(snapshot):
    return snapshot.tree, snapshot.modes, snapshot.unkept


def found_afresh(snapshots):
    last_listings.by_key.clear()  # all snapshots of a folder share its listing
    return found_by(snapshots.take())


def test_a_look_at_files_just_written_is_not_relied_on(project, snapshots, monkeypatch):
    monkeypatch.setattr(stamps, "SETTLING_NANOSECONDS", 3600 * 10**9)
    (kept := snapshots("kept")).take()
    kept.take()
    look = last_looks.by_key[kept.index][0][1]
    assert look.watched.keys() == look.sizes.keys()
    assert listing_of(project, kept.reach) is not look.listing


STEPS = [
    f"{step} {path}"
    for path in ("a", "d", "d/a", "d/x.log")
    for step in (
        *("echo more >>", "rm -rf", "mkdir -p", "chmod 700", "chmod 755", "ln -s a", "mv a"),
        *("truncate -s 9M", "truncate -s 1", "echo a >>.gitignore; touch", ": >.gitignore; touch"),
    )
]


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(STEPS), max_size=3), min_size=2, max_size=5))
def test_a_run_of_snapshots_ends_as_a_fresh_one_would(tmp_path_factory, commands):
    folder = tmp_path_factory.mktemp("run")
    root = lay_out(folder / "app", {"a": "one", "d/a": "two", ".gitignore": "*.log\n"})
    kept = Snapshots(Reach(root, folder / "kept"))
    for steps in commands:
        kept.take()
        subprocess.run(["sh", "-c", "; ".join(steps)], cwd=root, capture_output=True)
    assert found_by(kept.take()) == found_afresh(Snapshots(Reach(root, folder / "new")))
