"""Which version of a library's skill a project gets, and what a recall takes away."""

import shutil

import pytest

from loomweb.base.errors import NotAllowed
from loomweb.chat.actions import create_chat
from loomweb.trust import gate
from loomweb.trust.actions import decisions, projects, recalls, subscriptions
from loomweb.trust.actions.subscriptions import Wanted
from loomweb.trust.libraries.serving import shelf_of
from loomweb.trust.libraries.shelves import fill_shelf
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice, Role
from tests.support.files import lay_out, skill_files
from tests.support.libraries import approve, install, new_library, shelved


@pytest.fixture
def library(cast):
    library = new_library(cast.admin, shelved("ship", "walnut") | {"AGENTS.md": "no item"})
    subscriptions.change(cast.approver, cast.id, [Wanted(library.pk)])
    return library


def bodies(cast):
    instructions = gate.load(cast.id, "some chat")
    assert instructions.digests <= gate.standing(cast.id, "some chat") == instructions.approved
    return {name: skill.body for name, skill in instructions.skills.items()}


def digest_in(library):
    [item] = assess(library.pk).offer.items
    return item.digest


@pytest.mark.parametrize(
    "update",
    [
        shelved("ship", "hazel"),
        shelved("ship", "hazel", "moved/here"),
        shelved("ship", "walnut", "x"),
    ],
    ids=["edited", "moved and edited", "moved"],
)
def test_the_approved_version_serves_while_an_update_waits(cast, library, update):
    [item] = install(library, update).offer.items
    assert bodies(cast) == {"ship": "walnut"}
    approve(library, cast.admin)
    assert gate.load(cast.id, "").skills["ship"].digest == item.digest


def test_a_revert_upstream_needs_no_review_and_a_deletion_ends_the_skill(cast, library):
    install(library, shelved("ship", "hazel"))
    approve(library, cast.admin)
    install(library, shelved("ship", "walnut"))
    assert bodies(cast) == {"ship": "walnut"}
    install(library, shelved("other"))
    assert bodies(cast) == {}


def test_it_serves_with_its_directory_gone_or_a_skill_broken(cast, library):
    (library.root / "skills/ship/out").symlink_to("/etc/hosts")
    assert assess(library.pk).offer.problems and bodies(cast) == {"ship": "walnut"}
    shutil.rmtree(library.root)
    assert not assess(library.pk).offer.items and bodies(cast) == {"ship": "walnut"}


def test_a_skill_counts_with_as_many_approvals_as_the_project_requires(cast, library):
    cast.need_two()
    assert bodies(cast) == {}
    projects.set_member(cast.admin, library.pk, "outsider", Role.APPROVER)
    approve(library, cast.outsider)
    install(library, shelved("ship", "hazel"))
    approve(library, cast.admin)
    assert bodies(cast) == {"ship": "walnut"}
    cast.outsider.is_active = False
    cast.outsider.save()
    assert bodies(cast) == {}


def test_the_most_specific_skill_of_a_name_wins(cast, library, loom_home):
    lay_out(loom_home, shelved("ship", "global") | shelved("tansy", "global"))
    other = new_library(cast.admin, shelved("ship", "other") | shelved("tansy", "other"))
    assert bodies(cast) == {"ship": "walnut", "tansy": "global"}
    subscriptions.change(cast.admin, None, [Wanted(other.pk)])
    assert bodies(cast) == {"ship": "walnut", "tansy": "other"}
    subscriptions.change(cast.approver, cast.id, [Wanted(other.pk, "ship")])
    cast.decide()
    assert bodies(cast) == {"ship": "other", "tansy": "Do it."}


def test_a_library_is_never_followed_stored_or_chatted_in(cast, library):
    digest = assess(library.pk).offer.digest
    with pytest.raises(NotAllowed, match="never followed"):
        decisions.decide(cast.admin, library.pk, Choice.FOLLOW, digest=digest)
    with pytest.raises(NotAllowed, match="is a library"):
        create_chat(cast.admin, library.pk)
    assert not cast.store.exists()


def test_a_recall_reaches_each_copy_and_the_shelf_until_it_is_lifted(
    cast, library, loom_home, django_capture_on_commit_callbacks
):
    cast.decide("follow")
    fill_shelf(cast.id)
    on_the_shelf = shelf_of(cast.id) / f"{library.pk}/skills/ship/SKILL.md"
    assert "walnut" in on_the_shelf.read_text()
    with django_capture_on_commit_callbacks(execute=True):
        recall = recalls.recall(cast.admin, digest_in(library), "It leaks")
    lay_out(cast.root, skill_files("ship", "walnut"))
    lay_out(loom_home, shelved("ship", "walnut"))
    assert "ship" not in bodies(cast) and not on_the_shelf.exists()
    assert cast.state() == "partial" and not assess(cast.id).waiting
    with pytest.raises(NotAllowed, match="recalled"):
        cast.decide(paths=[".loom/skills/ship"])
    recalls.lift(cast.admin, recall.pk)
    assert bodies(cast)["ship"] == "walnut" and cast.state() == "trusted"


def test_after_a_recall_the_version_before_it_serves(cast, library):
    install(library, shelved("ship", "henbane"))
    approve(library, cast.admin)
    recalls.recall(cast.admin, digest_in(library))
    assert bodies(cast) == {"ship": "walnut"}
