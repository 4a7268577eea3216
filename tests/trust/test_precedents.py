"""What a review says of approvals given elsewhere, and of the library skill that it replaces."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from loomweb.trust import precedents
from loomweb.trust.actions import decisions, projects, recalls, subscriptions
from loomweb.trust.actions.subscriptions import Wanted
from loomweb.trust.mirror import assess
from loomweb.trust.models import Choice, Role
from loomweb.trust.review import review_of
from tests.support.files import lay_out, skill_files
from tests.support.libraries import approve, new_library, shelved

TANSY = ".loom/skills/tansy"


@pytest.fixture
def project_with(cast, tmp_path):
    def make(name, files, by=cast.approver):
        project = projects.register(by, str(lay_out(tmp_path / name, files))).project
        approve(project, by)
        return project

    return make


def tansy_as_seen_by(client, user, cast):
    client.force_login(user)
    items = client.get(f"/api/projects/{cast.id}/review").json()["items"]
    return next(item for item in items if item["path"] == TANSY)


def places_in(listed):
    return [(place["name"], place["approved_by"]) for place in listed]


def test_it_names_only_what_the_reader_may_see_and_approves_nothing(cast, client, project_with):
    new_library(cast.admin, skill_files("tansy", folder="any/where"))
    project_with("mine", skill_files("tansy"))
    project_with("theirs", skill_files("tansy"), by=cast.outsider)
    seen = {u: tansy_as_seen_by(client, u, cast) for u in (cast.member, cast.admin, cast.approver)}
    assert [places_in(item["already_approved"]) for item in seen.values()] == [
        [("team-skills", ["admin"])],
        [("team-skills", ["admin"]), ("mine", ["approver"]), ("theirs", ["outsider"])],
        [("team-skills", ["admin"]), ("mine", ["approver"])],
    ]
    page = client.get(f"/projects/{cast.id}/review").text
    assert "Already approved" in page and "theirs" not in page and cast.loads() == []


@pytest.mark.parametrize(
    "end", ["withdrawn", "too few", "unseated", "followed", "removed", "never"]
)
@pytest.mark.parametrize("files", [skill_files("tansy"), skill_files("tansy", "Other.")])
def test_only_a_standing_approval_from_a_review_counts(cast, client, project_with, end, files):
    other, by = project_with("other", files), cast.approver
    [item] = (offer := assess(other.pk).offer).items
    before = tansy_as_seen_by(client, cast.admin, cast)
    assert before["already_approved"] or before["nearest"]
    if end == "withdrawn":
        decisions.withdraw(by, other.pk, item.digest)
    elif end == "too few":
        projects.set_member(by, other.pk, "member", Role.APPROVER)
        projects.configure(by, other.pk, required_approvals=2)
    elif end == "unseated":
        projects.set_member(by, other.pk, "member", Role.APPROVER)
        projects.set_member(cast.member, other.pk, "approver", Role.MEMBER)
    elif end == "followed":
        decisions.decide(by, other.pk, Choice.FOLLOW, digest=offer.digest)
        other.approvals.update(unread=True)
    elif end == "removed":
        projects.remove(by, other.pk)
    else:
        decisions.decide(by, other.pk, Choice.NEVER)
    after = tansy_as_seen_by(client, cast.admin, cast)
    assert after["already_approved"] == [] and "nearest" not in after


def test_the_diff_is_against_the_nearest_version_whatever_its_folder(cast, client, project_with):
    text = "---\nname: tansy\ndescription: d\n---\none\ntwo\n{}\n"
    lay_out(cast.root, {f"{TANSY}/SKILL.md": text.format("ours"), f"{TANSY}/a/b.txt": "same"})
    near = {
        ".loom/skills/renamed/SKILL.md": text.format("near"),
        ".loom/skills/renamed/a/b.txt": "same",
    }
    near = project_with("near", near)
    project_with("far", skill_files("tansy", "Nothing alike."))
    nearest = tansy_as_seen_by(client, cast.approver, cast)["nearest"]
    assert places_in(nearest["approved_in"]) == [("near", ["approver"])]
    changed = [line for line in nearest["diff"].splitlines() if line[0] in "+-"]
    assert changed == ["--- a/SKILL.md", "+++ b/SKILL.md", "-near", "+ours"]
    recalls.recall(cast.admin, assess(near.pk).offer.items[0].digest)
    assert (
        tansy_as_seen_by(client, cast.approver, cast)["nearest"]["approved_in"][0]["name"] == "far"
    )


def test_its_queries_grow_with_neither_skills_nor_projects(cast, project_with):
    def queries_with(names):
        for name in names:
            lay_out(cast.root, skill_files(name))
            project_with(name, skill_files(name, "Other.") | skill_files("tansy"))
        reviewed = review_of(assess(cast.id))
        precedents.names.clear()
        with CaptureQueriesContext(connection) as queries:
            assert precedents.precedents_for(cast.approver, reviewed)
        return len(queries)

    assert queries_with("a") == queries_with("bcd")


def test_the_review_says_which_librarys_skill_is_replaced(cast, client):
    library = new_library(cast.admin, shelved("tansy", "Theirs."))
    assert tansy_as_seen_by(client, cast.member, cast)["warnings"] == []
    subscriptions.change(cast.admin, None, [Wanted(library.pk)])
    [warning] = tansy_as_seen_by(client, cast.member, cast)["warnings"]
    assert "replaces the skill tansy of the library team-skills" in warning
    assert review_of(assess(library.pk))[0].findings == []
