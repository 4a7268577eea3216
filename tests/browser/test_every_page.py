import pytest
from axe_playwright_python.sync_playwright import Axe
from django.template.loader import render_to_string
from playwright.sync_api import expect

from tests.browser.steps import PHONE, REFUSED, accept_invitation, composer, press, say
from tests.support import chromium, showcase
from tests.support.model_server import Reply


def faults_on(page):
    found = Axe().run(page).response["violations"]
    faults = [
        (v["id"], v["nodes"][0]["html"][:150])
        for v in found
        if v["impact"] in ("serious", "critical")
    ]
    return faults + ["wider than the screen"] * page.evaluate(
        "document.documentElement.scrollWidth > innerWidth"
    )


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("size", [{}, {"viewport": PHONE}], ids=["desk", "phone"])
def test_no_page_has_a_serious_fault(start_server, new_page, model, tmp_path, scheme, size):
    server = start_server()
    page, faults = new_page(server, excused=[REFUSED], color_scheme=scheme, **size), {}
    page.goto(server.sign_in_link)
    faults["welcome"] = faults_on(page)
    shown = showcase.build(server, model, tmp_path)
    others = {
        "404": "/absent",
        "invitation": server.client("member").invitation,
        "dead link": "/welcome/x",
    }
    for name, address in (shown.pages | others).items():
        assert page.goto(address).ok or name in others
        faults[name] = faults_on(page)
    page.goto("/admin/")
    press(page, "Verify the chain")
    page.wait_for_load_state()
    faults["verdict"] = faults_on(page)

    page.goto(shown.pages["chat"])
    composer(page).fill("/")
    expect(page.get_by_role("option").first).to_be_visible()
    faults["suggestions"] = faults_on(page)
    press(page, "Chat settings")
    faults["settings"] = faults_on(page)
    page.keyboard.press("Escape")
    if size:
        press(page, "Show skills")
    press(page, "Preview review")
    expect(page.locator("#preview")).to_be_visible()
    faults["preview"] = faults_on(page)
    page.keyboard.press("Escape")
    page.keyboard.press("Control+k")
    expect(page.get_by_role("option").first).to_be_visible()
    faults["palette"] = faults_on(page)
    assert {name: found for name, found in faults.items() if found} == {}


def test_the_theme_can_be_chosen_and_motion_reduced(owner_page, open_chat):
    page = owner_page(color_scheme="light", reduced_motion="reduce")
    page.goto(f"/chats/{open_chat().id}")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert page.evaluate("getComputedStyle(working, '::before').animationName") == "none"


def test_the_chat_page_loads_at_most_100_kb_of_script_and_style(page, visit_chat, model):
    visit_chat({"app.py": "pass"})
    model.script(Reply("$x^2$ is in app.py"))
    say(page, "go")
    press(page, "app.py", "link")
    expect(page.locator("#viewer .line")).to_be_visible()
    sizes = chromium.script_and_style_sizes(page)
    assert len(sizes) > 20 and sum(sizes) <= 100_000


def test_the_api_reference_is_served_from_our_own_files(page):
    page.goto("/api/docs")
    expect(page.get_by_text("/api/projects/{project_id}/trust").first).to_be_visible()


def test_error_pages_say_what_to_do(new_page, server):
    page = new_page(server, excused=[REFUSED])
    accept_invitation(page, server.add_user("visitor").invitation)
    for address, heading in (("/admin/", "Not allowed"), ("/projects/999999", "Not found")):
        page.goto(address)
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        assert faults_on(page) == []
    page.route(
        "**/failure",
        lambda route: route.fulfill(body=render_to_string("500.html"), content_type="text/html"),
    )
    page.goto("/failure")
    expect(page.get_by_role("link", name="Go to your chats")).to_be_visible()
    assert faults_on(page) == []
