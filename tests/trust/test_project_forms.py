"""A form that was open while someone else changed the project."""

import pytest

from loomweb.trust.access import role_of
from loomweb.trust.actions import projects
from loomweb.trust.models import Project, Role


def as_shown(form):
    return {field.html_name: field.value() for field in form}


@pytest.fixture
def shown(cast, client):
    client.force_login(cast.admin)
    context = client.get(f"/projects/{cast.id}").context
    return {name: as_shown(context[f"{name}_form"]) for name in ("settings", "member")}


def test_an_earlier_form_saves_only_what_was_edited_in_it(cast, client, shown):
    projects.configure(cast.approver, cast.id, required_approvals=3)
    sent = shown["settings"] | {"skill_dirs": "skills"}
    page = client.post(f"/projects/{cast.id}/settings", sent, follow=True)
    project = Project.objects.get()
    assert (project.required_approvals, project.skill_dirs) == (3, ["skills"])
    assert "Required approvals changed while" in page.text


@pytest.mark.parametrize(
    ("name", "theirs", "typed", "mine"),
    [("required_approvals", 3, "2", 2), ("skill_dirs", ["theirs"], "mine\r\n", ["mine"])],
)
def test_a_value_edited_twice_is_saved_only_after_a_warning(
    cast, client, shown, name, theirs, typed, mine
):
    projects.configure(cast.approver, cast.id, **{name: theirs})
    page = client.post(f"/projects/{cast.id}/settings", shown["settings"] | {name: typed})
    assert page.status_code == 409 and getattr(Project.objects.get(), name) == theirs
    form = page.context["settings_form"]
    assert list(form.errors) == [name] and form[name].value() == typed
    client.post(f"/projects/{cast.id}/settings", as_shown(form))
    assert getattr(Project.objects.get(), name) == mine


def test_a_post_or_patch_that_names_no_earlier_value_sets_what_it_gives(cast, client, shown):
    client.post(f"/projects/{cast.id}/settings", {"required_approvals": 3, "skill_dirs": "a"})
    client.patch(f"/api/projects/{cast.id}", {"required_approvals": 2}, "application/json")
    project = Project.objects.get()
    assert (project.required_approvals, project.skill_dirs) == (2, ["a"])


def test_a_refusal_stands_beside_its_own_field(cast, client):
    cast.need_two()
    client.force_login(cast.approver)
    page = client.post(f"/projects/{cast.id}/settings", {"required_approvals": 1})
    assert list(page.context["settings_form"].errors) == ["required_approvals"]


def test_an_earlier_form_demotes_nobody_unawares(cast, client, shown):
    projects.set_member(cast.approver, cast.id, "outsider", Role.APPROVER)
    page = client.post(f"/projects/{cast.id}/members", shown["member"] | {"username": "outsider"})
    assert page.status_code == 409 and role_of(cast.outsider, Project.objects.get()) == "approver"
    client.post(f"/projects/{cast.id}/members", as_shown(page.context["member_form"]))
    assert role_of(cast.outsider, Project.objects.get()) == "member"


def test_the_only_approver_is_told_on_the_page_why_they_cannot_leave(cast, client):
    client.force_login(cast.approver)
    page = client.post(f"/projects/{cast.id}/members/remove", {"username": "approver"})
    assert "is the only approver" in page.text and "Add or change" in page.text
