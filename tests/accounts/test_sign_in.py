from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from loomweb.accounts import actions
from loomweb.accounts.models import Attempt, Link, Token
from loomweb.base.errors import Refusal

PASSWORD = "warp and weft"


@pytest.fixture
def user(db, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return actions.add_user("member", actor="owner")


def is_signed_in(client):
    return client.get("/account").status_code == 200


def test_a_sign_in_link_works_once_and_leads_nowhere_else(user, client):
    link = actions.issue_link(user, Link.Purpose.SIGN_IN, actor="owner")
    assert client.get(f"{link}?next=//example.com").url == "/" and is_signed_in(client)
    assert (second := Client()).get(link).status_code == 404 and not is_signed_in(second)


def test_a_link_ends_with_time_or_with_a_newer_one(user, client):
    first, second = (
        actions.issue_link(user, Link.Purpose.SIGN_IN, actor="owner") for _ in range(2)
    )
    assert client.get(first).status_code == 404
    Link.objects.update(expires=timezone.now())
    assert client.get(second).status_code == 404


def test_an_invitation_is_spent_only_by_setting_a_sound_password(user, client):
    link = actions.issue_link(user, Link.Purpose.PASSWORD, actor="owner")
    assert client.get(link.replace("welcome", "sign-in")).status_code == 404
    assert (
        "too common"
        in client.post(link, {"new_password1": "password", "new_password2": "password"}).text
    )
    client.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert is_signed_in(client) and Client().get(link).status_code == 404


def test_guessing_is_throttled_for_a_time(user, client):
    def sign_in(name, password):
        return client.post("/sign-in", {"username": name, "password": password})

    actions.set_password(user, PASSWORD)
    for name in ("member", "MEMBER", " member", "member", "member"):
        assert "do not match" in sign_in(name, "wrong").text
    sign_in("member", "")
    assert "Too many" in sign_in("member", PASSWORD).text and not is_signed_in(client)
    Attempt.objects.update(at=timezone.now() - timedelta(minutes=16))
    sign_in("member", PASSWORD)
    assert is_signed_in(client)


def test_a_token_is_stored_hashed_and_can_be_revoked(user, client):
    secret = actions.create_token(user, "script", actor="member")
    headers = {"Authorization": f"Bearer {secret}"}
    assert secret not in str(Token.objects.values().get())
    assert client.get("/api/projects", headers=headers).status_code == 200
    actions.revoke_token(user, Token.objects.get().pk)
    assert client.get("/api/projects", headers=headers).status_code == 401


def test_a_cookie_needs_a_csrf_token_and_a_known_host(user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    assert (
        client.post("/api/chats", {"project": 1}, content_type="application/json").status_code
        == 403
    )
    assert client.post("/projects", {"path": "/"}).status_code == 403
    assert client.get("/account", headers={"Host": "other.example"}).status_code == 400


@pytest.mark.parametrize("name", ["", "two words", "MEMBER", "Owner", "a" * 151, "a\0"])
def test_a_bad_or_taken_name_is_refused(user, name):
    with pytest.raises(Refusal):
        actions.add_user(name, actor="owner")
