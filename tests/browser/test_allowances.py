import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    press,
    press_twice,
    reload_and_go_back,
    say,
    second_tab,
    shows,
)
from tests.support.model_server import Reply, calling


def test_hosts_and_rules_are_added_once_and_an_old_tab_undoes_nothing(server, root, tabs):
    project = server.owner.register(root)
    first, second = tabs(f"/projects/{project}/commands")
    press_twice(button(first, "npm"))
    expect(button(first, "npm")).to_be_disabled()
    press(first, "Remove registry.yarnpkg.com")
    shows(first, "off the list")
    reload_and_go_back(first)

    second.get_by_label("Host", exact=True).fill("https://a.example")
    press(second, "Allow")
    shows(second, "is not a host")
    expect(second.get_by_label("Host", exact=True)).to_have_value("https://a.example")
    second.get_by_label("Begins with").fill("echo '<b>'")
    press_twice(button(second, "Add the rule"))
    expect(second.locator("form .path").last).to_have_text("echo '<b>'")
    saved = server.owner.api("GET", f"/projects/{project}")
    assert saved["allowed_hosts"] == ["registry.npmjs.org"]
    assert saved["command_rules"] == [{"command": "echo '<b>'", "effect": "allow"}]


@pytest.mark.usefixtures("sandboxed")
def test_the_composer_shows_the_mode_in_every_tab(server, page, visit_chat, model):
    chat = visit_chat()
    other = second_tab(page)
    page.get_by_label("Auto mode").check()
    expect(other.get_by_label("Auto mode")).to_be_checked()
    model.script(calling("bash", command="true"))
    say(page, "go")
    expect(page.locator(".outcome")).to_have_text("done")
    other.goto(f"/projects/{chat.project}/commands")
    press(other, "Forbid auto mode")
    expect(page.get_by_label("Auto mode")).not_to_be_checked()
    expect(page.get_by_text("Auto mode is forbidden")).to_be_visible()


@pytest.mark.usefixtures("sandboxed")
def test_a_replys_calls_are_shown_together_and_one_can_be_always_allowed(page, visit_chat, model):
    visit_chat()
    commands = ("echo one", "echo one two", "echo three")
    model.script(Reply("", [("bash", {"command": command}) for command in commands]))
    say(page, "go")
    expect(page.locator(".call.together")).to_have_count(2)
    press(page, "Always allow here")
    expect(page.locator(".outcome")).to_have_text(["done", "done", "needs permission"])
