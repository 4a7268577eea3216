import re

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.test import Client

from loomweb.accounts import actions
from loomweb.accounts.models import Link, Token
from loomweb.audit.models import Record
from tests.support.pages import PASSWORD


def secret_on(response):
    found = re.search(r"data-secret>(.*?)<", response.text)
    return found and found[1]


def change(client, user, what, **fields):
    return client.post(f"/people/{user.pk}", {"change": what, **fields}, follow=True)


@pytest.mark.parametrize(
    ("route", "fields", "page"),
    [
        ("/people", {"name": "sam", "role": "user"}, "/people"),
        ("/people/{}", {"change": "link"}, "/people"),
        ("/account/tokens", {"label": "script"}, "/account"),
    ],
)
def test_a_secret_shows_once_after_a_redirect_and_is_kept_nowhere(
    member, as_owner, signed_in, route, fields, page
):
    answer = as_owner.post(route.format(member.pk), fields | {"redirect": "1"})
    assert answer.status_code == 302 and answer.url == page
    kept = f"{answer.cookies} {[session.get_decoded() for session in Session.objects.all()]}"
    elsewhere = signed_in(actions.owner())
    elsewhere.cookies.update({n: c.copy() for n, c in answer.cookies.items() if "secret" in n})
    assert not secret_on(elsewhere.get(page))
    assert secret_on(as_owner.get(page))[-43:] not in kept
    assert not secret_on(as_owner.get(page))
    assert Link.objects.count() + Token.objects.count() == 1


def test_a_script_gets_its_secret_in_the_answer(as_owner):
    assert secret_on(as_owner.post("/account/tokens")).startswith("loom_")
    assert "/welcome/" in secret_on(as_owner.post("/people", {"name": "sam", "role": "user"}))


@pytest.mark.parametrize("disabled_by", ["this release", "the first release"])
def test_enabling_someone_brings_back_no_session_token_or_link(
    member, as_owner, signed_in, disabled_by
):
    session = signed_in(member)
    bearer = {"Authorization": f"Bearer {actions.create_token(member, 'ci', actor='member')}"}
    link = actions.issue_link(member, Link.Purpose.PASSWORD, actor="owner")
    if disabled_by == "this release":
        change(as_owner, member, "disable")
    else:
        User.objects.filter(pk=member.pk).update(is_active=False)
    assert "member is enabled" in change(as_owner, member, "enable").text
    assert session.get("/account").status_code == 302
    assert Client().get("/api/projects", headers=bearer).status_code == 401
    assert Client().get(link).status_code == 404
    assert Record.objects.get(kind="token.revoked").details == {"user": "member", "label": "ci"}
    assert Client().login(username="member", password=PASSWORD)


def test_a_change_that_is_already_made_ends_and_records_nothing(member, as_owner, signed_in):
    session = signed_in(member)
    link = actions.issue_link(member, Link.Purpose.PASSWORD, actor="owner")
    records = Record.objects.count()
    change(as_owner, member, "enable")
    change(as_owner, member, "role", role="user")
    change(as_owner, member, "email", email="")
    assert Record.objects.count() == records
    assert session.get("/account").status_code == Client().get(link).status_code == 200


def test_a_disabled_person_gets_no_link(member, as_owner):
    change(as_owner, member, "disable")
    assert "member is disabled" in change(as_owner, member, "link").text
    assert not Link.objects.exists()


def test_a_form_from_before_another_change_does_not_undo_it(member, as_owner):
    change(as_owner, member, "role", role="admin", was="user")
    assert "meanwhile" in change(as_owner, member, "role", role="user", was="user").text
    change(as_owner, member, "email", email="new@example.com", was="")
    answer = change(as_owner, member, "email", email="old@example.com", was="")
    assert "meanwhile" in answer.text and 'value="old@example.com"' in answer.text
    member.refresh_from_db()
    assert member.is_superuser and member.email == "new@example.com"


def test_only_an_admin_sets_an_address_and_it_is_audited(member, as_owner, signed_in):
    assert change(signed_in(member), member, "email", email="a@example.com").status_code == 403
    for user, email in (member, "a@example.com"), (actions.owner(), "o@example.com"), (member, ""):
        change(as_owner, user, "email", email=email)
        assert User.objects.get(pk=user.pk).email == email
    last = Record.objects.last()
    assert (last.kind, last.actor) == ("user.email", "owner")
    assert last.details == {"user": "member", "email": "", "was": {"email": "a@example.com"}}


def test_the_audit_shows_the_old_role_and_address(member, as_owner):
    change(as_owner, member, "role", role="admin")
    for email in "a@example.com", "b@example.com":
        change(as_owner, member, "email", email=email)
    listed = as_owner.get("/admin/audit/record/", {"q": "member"}).text
    assert "user → admin" in listed and "a@example.com → b@example.com" in listed


def test_making_a_member_an_auditor_says_what_they_lose(member, as_owner):
    assert "chats are hidden" in change(as_owner, member, "role", role="auditor").text


@pytest.mark.parametrize(
    ("typed", "reason"), [("SAM@example.com", "sam already has"), ("sam@", "valid email")]
)
def test_a_bad_address_is_refused_beside_what_was_typed(member, as_owner, typed, reason):
    actions.add_user("sam", email="sam@example.com", actor="owner")
    page = change(as_owner, member, "email", email=typed).text
    assert reason in page and f'value="{typed}"' in page
    assert User.objects.get(pk=member.pk).email == ""
    invitation = as_owner.post("/people", {"name": "kim", "role": "user", "email": typed})
    assert list(invitation.context["form"].errors) == ["email"]


def test_a_reset_from_the_shell_can_give_an_address(server):
    server.run("adduser", "addressed")
    server.run("adduser", "addressed", "--reset", "--email", "addressed@example.com")
    refused = server.run("adduser", "rival", "--email", "addressed@example.com", check=False)
    assert "addressed already has" in refused.stderr


def test_a_reset_lifts_the_lockout(member, client):
    for _ in range(6):
        page = client.post("/sign-in", {"username": "Member", "password": "wrong"}).text
    assert "Too many" in page
    link = actions.issue_link(member, Link.Purpose.PASSWORD, actor="owner")
    Client().post(link, {"new_password1": "heddle shuttle", "new_password2": "heddle shuttle"})
    assert client.post("/sign-in", {"username": "member", "password": "heddle shuttle"}).url == "/"


@pytest.mark.parametrize("redirect", [{}, {"redirect": "1"}])
@pytest.mark.parametrize("route", ["/people", "/account/tokens"])
def test_the_browser_stores_no_page_with_a_secret(as_owner, route, redirect):
    answer = as_owner.post(route, {"name": "sam", "role": "user"} | redirect, follow=True)
    assert secret_on(answer) and "no-store" in answer["Cache-Control"]
