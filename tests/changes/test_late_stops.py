"""A stop that reaches git just after it has moved a branch."""

import threading
from dataclasses import replace

import pytest

from loomweb.changes import branches
from loomweb.changes.checkouts import git_in
from loomweb.sandbox.stopping import stoppable
from tests.support.files import lay_out
from tests.support.git import commit, git
from tests.support.server import wait_for

pytestmark = pytest.mark.usefixtures("sandboxed")

AS_SOMEONE = {"user.name": "Tester", "user.email": "tester@example.invalid"}
HOOK = '#!/bin/sh\n[ "$1" != committed ] || [ -e .git/moved ] || { touch .git/moved; sleep 600; }'


def stopped_once_moved(folder, work):
    """The hook holds git between moving the branch and whatever it would do next."""
    hook = lay_out(folder, {".git/slow/reference-transaction": HOOK}) / ".git/slow"
    (hook / "reference-transaction").chmod(0o755)
    stopped = threading.Event()

    def stop():
        wait_for((folder / ".git/moved").exists)
        stopped.set()

    threading.Thread(target=stop).start()
    with stoppable(stopped):
        done = work(
            replace(git_in(folder, True), settings=AS_SOMEONE | {"core.hooksPath": str(hook)})
        )
    assert stopped.is_set() and not list((folder / ".git").rglob("*.lock"))
    return done


@pytest.mark.parametrize("only", [[], ["a", "new"]])
def test_the_commit_counts_and_the_index_follows(root, only):
    lay_out(commit(root, {"a": "old"}), {"a": "changed", "new": ""})
    made = stopped_once_moved(root, lambda git: branches.commit(git, "Late", ["new"], only))
    assert git(root, "log", "-1", "--format=%H %s") == f"{made} Late"
    assert git(root, "status", "--porcelain") == ""


def test_the_delivery_counts(root, tmp_path):
    git(tmp_path, "clone", commit(root, {"a": "old"}), clone := tmp_path / "clone")
    checkout = git_in(commit(clone, {"a": "new"}))
    stopped_once_moved(root, lambda project: branches.deliver(checkout, project, "chat", "", ""))
    assert git(root, "rev-parse", "chat") == git(clone, "rev-parse", "HEAD")
