"""Finding a skill and subscribing to it, as a person does it."""

from playwright.sync_api import expect

from tests.browser.steps import PHONE, button, press, press_twice, second_tab, shows
from tests.browser.test_every_page import faults_on
from tests.support.files import lay_out, skill_files
from tests.support.libraries import shelved
from tests.support.server import wait_for


def test_from_the_palette_to_a_skill_in_an_open_chat(new_page, start_server, tmp_path):
    server = start_server()
    owner = server.owner
    shelf = lay_out(tmp_path / "team-skills", shelved("ship") | shelved("triage"))
    owner.decide(owner.api("POST", "/libraries", url=str(shelf))["id"])
    owner.decide(project := owner.register(lay_out(tmp_path / "orchard", skill_files("prune"))))
    chat = new_page(server)
    chat.goto(server.sign_in_link)
    chat.goto(f"/chats/{owner.api('POST', '/chats', project=project)['id']}")
    sidebar, page = chat.locator("#skills"), second_tab(chat)

    page.keyboard.press("Control+k")
    page.get_by_role("option", name="Skills Page").click()
    shows(page, "3 skills")
    assert faults_on(page) == []
    page.set_viewport_size({"width": 770, "height": 800})
    assert faults_on(page) == []
    page.get_by_label("Search the skills").fill("ship")
    press(page, "Search")
    expect(page.get_by_role("list", name="Skills").get_by_role("listitem")).to_have_count(1)
    page.set_viewport_size(PHONE)
    press(page, "ship", "link")
    shows(page, "approved by owner")
    assert faults_on(page) == []
    press(page, "Subscribe to ship from team-skills", "link")
    page.get_by_role("checkbox", name="orchard").check()
    press_twice(button(page, "Save"))
    shows(page, "What it gets")
    assert faults_on(page) == []
    expect(sidebar.get_by_role("heading", name="From the library team-skills")).to_be_visible()

    press(chat, "Run ship")
    wait_for(lambda: owner.api("GET", "/skills?search=ship")["skills"][0]["turns"] == 1)

    press(page, "What it gets: orchard", "link")
    shows(page, "This project gets ship.")
    press_twice(button(page, "Subscribe to team-skills"))
    shows(page, "This project gets ship, triage.")
    owner.api("PATCH", f"/projects/{project}", required_approvals=2)
    expect(sidebar.get_by_role("button", name="Run ship")).to_be_hidden()
    press(chat, "2 library skills not loaded: this project requires more approvals", "link")
    shows(chat, "fewer approvals in the library than the 2 that this project requires")
    assert faults_on(chat) == []
