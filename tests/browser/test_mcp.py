import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.steps import PHONE, composer, press, say
from tests.browser.test_every_page import faults_on
from tests.support import chromium
from tests.support.files import lay_out, skill_files
from tests.support.mcp import entries, everything, everything_over_http
from tests.support.model_server import calling


@pytest.fixture(params=["stdio", "http"])
def project(request, server, root):
    """It has the protocol's reference server, and nothing is approved."""

    def registered(entry, *hosts):
        made = server.owner.register(lay_out(root, entries(everything=entry)))
        server.owner.api("PATCH", f"/projects/{made}", sources=["mcp"], allowed_hosts=hosts)
        return made

    if request.param == "http":
        with everything_over_http() as host:
            yield registered({"url": f"http://{host}/mcp"}, host)
    else:
        request.getfixturevalue("sandboxed")
        shutil.copytree(everything(), root / "node_modules", symlinks=True)
        yield registered({"command": "npx", "args": ["mcp-server-everything"]})


def approve(page):
    page.locator('label[for="choice-always"]').click()
    page.locator("[data-submit]").click()
    page.wait_for_url("**/chats/*")


def test_from_the_review_to_a_calls_result(server, page, owner_page, project, model):
    chat = server.owner.new_chat(project)
    page.goto(f"/chats/{chat.id}")
    section = page.get_by_role("region", name="MCP servers")
    expect(composer(page)).to_be_visible()
    expect(section).to_be_hidden()
    page.locator("#not-loaded").click()
    approve(page)
    expect(section.get_by_text("starts with the next message")).to_be_visible()
    say(page, "hello")
    expect(section.get_by_text("Tools await review")).to_be_visible(timeout=60_000)
    expect(section.get_by_role("button", name="Log of everything")).to_be_hidden()
    assert "Echoes" not in model.latest.everything
    section.get_by_role("link", name="Review").click()
    expect(page.locator("main")).to_contain_text("Echoes back")
    approve(page)

    model.script(calling("mcp__everything__echo", message="<b>lovage</b>"))
    say(page, "go")
    press(page, "Allow once")
    expect(page.locator(".call .outcome")).to_have_text("done")
    expect(page.locator(".call")).to_contain_text("Echo: <b>lovage</b>")
    expect(section.locator(".badge:visible")).to_contain_text(" tools")
    press(page, "Log of everything")
    expect(page.get_by_role("dialog", name="Log of everything")).to_be_visible()
    assert faults_on(page) == []
    page.keyboard.press("Escape")

    (other := owner_page()).goto(page.url)
    expect(other.get_by_role("switch", name="Use everything in this chat")).to_be_checked()
    assert sum(chromium.script_and_style_sizes(other)) <= 100_000
    press(page, "Use everything in this chat", role="switch")
    expect(other.get_by_role("switch", name="Use everything in this chat")).not_to_be_checked()
    page.reload()
    page.set_viewport_size(PHONE)
    press(page, "Show skills")
    expect(section.locator(".badge:visible")).to_have_text("Off")
    assert faults_on(page) == []
    server.owner.api("DELETE", f"/chats/{chat.id}")


def test_a_failed_server_links_to_its_log_in_a_long_review(server, page, root, sandboxed):
    made = server.owner.register(lay_out(root, entries(lost={"command": "absent"})))
    server.owner.api("PATCH", f"/projects/{made}", sources=["mcp"])
    server.owner.decide(made)
    chat = server.owner.new_chat(made)
    chat.turn()
    for number in range(5):
        lay_out(root, skill_files(f"herb-{number}"))
    page.goto(f"/chats/{chat.id}")
    press(page, "Log, in the review", role="link")
    expect(page.get_by_role("group", name="The log of lost")).to_be_in_viewport()
