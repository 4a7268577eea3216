import pytest

from loomweb.accounts.git_settings import keep_token
from loomweb.audit.models import Record
from loomweb.base.errors import Conflict, NotAllowed, Refusal
from loomweb.trust import gate
from loomweb.trust.actions import decisions, projects
from loomweb.trust.actions.cloning import clone
from loomweb.trust.actions.updating import origin_of, set_remote, update
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice, Role
from loomweb.trust.places import relays_of
from tests.support.files import lay_out
from tests.support.git import commit, git


def test_new_commits_arrive_and_other_edits_stay(author, cloned, forge):
    forge.commit({"b.txt": "theirs"})
    lay_out(cloned.root, {"a.txt": "mine"})
    assert update(author, cloned.pk) == "Brought 1 commit into main."
    assert update(author, cloned.pk) == "main is up to date."
    assert git(cloned.root, "status", "-sb") == "## main...origin/main\n M a.txt"
    assert (cloned.root / "b.txt").read_text() == "theirs"
    done = Record.objects.get(kind="git.update.done")
    assert done.details["commit"] == git(forge.bare(), "rev-parse", "main")


@pytest.mark.parametrize("name", ["a.txt", "untracked", "ignored", "folder/ignored"])
def test_work_that_is_not_committed_is_never_overwritten(author, cloned, forge, name):
    forge.commit({name.partition("/")[0]: "theirs", "0-first": "x"})
    lay_out(cloned.root, {name: "mine", ".git/info/exclude": "ignored\n"})
    with pytest.raises(Conflict, match="not committed"):
        update(author, cloned.pk)
    assert (cloned.root / name).read_text() == "mine" and not (cloned.root / "0-first").exists()


def test_a_diverged_branch_stays_and_can_then_be_merged(author, cloned, forge):
    commit(cloned.root, {"mine": "x"}, "mine")
    assert update(author, cloned.pk) == "main is up to date."
    forge.commit({"theirs": "x"}, "theirs")
    with pytest.raises(Conflict, match=r"1 commit that the remote lacks.*origin/main"):
        update(author, cloned.pk)
    assert git(cloned.root, "log", "-1", "--format=%s") == "mine"
    assert git(cloned.root, "log", "-1", "--format=%s", "origin/main") == "theirs"


def test_commits_that_change_the_hooks_are_refused_whole(author, cloned, forge):
    git(cloned.root, "config", "core.hooksPath", ".hooks")
    forge.commit({"a.txt": "new", ".hooks/pre-commit": "true"})
    with pytest.raises(Conflict, match="1 file that Loomweb may not write"):
        update(author, cloned.pk)
    assert git(cloned.root, "status", "--porcelain") == ""


def test_the_repositorys_own_programs_and_address_have_no_say(author, cloned, forge, tmp_path):
    git(cloned.root, "config", "filter.note.smudge", f"touch ran {tmp_path}/outside; cat")
    git(cloned.root, "remote", "set-url", "origin", forge.commit({"c": "x"}, name="other"))
    forge.commit({".gitattributes": "b filter=note\n", "b": "x"})
    update(author, cloned.pk)
    assert (cloned.root / "ran").exists() and not (tmp_path / "outside").exists()
    assert not (cloned.root / "c").exists()


def test_updated_notes_wait_for_review_even_if_followed(author, cloned, forge):
    forge.commit({"AGENTS.md": "quince"})
    update(author, cloned.pk)
    decisions.decide(author, cloned.pk, Choice.FOLLOW, digest=assess(cloned.pk).offer.digest)
    assert gate.load(cloned.pk, "chat").project
    forge.commit({"AGENTS.md": "hemlock"})
    update(author, cloned.pk)
    assert not gate.load(cloned.pk, "chat").project


def test_what_anothers_token_fetched_is_not_passed_on(author, colleague, cloned, forge):
    cloned.memberships.create(user=colleague, role=Role.MEMBER)
    forge.commit({"a.txt": "theirs"})
    lay_out(cloned.root, {"a.txt": "mine"})
    with pytest.raises(Conflict):
        update(author, cloned.pk)
    git(cloned.root, "restore", "a.txt")
    with pytest.raises(Refusal, match="you have none for it"):
        update(colleague, cloned.pk)


def test_a_remote_is_offered_but_used_only_once_set(author, roots, forge):
    forge.commit({"b": "x"})
    git(roots, "clone", "-q", "--depth=1", f"file://{forge.bare()}", "mine")
    git(roots / "mine", "remote", "set-url", "origin", forge.url())
    project = projects.register(author, str(roots / "mine")).project
    assert (project.remote, origin_of(project)) == ("", forge.url())
    with pytest.raises(Refusal, match="no remote"):
        update(author, project.pk)
    set_remote(author, project.pk, forge.url(), seen="")
    forge.commit({"c": "x"})
    assert update(author, project.pk) == "Brought 1 commit into main."
    with pytest.raises(Conflict, match="while this page was open"):
        set_remote(author, project.pk, "", seen="")
    assert set_remote(author, project.pk, "").remote == "" and not relays_of(project.pk).exists()


def test_only_an_approver_who_can_read_it_sets_a_remote(colleague, cloned, forge):
    other = forge.commit({"private": "x"}, name="other")
    membership = cloned.memberships.create(user=colleague, role=Role.MEMBER)
    with pytest.raises(NotAllowed):
        set_remote(colleague, cloned.pk, other)
    membership.role = Role.APPROVER
    membership.save()
    with pytest.raises(Refusal, match="you have none for it"):
        set_remote(colleague, cloned.pk, other)
    keep_token(colleague, forge.host, forge.passwords["colleague"], "colleague")
    set_remote(colleague, cloned.pk, other)
    with pytest.raises(Conflict, match="shares no commit"):
        update(colleague, cloned.pk)
    assert git(forge.bare("other"), "rev-parse", "main") not in git(
        cloned.root, "cat-file", "--batch-check", "--batch-all-objects"
    )


def test_a_clone_of_an_empty_local_repository_takes_its_first_commit(author, roots, tmp_path):
    git(roots, "init", "-q", "--bare", "--initial-branch=main", "empty.git")
    project = clone(author, f"file://{roots}/empty.git")
    git(commit(tmp_path / "first", {"a": "x"}), "push", "-q", roots / "empty.git", "main")
    assert update(author, project.pk) == "Brought 1 commit into main."
    assert (project.root / "a").exists()


def test_a_detached_head_and_a_missing_branch_are_named(author, cloned):
    git(cloned.root, "switch", "-q", "--detach")
    with pytest.raises(Conflict, match="on no branch"):
        update(author, cloned.pk)
    git(cloned.root, "switch", "-qc", "topic")
    with pytest.raises(Conflict, match="no branch topic"):
        update(author, cloned.pk)


@pytest.mark.parametrize("named", ["app/mirror.git", "shortcut.git"])
def test_a_link_in_a_project_cannot_lead_its_remote_to_another(author, cloned, roots, named):
    private = projects.register(
        author, str(commit(roots / "private", {"plans": "hemlock"}))
    ).project
    git(cloned.root, "clone", "-q", "--bare", ".", "mirror.git")
    (roots / "shortcut.git").symlink_to(mirror := cloned.root / "mirror.git")
    set_remote(author, cloned.pk, f"file://{roots / named}")
    # A teammate's command can do all of this.
    mirror.rename(cloned.root / "aside.git")
    mirror.symlink_to(private.root)
    git(cloned.root, "update-ref", "-d", "refs/heads/main")
    with pytest.raises(Refusal, match="a link in a project"):
        update(author, cloned.pk)
    assert not (cloned.root / "plans").exists()
