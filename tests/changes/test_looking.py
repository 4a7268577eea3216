"""A snapshot that trusts the last look finds what a fresh one finds."""

import subprocess

import pytest

from loomweb.changes import looking
from loomweb.changes.snapshots import Snapshots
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
    monkeypatch.setattr(looking, "SETTLING_NANOSECONDS", 0)
    kept = snapshots("kept")
    before = kept.take()
    look = looking.last_looks.by_index[kept.index][1]
    assert kept.take().tree == before.tree and looking.last_looks.by_index[kept.index][1] is look
    subprocess.run(["sh", "-ec", f"sleep 0.02; {change}"], cwd=project, check=True)
    after, fresh = (
        (taken.tree, taken.modes, taken.unkept) for taken in (kept.take(), snapshots("new").take())
    )
    assert after == fresh != (before.tree, before.modes, before.unkept)


def test_a_look_at_files_just_written_is_not_relied_on(snapshots, monkeypatch):
    monkeypatch.setattr(looking, "SETTLING_NANOSECONDS", 3600 * 10**9)
    (kept := snapshots("kept")).take()
    assert kept.index not in looking.last_looks.by_index
