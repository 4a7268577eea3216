"""Each form about accounts: pressed twice, reloaded, gone back to, and sent from a second tab."""

import json
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    PHONE,
    REFUSED,
    button,
    leave_and_come_back,
    once_loaded,
    press,
    press_twice,
    reload_and_go_back,
    shows,
    two_tabs,
)
from tests.support.pages import PASSWORD, Visitor

numbers = count()


@pytest.fixture
def name():
    return f"weaver{next(numbers):02}"


@pytest.fixture
def invitation(server, name):
    return server.run("adduser", name).stdout.split()[-1]


@pytest.fixture
def cookies(server, invitation):
    """Of someone who has accepted their invitation."""
    jar = Visitor(server.url).accept(invitation).cookies
    return [{"name": key, "value": value, "url": server.url} for key, value in jar.items()]


@pytest.fixture
def stranger(new_page, server):
    return new_page(server, excused=[REFUSED])


@pytest.fixture
def account(stranger, cookies):
    stranger.context.add_cookies(cookies)
    return two_tabs(stranger, "/account")


@pytest.fixture
def recorded(server, name):
    def details(kind):
        records = map(json.loads, server.run("audit", "export").stdout.splitlines())
        found = [(r["details"], r["actor"]) for r in records if r["kind"] == kind]
        return [facts for facts, actor in found if facts.get("user", actor) == name]

    return details


def secret_on(page):
    return once_loaded(page.locator("[data-secret]")).inner_text()


def slow_down(page):
    """So that the second half of a double press comes before the answer to the first."""
    conditions = {
        "offline": False,
        "latency": 400,
        "downloadThroughput": -1,
        "uploadThroughput": -1,
    }
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", conditions)


def fill_passwords(page, *passwords):
    for field, text in zip(page.locator('[name*="password"]').all(), passwords, strict=True):
        field.fill(text)


def fill_sign_in(page, name):
    once_loaded(page.get_by_label("Username")).fill(name)
    fill_passwords(page, PASSWORD)


def test_an_invitation_is_made_once_and_its_link_works(tabs, server, name, recorded):
    first, second = tabs("/people")
    second.get_by_label("Username").fill(name.upper())
    first.get_by_label("Username").fill(name)
    posts = []
    first.on("request", lambda request: request.method == "POST" and posts.append(request))
    slow_down(first)
    press_twice(button(first, "Invite"))
    link = secret_on(first)
    first.reload()
    expect(first.locator("[data-secret]")).to_have_count(0)
    first.go_back()
    press(second, "Invite")
    shows(second, f"there is already a user {name}")
    leave_and_come_back(second)
    expect(second.get_by_label("Username")).to_have_value(name.upper())
    assert Visitor(server.url).get(link).is_success
    assert len(posts) == len(recorded("user.invited")) == 1


def test_a_new_link_ends_no_other_without_a_question(cookies, tabs, server, name, recorded):
    (first, second), asked = tabs("/people"), []
    first.context.on("dialog", lambda dialog: asked.append(dialog.message))
    press_twice(button(first, f"New link for {name}"))
    link = secret_on(first)
    reload_and_go_back(first)
    press(second, f"New link for {name}")
    shows(second, "No link was made")
    assert Visitor(server.url).get(link).is_success and not asked

    press_twice(button(second, f"New link for {name}"))
    assert Visitor(server.url).get(secret_on(second)).is_success
    assert Visitor(server.url).get(link).status_code == 404 and len(asked) == 1
    assert len(recorded("user.invited")) == 3


def test_a_role_is_saved_once_and_overwrites_nothing_unseen(invitation, tabs, name, recorded):
    first, second = tabs("/people")
    roles = [tab.get_by_role("combobox", name=f"Role of {name}") for tab in (first, second)]
    roles[0].select_option("auditor")
    press_twice(button(first, f"Save the role of {name}"))
    shows(first, f"The role of {name} is now auditor")
    roles[0].select_option("admin")
    first.goto("/account")
    first.go_back()
    expect(roles[0]).to_have_value("auditor")
    first.reload()
    roles[1].select_option("admin")
    press(second, f"Save the role of {name}")
    shows(second, "has meanwhile become auditor")
    expect(roles[1]).to_have_value("auditor")
    assert [change["role"] for change in recorded("user.role")] == ["auditor"]


def test_an_address_is_saved_once_and_overwrites_nothing_unseen(invitation, tabs, name, recorded):
    first, second = tabs("/people")
    for tab, domain in (second, "example.org"), (first, "example.com"):
        tab.locator("summary", has_text=name).click()
        tab.get_by_role("textbox", name=f"Email of {name}").fill(f"{name}@{domain}")
    press_twice(button(first, f"Save the email of {name}"))
    shows(first, f"is now {name}@example.com")
    reload_and_go_back(first)
    press(second, f"Save the email of {name}")
    shows(second, f"has meanwhile become {name}@example.com")
    second.reload()
    leave_and_come_back(second)
    field = second.get_by_role("textbox", name=f"Email of {name}")
    expect(field).to_have_value(f"{name}@example.org")
    assert [change["email"] for change in recorded("user.email")] == [f"{name}@example.com"]


