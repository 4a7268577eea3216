"""Two people on a team server, from a token to a pushed branch."""

import fcntl

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, REFUSED, accept_invitation, button, press, say, shows
from tests.support.files import lay_out
from tests.support.git import git
from tests.support.git_host import GitHost
from tests.support.model_server import Reply, calling
from tests.support.server import wait_for

TOKENS = {"approver": "quince-7f3a", "member": "walnut-91c2"}


@pytest.fixture
def forge(tmp_path):
    with GitHost(tmp_path / "forge", **TOKENS) as running:
        running.commit({"a.txt": "old\n"})
        yield running


@pytest.fixture
def team(sandboxed, new_server, forge, tmp_path):
    server = new_server(
        LOOMWEB_PROJECT_ROOTS=str(lay_out(tmp_path / "roots")), LOOMWEB_GIT_HOSTS=forge.host
    )
    server.environment["LOOMWEB_PUBLIC_URL"] = server.url
    return server.start()


def with_a_token(page, team, forge, name):
    accept_invitation(page, team.run("adduser", name).stdout.split()[-1])
    page.goto("/account")
    page.get_by_label("Host", exact=True).fill(forge.host)
    page.get_by_label("Name on that host").fill(name)
    page.get_by_label("Access token").fill(TOKENS[name])
    press(page, "Save the token")
    shows(page, f"Your token for {forge.host} is saved")
    return page


def is_locked(file):
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(file, fcntl.LOCK_UN)
    return False


def test_two_people_push_and_one_deletes_a_busy_chat(team, forge, new_page, model):
    desk = with_a_token(new_page(team, excused=[REFUSED]), team, forge, "approver")
    phone = with_a_token(new_page(team, viewport=PHONE), team, forge, "member")
    desk.goto("/projects")
    desk.get_by_label("git URL").fill(forge.url())
    press(desk, "Clone")
    shows(desk, "This directory offers nothing")
    project = desk.url
    desk.get_by_label("Username").fill("member")
    press(desk, "Add or change")
    wait_for(lambda: phone.request.get(project).ok)

    for name, page in (("approver", desk), ("member", phone)):
        page.goto(project)
        press(page, "New chat")
        expect(page.locator(".talk-head")).to_contain_text("loom/")
        model.script(calling("write_file", path=f"{name}.txt", content="new\n"), Reply("Written."))
        say(page, "write it")
        press(page, "Allow once")
        shows(page, "Written.")
        press(page, "Show changes")
        panel = page.get_by_role("dialog", name="Changes")
        page.get_by_label("Commit message").fill(f"Add {name}.txt")
        press(page, "Commit")
        expect(panel).to_contain_text("Committed 1 file")
        forge.seen.clear()
        press(page, "Push")
        expect(panel).to_contain_text("Pushed loom/")
        assert set(forge.seen) == {"", f"{name}:{TOKENS[name]}"}
        pushed = git(forge.bare(), "log", "--all", f"--author={name}@", "--format=", "--name-only")
        assert pushed == f"{name}.txt"

    desk.reload()
    spill = button(desk, "New chat").evaluate("b => b.scrollWidth - b.clientWidth")
    assert spill == 0, "the sidebar squeezes its button"

    model.script(calling("bash", command="flock held sleep 600"))
    say(desk, "wait")
    press(desk, "Allow once")
    [held] = wait_for(lambda: list(team.home.glob("web/checkouts/*/*/held")))
    with held.open() as file:
        wait_for(lambda: is_locked(file))
        press(desk, "Chat settings")
        press(desk, "Delete")
        desk.wait_for_url("/")
        wait_for(lambda: not is_locked(file))
    assert not held.parent.exists()
    written = team.log.read_text() + model.latest.everything
    assert not any(secret in written for secret in (*TOKENS.values(), "Traceback"))
