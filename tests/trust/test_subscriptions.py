"""Subscribing, and what a project is told that it gets."""

import pytest

from loomweb.audit.models import Record
from loomweb.trust import gate
from loomweb.trust.actions import projects
from loomweb.trust.mirror import assess
from loomweb.trust.models import Role, Subscription
from tests.support.libraries import approve, install, new_library, shelved


@pytest.fixture
def library(cast, client):
    client.force_login(cast.approver)
    return new_library(cast.admin, shelved("ship") | shelved("tansy", "shared"))


def loaded(cast):
    return list(gate.load(cast.id, "").skills)


def test_single_skills_and_all_projects_over_the_api(cast, library, client):
    own = f"/api/projects/{cast.id}/subscriptions/{library.pk}"
    assert [client.put(f"{own}/ship").status_code for _ in range(2)] == [204, 204]
    assert loaded(cast) == ["ship"]
    assert "no approved skill named 'shop'" in client.put(f"{own}/shop").json()["detail"]
    client.delete(f"{own}/ship")
    assert loaded(cast) == []
    client.force_login(cast.admin)
    client.put(f"/api/subscriptions/{library.pk}")
    client.delete(own)
    assert loaded(cast) == ["ship", "tansy"]
    assert client.get("/api/subscriptions").json() == [
        {"library": library.pk, "skill": None, "all_projects": True}
    ]
    records = Record.objects.filter(kind__startswith="subscription.")
    assert [(each.kind, each.note) for each in records] == [
        ("subscription.added", "ship from the library team-skills"),
        ("subscription.ended", "ship from the library team-skills"),
        ("subscription.added", "all of the library team-skills, for every project"),
    ]


def test_a_patch_with_a_bad_library_changes_nothing(cast, library, client):
    before = Record.objects.count()
    for bad in (cast.id, 10**30):
        body = {"skill_dirs": ["x"], "allowed_hosts": ["a.test"], "libraries": [library.pk, bad]}
        response = client.patch(f"/api/projects/{cast.id}", body, "application/json")
        assert response.json() == {"detail": f"there is no library {bad}"}
    assert Record.objects.count() == before and not Subscription.objects.exists()
    assert "x" not in assess(cast.id).project.skill_dirs


def test_one_refused_tick_saves_none(cast, library, client):
    page = f"/libraries/{library.pk}/subscribers"
    response = client.post(page, {"project": [cast.id, "all"]}, follow=True)
    assert "Nothing was changed" in response.text and not Subscription.objects.exists()
    client.force_login(cast.member)
    assert client.get(page).status_code == 403
    assert client.post(page, {"project": cast.id}).status_code == 403


def test_a_project_is_told_what_it_misses_and_why(cast, library, client):
    def told():
        [delivery] = client.get(f"/api/projects/{cast.id}/subscriptions").json()
        short = [{s["skill"]: s["cause"] for s in delivery[key]} for key in ("misses", "behind")]
        return delivery["gets"], *short

    cast.decide()
    client.put(f"/api/projects/{cast.id}/subscriptions/{library.pk}")
    assert told() == (["ship"], {"tansy": "own"}, {})
    cast.need_two()
    assert told() == ([], {"ship": "approvals", "tansy": "approvals"}, {}) and not loaded(cast)
    assert "than the 2 that this project requires" in client.get(f"/projects/{cast.id}").text
    projects.set_member(cast.admin, library.pk, "outsider", Role.APPROVER)
    approve(library, cast.outsider)
    install(library, shelved("ship", "newer") | shelved("tansy", "shared"))
    approve(library, cast.admin)
    assert told() == (["ship", "tansy"], {}, {"ship": "approvals"})
    assert loaded(cast) == ["ship", "tansy"]
