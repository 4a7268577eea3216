"""What the Skills page lists for each person."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from loomweb.audit import kinds
from loomweb.audit.actions import record
from loomweb.trust.actions import projects, recalls, subscriptions
from loomweb.trust.actions.subscriptions import Wanted
from loomweb.trust.catalog import runs
from loomweb.trust.models import RunCheckpoint
from tests.support.files import lay_out, skill_files
from tests.support.libraries import approve, install, new_library, shelved


@pytest.fixture
def library(cast):
    cast.decide()
    library = new_library(
        cast.admin, shelved("ship", "walnut") | shelved("unapproved"), approved=False
    )
    approve(library, cast.admin, ["skills/ship"])
    subscriptions.change(cast.approver, cast.id, [Wanted(library.pk)])
    return library


def listed(client, user, **query):
    client.force_login(user)
    return {skill["name"]: skill for skill in client.get("/api/skills", query).json()["skills"]}


def hidden_project(cast, root, files):
    project = projects.register(cast.outsider, str(lay_out(root, files))).project
    approve(project, cast.outsider)
    return project


def test_a_person_sees_nothing_of_other_projects_or_of_what_waits(cast, library, client, tmp_path):
    hidden = hidden_project(cast, tmp_path / "merger", skill_files("tansy") | skill_files("bid"))
    subscriptions.change(cast.outsider, hidden.pk, [Wanted(library.pk, "ship")])
    everything = listed(client, cast.admin)
    assert list(everything) == ["bid", "ship", "tansy"]
    assert len(everything["tansy"]["sources"]) == len(everything["ship"]["used_by"]) == 2

    seen = listed(client, cast.member)
    assert list(seen) == ["ship", "tansy"]
    assert [each["id"] for each in seen["ship"]["used_by"]] == [cast.id]
    assert (seen["ship"]["other_subscribers"], seen["tansy"]["other_subscribers"]) == (1, 0)
    for address in ["/skills", "/api/skills", *(f"/skills/{s['digest']}" for s in seen.values())]:
        response = client.get(address)
        assert response.status_code == 200
        assert not any(word in response.text for word in ("merger", "outsider", "unapproved"))
    for address in ("/skills/{}", "/skills/{}/raw?file=SKILL.md", "/api/skills/{}"):
        assert client.get(address.format(everything["bid"]["digest"])).status_code == 404
    assert not listed(client, cast.member, search="merger")
    assert not listed(client, cast.member, source=hidden.pk)


def test_search_and_filters(cast, library, client, loom_home):
    lay_out(loom_home, shelved("notes"))
    for query, names in [
        ({"search": "TEAM-skills  ship"}, ["ship"]),
        ({"search": "approver"}, ["tansy"]),
        ({"source": "global"}, ["notes"]),
        ({"source": library.pk}, ["ship"]),
        ({"state": "approved"}, ["ship", "tansy"]),
        ({"offset": 2}, ["tansy"]),
    ]:
        assert list(listed(client, cast.member, **query)) == names
    assert client.get("/api/skills", {"state": "fine"}).status_code == 422


def test_an_update_and_a_recall_show_in_the_state(cast, library, client):
    install(library, shelved("ship", "hazel"))
    ship = listed(client, cast.admin)["ship"]
    assert (ship["state"], ship["has_update"]) == ("approved", True)
    assert f'href="/recalls/new/{ship["digest"]}"' in client.get("/skills").text
    recall = recalls.recall(cast.admin, ship["digest"], "It leaks")
    assert f'href="/recalls/{recall.pk}"' in client.get("/skills").text
    ship = listed(client, cast.member)["ship"]
    assert (ship["state"], ship["used_by"]) == ("recalled", [])
    assert "/recalls" not in client.get("/skills").text


def test_a_turn_counts_once_even_across_a_saved_count(cast, library, client, monkeypatch):
    monkeypatch.setattr(runs, "SAVED_AFTER", 1)
    seen = listed(client, cast.member)

    def note(kind, skill="ship", project=str(cast.root)):
        digests = [seen[skill]["digest"]]
        record(kind, actor="member", project=project, digests=digests, chat="c" * 36, skill=skill)

    for kind in (kinds.TURN, kinds.SKILL_USED, kinds.SKILL_USED, kinds.TURN, kinds.SKILL_USED):
        note(kind)
    assert listed(client, cast.member)["ship"]["turns"] == 2 and RunCheckpoint.objects.exists()
    note(kinds.SKILL_USED)
    note(kinds.SKILL_USED, "tansy", project="/hidden")
    assert [skill["turns"] for skill in listed(client, cast.member).values()] == [2, 0]
    assert [skill["turns"] for skill in listed(client, cast.admin).values()] == [2, 1]


def test_it_is_paged_and_its_queries_do_not_grow(cast, library, client, tmp_path):
    def queries():
        client.get("/skills")
        with CaptureQueriesContext(connection) as made:
            assert client.get("/skills").status_code == 200
        return len(made)

    client.force_login(cast.admin)
    subscriptions.change(cast.admin, None, [Wanted(library.pk)])
    few = queries()
    install(library, {k: v for n in range(60) for k, v in shelved(f"s{n:02}").items()})
    approve(library, cast.admin)
    for number in range(3):
        hidden_project(cast, tmp_path / f"app{number}", skill_files(f"own{number}"))
    assert queries() <= few
    pages = [client.get("/skills", {"page": page}).context["usages"] for page in (1, 2)]
    assert list(map(len, pages)) == [50, 14]
