"""A name means the same account in any letter case, wherever it is typed."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from loomweb.accounts import actions
from loomweb.accounts.credentials import user_named
from loomweb.audit.models import Record
from loomweb.base.errors import BadInput, Conflict
from loomweb.trust.models import Project
from tests.support.pages import PASSWORD


def signs_in_as(name, password=PASSWORD):
    client = Client()
    client.post("/sign-in", {"username": name, "password": password})
    return client.get("/account", follow=True).context["user"].get_username()


@pytest.mark.parametrize(("name", "typed"), [("Sam", "sAM"), ("Émile", "émile")])
def test_a_name_is_found_and_taken_in_any_case(member, name, typed):
    user = actions.add_user(name, actor="owner")
    actions.set_password(user, PASSWORD)
    assert user_named(typed) == user and signs_in_as(typed) == name
    with pytest.raises(Conflict, match=name):
        actions.add_user(typed, actor="owner")


def test_stored_names_that_differ_only_by_case_each_keep_their_account(member):
    twin = User.objects.create_user("Member", password="another password")
    assert (user_named("member"), user_named("Member")) == (member, twin)
    assert signs_in_as("member") == "member"
    assert signs_in_as("Member", "another password") == "Member"
    assert signs_in_as("Member") == signs_in_as("MEMBER") == ""
    with pytest.raises(BadInput, match="Member or member"):
        user_named("MEMBER")


def test_signing_in_lifts_no_lockout_of_a_name_in_another_case(member):
    User.objects.create_user("Member", password="another password")
    for _ in range(5):
        signs_in_as("member", "wrong")
        assert signs_in_as("Member", "another password") == "Member"
    assert signs_in_as("member") == ""


def test_members_are_added_and_leave_in_any_case(member, as_owner, signed_in, loom_home, root):
    as_owner.post("/projects", {"path": str(root)})
    project = Project.objects.get()
    route = f"/projects/{project.pk}/members"

    def add():
        return as_owner.put(f"/api{route}/MEMBER", {"role": "member"}, "application/json").json()

    assert add()["username"] == "member"
    assert Record.objects.filter(kind="member.set").last().details["user"] == "member"
    assert signed_in(member).delete(f"/api{route}/Member").status_code == 204
    add()
    assert signed_in(member).post(f"{route}/remove", {"username": "Member"}).url == "/projects"
    assert not project.memberships.filter(user=member)


def test_commands_take_a_name_in_any_case(server, teammate):
    assert server.run("token", "TEAMMATE").stdout.startswith("loom_")
    assert server.run("adduser", "Teammate", "--reset").stdout.startswith("teammate can set")