def test_someone_is_disabled_and_enabled_once_and_stays_signed_out(account, tabs, name, recorded):
    first, second = tabs("/people")
    for verb in "Disable", "Enable":
        press_twice(button(first, f"{verb} {name}"))
        shows(first, f"{name} is {verb.lower()}d")
        reload_and_go_back(first)
        expect(button(first, f"{verb} {name}")).to_have_count(0)
        press(second, f"{verb} {name}")
        shows(second, f"{name} is {verb.lower()}d")
        assert len(recorded(f"user.{verb.lower()}d")) == 1
    account[0].reload()
    expect(button(account[0], "Sign in")).to_be_visible()


def test_people_fits_a_phone(owner_page, name):
    page, name = owner_page(viewport=PHONE), name * 8
    page.goto("/people")
    page.get_by_label("Username").fill(name)
    assert page.get_by_label("Username").bounding_box()["width"] > PHONE["width"] * 0.75
    press(page, "Invite")
    expect(once_loaded(button(page, "Copy"))).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    save, disable = (button(page, f"{words} {name}") for words in ("Save the role of", "Disable"))
    assert save.bounding_box()["y"] == disable.bounding_box()["y"]


def test_a_token_is_made_and_revoked_once(account, server, recorded):
    first, second = account
    first.get_by_label("What the token is for").fill("nightly")
    press_twice(button(first, "New token"))
    script = Visitor(server.url, headers={"Authorization": f"Bearer {secret_on(first)}"})
    reload_and_go_back(first)
    expect(first.locator("[data-secret]")).to_have_count(0)
    second.get_by_label("What the token is for").fill("weekly")
    press(second, "New token")
    shows(second, "Copy your new token")
    assert script.get("/api/projects").is_success

    press_twice(button(first, "Revoke nightly"))
    shows(first, "The token is revoked")
    reload_and_go_back(first)
    press(second, "Revoke nightly")
    shows(second, "That token was revoked already")
    expect(button(second, "Revoke weekly")).to_be_visible()
    assert script.get("/api/projects").status_code == 401
    assert [token["label"] for token in recorded("token.created")] == ["nightly", "weekly"]
    assert [token["label"] for token in recorded("token.revoked")] == ["nightly"]


def test_a_password_is_changed_once(account, recorded):
    first, second = account
    for tab, new in (second, "bobbin and reed"), (first, "heddle and shuttle"):
        fill_passwords(tab, PASSWORD, new, new)
    press_twice(button(first, "Save the password"))
    shows(first, "Your password is set")
    reload_and_go_back(first)
    expect(first.get_by_label("Old password")).to_be_empty()
    press(second, "Save the password")
    shows(second, "Your old password was entered incorrectly")
    leave_and_come_back(second)
    expect(button(second, "Save the password")).to_be_visible()
    assert len(recorded("user.password")) == 2  # the first came with the invitation


def test_an_invitation_sets_one_password(stranger, invitation, name, recorded):
    first, second = two_tabs(stranger, invitation)
    fill_passwords(second, "bobbin and reed", "bobbin and reed")
    fill_passwords(first, PASSWORD, PASSWORD)
    press_twice(button(first, "Set the password"))
    expect(button(first, "Sign out")).to_be_visible()
    reload_and_go_back(first)
    shows(first, f"You are signed in as {name}")
    press(second, "Set the password")
    shows(second, "Nothing was saved")
    shows(second, f"You are signed in as {name}")
    assert len(recorded("user.password")) == 1


def test_signing_in_and_out_ends_on_no_error_page(cookies, stranger, name):
    first, second = two_tabs(stranger, "/account")
    for tab in second, first:
        fill_sign_in(tab, name.upper())
    press_twice(button(first, "Sign in"))
    shows(first, "Your password and API tokens")
    reload_and_go_back(first)
    shows(first, f"You are already signed in as {name}")
    press(second, "Sign in")
    for tab in second, first:
        press(tab, "Continue", role="link")
        shows(tab, "Your password and API tokens")

    press_twice(button(first, "Sign out"))
    expect(button(first, "Sign in")).to_be_visible()
    reload_and_go_back(first)
    expect(button(first, "Sign in")).to_be_visible()
    press(second, "Sign out")
    expect(button(second, "Sign in")).to_be_visible()


def test_a_form_sent_after_signing_out_leads_back_to_its_page(account, name, recorded):
    first, second = account
    press(first, "Sign out")
    expect(button(first, "Sign in")).to_be_visible()
    second.get_by_label("What the token is for").fill("nightly")
    press(second, "New token")
    fill_sign_in(second, name)
    press(second, "Sign in")
    shows(second, "Nothing was saved")
    expect(button(second, "New token")).to_be_visible()
    assert not recorded("token.created")
