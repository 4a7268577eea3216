import os

import pytest

from loomweb.accounts.git_settings import keep_token
from loomweb.audit.models import Record
from loomweb.base.errors import NotFound, Refusal
from loomweb.changes.checkouts import git_in
from loomweb.trust import gate
from loomweb.trust.actions import decisions
from loomweb.trust.actions.cloning import clone
from loomweb.trust.actions.projects import register
from loomweb.trust.actions.remotes import push
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice, Role
from tests.support.git import commit, git


def pushed(user, project, folder=None, branch="topic", known=()):
    folder = folder or project.root
    head = git(folder, "rev-parse", "HEAD")
    return push(user, project, git_in(folder), head, branch, known, "chat-1")


def test_a_commit_reaches_the_remote_and_the_audit(author, cloned, forge):
    commit(cloned.root, {"a.txt": "new\n", "large": os.urandom(2_000_000).hex()})
    assert pushed(author, cloned, known=["0" * 40, "--all"]).startswith("Pushed topic")
    assert git(forge.bare(), "show", "topic:a.txt") == "new"
    assert "already has" in pushed(author, cloned)
    details = Record.objects.filter(kind="git.push", actor="author").first().details
    assert details["commit"] == git(forge.bare(), "rev-parse", "topic")


def test_only_the_forges_own_link_is_passed_on(author, cloned, forge):
    link = f"http://{forge.host}/app/pull/new/topic"
    forge.hook("post-receive", f"echo https://other.invalid/pull/1; echo '   {link}'")
    assert pushed(author, cloned).endswith(f" {link}")


def test_a_push_is_never_forced(author, cloned, forge):
    forge.commit({"theirs": "x"}, "theirs")
    commit(cloned.root, {"mine": "x"})
    with pytest.raises(Refusal, match="never forces"):
        pushed(author, cloned, branch="main")
    assert git(forge.bare(), "log", "-1", "--format=%s", "main") == "theirs"
    assert "never forces" in Record.objects.get(kind="git.push.failed").details["error"]


def test_a_rejection_is_quoted_without_the_token(author, cloned, forge):
    forge.hook("pre-receive", f"echo no pushes on Fridays, {forge.passwords['author']}; exit 1")
    with pytest.raises(Refusal, match=r"rejected.*no pushes on Fridays, \*\*\*"):
        pushed(author, cloned)
    assert not Record.objects.filter(details_json__contains=forge.passwords["author"]).exists()


def test_each_person_pushes_with_their_own_token(cloned, colleague, forge):
    with pytest.raises(NotFound):
        pushed(colleague, cloned)
    cloned.memberships.create(user=colleague, role=Role.MEMBER)
    with pytest.raises(Refusal, match="you have none for it: add one on the Account page"):
        pushed(colleague, cloned)
    keep_token(colleague, forge.host, "wrong", "colleague")
    with pytest.raises(Refusal, match="did not accept your token"):
        pushed(colleague, cloned)
    keep_token(colleague, forge.host, forge.passwords["colleague"], "colleague")
    forge.hook("pre-receive", 'test "$REMOTE_USER" = colleague')
    assert pushed(colleague, cloned).startswith("Pushed")


def test_a_dead_host_is_named(author, cloned, forge):
    forge.__exit__()
    with pytest.raises(Refusal, match=f"{forge.host} does not answer"):
        pushed(author, cloned)


def test_a_project_without_a_remote_says_who_can_set_one(author, roots, forge):
    git(commit(roots / "plain"), "remote", "add", "origin", forge.url())
    with pytest.raises(Refusal, match="no remote: an approver"):
        pushed(author, register(author, str(roots / "plain")).project)


@pytest.mark.parametrize("branch", ["a:b", "a b", "", "a..b", "a\n"])
def test_a_branch_name_stays_a_name(author, cloned, branch):
    with pytest.raises(Refusal, match="cannot be the name of a branch"):
        pushed(author, cloned, branch=branch)


def test_a_shallow_repository_pushes_after_the_remote_has_moved_on(author, cloned, forge, tmp_path):
    forge.commit({"b": "x"}, "second")
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{forge.bare()}", "shallow")
    forge.commit({"c": "x"}, "third")
    pushed(author, cloned, commit(tmp_path / "shallow", {"d": "x"}, "mine"))
    assert git(forge.bare(), "log", "--format=%s", "topic").split() == ["mine", "second", "start"]


def test_history_that_nobody_has_is_named_as_the_cause(author, cloned, tmp_path):
    other = commit(commit(tmp_path / "other", {"b": "1"}), {"b": "2"})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{other}", "shallow")
    with pytest.raises(Refusal, match="shallow"):
        pushed(author, cloned, tmp_path / "shallow")


def test_a_local_remotes_hooks_run_in_a_sandbox(author, roots, tmp_path):
    git(roots, "clone", "-q", "--bare", commit(tmp_path / "first", {"a": "x"}), "origin.git")
    hook = roots / "origin.git/hooks/post-receive"
    hook.write_text(f"#!/bin/sh\ntouch ran {tmp_path}/outside\n")
    hook.chmod(0o755)
    project = clone(author, f"file://{roots}/origin.git")
    pushed(author, project, commit(project.root, {"a": "y"}))
    assert git(roots / "origin.git", "show", "topic:a") == "y"
    assert (roots / "origin.git/ran").exists() and not (tmp_path / "outside").exists()


def test_notes_that_a_push_puts_into_a_followed_project_wait_for_review(author, roots):
    followed = register(author, str(commit(roots / "first", {"AGENTS.md": "quince"}))).project
    git(followed.root, "config", "receive.denyCurrentBranch", "updateInstead")
    decisions.decide(author, followed.pk, Choice.FOLLOW, digest=assess(followed.pk).offer.digest)
    assert gate.load(followed.pk, "chat").project
    copy = clone(author, f"file://{followed.root}")
    pushed(author, copy, commit(copy.root, {"AGENTS.md": "hemlock"}), branch="main")
    assert (followed.root / "AGENTS.md").read_text() == "hemlock"
    assert not gate.load(followed.pk, "chat").project
