"""A project whose directory has moved."""

import json

import pytest

from loomweb.audit.models import Record
from loomweb.audit.verify import verify
from loomweb.base.errors import BadInput, Conflict, NotAllowed, NotFound
from loomweb.trust.actions import moving, projects, rules
from loomweb.trust.models import PathRule, Project
from tests.support.files import lay_out, skill_files
from tests.support.model_server import Reply, calling

BOTH = ["AGENTS.md", ".loom/skills/tansy"]


@pytest.fixture
def new(tmp_path):
    return lay_out(tmp_path / "elsewhere") / "renamed"


def move(cast, to, by=None):
    return moving.move(by or cast.approver, cast.id, str(to))


def stored(cast):
    return {path: entry["trusted"] for path, entry in json.loads(cast.store.read_text()).items()}


@pytest.mark.parametrize("page", ["", "/review", "/history"])
def test_each_page_says_that_the_directory_is_missing(cast, client, new, page):
    cast.root.rename(new)
    for user, may_move in ((cast.approver, True), (cast.member, False)):
        client.force_login(user)
        text = client.get(f"/projects/{cast.id}{page}").text
        assert "directory is missing" in text and ("New path" in text) == may_move
        assert not any(words in text.lower() for words in ("offers nothing", "right away"))
    assert "Missing" in client.get("/projects").text
    assert "moved or deleted" in client.get(f"/api/projects/{cast.id}").json()["warning"]


def test_a_move_keeps_members_and_approvals_and_is_recorded(cast, client, new):
    cast.decide()
    cast.root.rename(new)
    cast.root.symlink_to(new)
    for _ in range(2):
        project = move(cast, new).project
    assert (project.path, project.name, project.memberships.count()) == (str(new), "renamed", 2)
    assert cast.loads() == BOTH and stored(cast) == {str(new): True}
    moved = Record.objects.get(kind="project.moved")
    assert moved.note == f"{cast.root} → {new}" and not verify().fault
    assert not Record.objects.filter(kind__startswith="import")
    client.force_login(cast.member)
    assert "gave the directory’s new path" in client.get(f"/projects/{cast.id}/history").text


@pytest.mark.parametrize("choice", ["always", "follow"])
def test_what_differs_at_the_new_path_waits_whatever_the_store_says(cast, new, choice):
    cast.decide(choice)
    lay_out(cast.root.rename(new), skill_files("borage"))
    cast.store.write_text(
        json.dumps(json.loads(cast.store.read_text()) | {str(new): {"trusted": True}})
    )
    move(cast, new)
    assert cast.loads() == BOTH and stored(cast) == {}


def test_a_never_moves_with_the_project(cast, new):
    cast.decide("never")
    move(cast, cast.root.rename(new))
    assert cast.state() == "never" and stored(cast)[str(new)] is False


def test_a_never_in_the_store_at_the_new_path_holds(cast, new):
    cast.store.write_text(json.dumps({str(new): {"trusted": False}}))
    cast.decide()
    move(cast, cast.root.rename(new))
    assert cast.loads() == [] and stored(cast) == {str(new): False}


def test_an_unreadable_store_stops_a_move(cast, new):
    cast.decide()
    cast.store.write_text("{")
    with pytest.raises(Conflict, match="unreadable"):
        move(cast, cast.root.rename(new))


def test_a_new_path_is_checked_as_a_new_project_is(cast, new, tmp_path, loom_home, settings):
    with pytest.raises(Conflict, match="is there"):
        move(cast, new.parent)
    cast.root.rename(new)
    other = projects.register(cast.outsider, str(lay_out(tmp_path / "other", {"in/a": ""})))
    for path, by, refusal in (
        (new, cast.member, NotAllowed),
        (new, cast.outsider, NotFound),
        ("renamed", None, BadInput),
        (new / "absent", None, BadInput),
        (loom_home, None, BadInput),
        (other.project.root, cast.admin, Conflict),
        (other.project.root / "in", None, NotAllowed),
    ):
        with pytest.raises(refusal):
            move(cast, path, by)
    projects.remove(cast.admin, other.project.pk)
    with pytest.raises(NotAllowed, match="an admin removed"):
        move(cast, other.project.root)
    settings.TEAM_SERVER, settings.PROJECT_ROOTS = True, [cast.root]
    with pytest.raises(NotAllowed, match="outside"):
        move(cast, new)
    assert Project.objects.get().root == cast.root


def test_a_project_added_at_the_new_path_by_mistake_gives_way_once_removed(cast, new):
    cast.decide()
    double = projects.register(cast.approver, str(cast.root.rename(new))).project
    projects.remove(cast.approver, double.pk)
    assert move(cast, new).project.pk == cast.id and cast.loads() == BOTH


def test_a_rule_at_the_new_path_holds(cast, new):
    cast.decide()
    rules.set_rule(cast.admin, str(new.parent), PathRule.Kind.NEVER)
    move(cast, cast.root.rename(new))
    assert cast.loads() == [] and stored(cast) == {str(new): False}


@pytest.mark.parametrize("inner", ["", ".loom/skills"])
@pytest.mark.parametrize("kind", [PathRule.Kind.NEVER, PathRule.Kind.APPROVALS])
def test_no_move_sheds_a_rule(cast, new, inner, kind):
    rules.set_rule(cast.admin, str(cast.root / inner), kind, 2)
    with pytest.raises(NotAllowed, match="admin"):
        move(cast, cast.root.rename(new))
    move(cast, new, cast.admin)
    assert PathRule.objects.get(path=str(new / inner)).kind == kind


def test_a_rule_that_moves_does_not_loosen_the_one_that_it_meets(cast, new):
    rules.set_rule(cast.admin, str(cast.root), PathRule.Kind.APPROVALS, 2)
    rules.set_rule(cast.admin, str(new.parent), PathRule.Kind.NEVER)
    move(cast, cast.root.rename(new), cast.admin)
    assert cast.state() == "never"


def test_one_approver_cannot_free_the_path_of_a_project_that_needs_two(cast, new):
    cast.need_two()
    with pytest.raises(NotAllowed, match="several approvals"):
        move(cast, cast.root.rename(new))


def test_a_chat_goes_on_at_the_new_path_and_can_undo(server, model, open_chat, root, new):
    chat = open_chat({"AGENTS.md": "quince"})
    model.script(calling("write_file", path="a.txt", content="a"), Reply("Done."))
    chat.turn(answer="once")
    server.owner.api("POST", f"/projects/{chat.project}/move", path=str(root.rename(new)))
    assert chat.turn()[-1]["reason"] == "done" and "quince" in model.latest.everything
    assert (new / "a.txt").exists()
    chat.turn("/undo")
    assert not (new / "a.txt").exists() and not root.exists()
