"""Tokens, clones and updates, as a person does them."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, button, press, press_twice, second_tab, shows
from tests.browser.test_every_page import faults_on
from tests.support.files import lay_out
from tests.support.git import git
from tests.support.git_host import GitHost
from tests.support.server import wait_for


@pytest.fixture
def forge(tmp_path):
    with GitHost(tmp_path / "forge", owner="quince-7f3a") as running:
        running.commit({"a.txt": "old\n"})
        yield running


@pytest.fixture
def roots(tmp_path):
    return lay_out(tmp_path / "roots")


@pytest.fixture
def own_server(sandboxed, start_server, roots):
    return start_server(LOOMWEB_PROJECT_ROOTS=str(roots))


@pytest.fixture
def page(new_page, own_server):
    page = new_page(own_server, excused=["ERR_"], viewport=PHONE)
    page.goto(own_server.sign_in_link)
    return page


def ask_for_clone(page, url):
    page.get_by_label("git URL").fill(url)
    press_twice(button(page, "Clone"))


def test_from_a_missing_token_to_an_updated_project(page, forge, roots):
    ask_for_clone(page, forge.url().replace("//", "//owner:quince-7f3a@"))
    shows(page, "the URL holds a password")
    assert "quince-7f3a" not in page.content()
    ask_for_clone(page, forge.url())
    shows(page, "you have none for it")
    assert faults_on(page) == []

    press(page, "Your git tokens", "link")
    page.get_by_label("Host", exact=True).fill(forge.url())
    page.get_by_label("Name on that host").fill("owner")
    page.get_by_label("Access token").fill("quince-7f3a")
    press_twice(button(page, "Save the token"))
    shows(page, f"Your token for {forge.host} is saved")
    assert "quince-7f3a" not in page.content() and faults_on(page) == []

    page.goto("/projects")
    press(page, forge.url(), "link")
    forge.open.clear()
    press_twice(button(page, "Try again"))
    shows(page, "Connecting")
    page.reload()
    assert faults_on(page) == []
    second = second_tab(page)
    forge.open.set()
    for tab in (page, second):
        shows(tab, "This directory offers nothing")
    assert [folder.name for folder in roots.iterdir()] == ["app"]

    forge.commit({"a.txt": "new\n"})
    press_twice(button(page, "Update"))
    shows(page, "Brought 1 commit into main")
    press(second, "Update")
    shows(second, "main is up to date")
    assert (roots / "app/a.txt").read_text() == "new\n" and faults_on(page) == []

    page.goto("/account")
    press(page, f"Remove the token for {forge.host}")
    shows(page, "The token is removed")
    press(second, "Update")
    shows(second, "Nothing was updated")


def test_an_interrupted_clone_says_so_and_can_be_tried_again(page, own_server, forge, roots):
    forge.give_token(own_server.owner)
    forge.open.clear()
    ask_for_clone(page, forge.url())
    shows(page, "Connecting")
    wait_for(lambda: forge.seen)
    own_server.kill()
    shows(page, "Loomweb does not answer")
    own_server.start()
    shows(page, "Loomweb was stopped before the clone was whole")
    forge.open.set()
    press(page, "Try again")
    shows(page, "This directory offers nothing")
    assert [folder.name for folder in roots.iterdir()] == ["app"]


def test_a_failed_clone_can_be_corrected_or_dismissed(page, own_server, forge):
    forge.give_token(own_server.owner)
    ask_for_clone(page, forge.url("typo"))
    shows(page, "there is no repository")
    page.get_by_label("Git URL").fill(forge.url("slip"))
    press(page, "Try again")
    shows(page, f"there is no repository at {forge.url('slip')}")
    press_twice(button(page, "Dismiss"))
    expect(page.get_by_role("heading", level=1)).to_have_text("Projects")
    expect(page.get_by_text("Not cloned")).to_have_count(0)


def test_the_repositorys_remote_is_offered_and_must_be_confirmed(page, own_server, forge, roots):
    git(roots, "clone", "-q", forge.bare(), "mine")
    git(roots / "mine", "remote", "set-url", "origin", forge.url())
    page.goto(f"/projects/{own_server.owner.register(roots / 'mine')}")
    expect(page.get_by_label("Git URL")).to_have_value(forge.url())
    expect(button(page, "Update")).to_have_count(0)
    press(page, "Set the remote")
    shows(page, "The remote was not saved")
    forge.give_token(own_server.owner)
    press_twice(button(page, "Set the remote"))
    shows(page, "The remote is saved")

    second = second_tab(page)
    page.get_by_text("Change the address").click()
    page.get_by_label("Git URL").fill(forge.commit(name="other"))
    press(page, "Set the remote")
    shows(page, "The remote is saved")
    press(second, "Update")
    shows(second, "while this page was open")
