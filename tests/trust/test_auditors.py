"""An auditor reads the audit, and does nothing else."""

import pytest

from loomweb.accounts.actions import add_user, set_role
from loomweb.base.errors import NotAllowed, NotFound
from loomweb.chat.access import chat_for, visible_to
from loomweb.chat.actions import create_chat
from loomweb.trust.actions import projects
from loomweb.trust.inbox import inbox_of
from loomweb.trust.models import Project, Role
from tests.support.files import lay_out


@pytest.fixture
def auditor(cast, client):
    client.force_login(user := add_user("auditor", "auditor", actor="test"))
    return user


def test_an_auditor_adds_no_project_by_any_route(auditor, client, tmp_path):
    body = {"path": str(lay_out(tmp_path / "other"))}
    assert client.post("/api/projects", body, "application/json").status_code == 403
    assert client.post("/projects", body).status_code == 403
    assert client.post("/projects/example").status_code == 403
    assert Project.objects.count() == 1 and not list(tmp_path.glob("loomweb-example*"))


def test_an_auditor_learns_nothing_of_the_servers_folders(auditor, client, tmp_path):
    assert client.get("/api/paths", {"start": f"{tmp_path}/"}).status_code == 403
    with pytest.raises(NotAllowed, match="auditor"):
        projects.register(auditor, str(tmp_path / "absent"))


@pytest.mark.parametrize("address", ["/", "/projects"])
def test_an_auditor_is_led_to_the_audit_and_offered_no_form(auditor, client, address):
    page = client.get(address).text
    assert "Add project" not in page and "Open the audit" in page


@pytest.mark.parametrize("role", Role)
def test_an_auditor_cannot_be_made_a_member(auditor, cast, role):
    with pytest.raises(NotAllowed, match="auditor"):
        projects.set_member(cast.admin, cast.id, "auditor", role)


def test_memberships_rest_while_their_holder_is_an_auditor(cast, client):
    cast.decide(paths=["AGENTS.md"])
    chat = create_chat(cast.approver, cast.id)
    set_role(cast.approver, "auditor", actor=cast.admin)
    assert cast.loads() == [] and inbox_of(cast.approver) == []
    assert not visible_to(cast.approver.pk)
    for attempt in (
        cast.decide,
        lambda: chat_for(cast.approver, chat.id),
        lambda: create_chat(cast.approver, cast.id),
        lambda: projects.configure(cast.approver, cast.id, required_approvals=2),
    ):
        with pytest.raises(NotFound):
            attempt()
    client.force_login(cast.member)
    assert "now an auditor" in client.get(f"/projects/{cast.id}").text

    set_role(cast.approver, "user", actor=cast.admin)
    assert cast.loads() == ["AGENTS.md"] and chat_for(cast.approver, chat.id) == chat
