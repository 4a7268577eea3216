from playwright.sync_api import expect

from tests.browser.steps import accept_invitation, button, press, press_twice, say, shows
from tests.browser.test_every_page import faults_on
from tests.support.usage import PRICED, billed


def test_a_server_a_budget_and_an_own_key(start_server, new_page, model, root):
    server = start_server(OPENAI_BASE_URL="", LOOMWEB_CONTEXT="100000")
    admin, sam = new_page(server), server.add_user("sam")
    admin.goto(server.sign_in_link)
    admin.goto("/models/keys")
    admin.get_by_label("Address").fill(f"{model.url}/v1")
    admin.get_by_label("Name", exact=True).fill("lab")
    admin.get_by_label("Key for everyone").fill("sk-of-the-team")
    press_twice(button(admin, "Add the server"))
    shows(admin, "The server is added")
    assert faults_on(admin) == []
    press(admin, "Usage", "link")
    admin.get_by_label("Username").fill("sam")
    admin.get_by_label("US dollars a month").fill("0.05")
    press(admin, "Set the budget")
    shows(admin, "$0.00 of $0.05")

    project = server.owner.register(root)
    server.owner.api("PUT", f"/projects/{project}/members/sam", role="member")
    address = f"/chats/{sam.new_chat(project).id}"
    model.pages["/v1/models"] = {"data": [{"id": PRICED}]}
    page = accept_invitation(new_page(server), sam.invitation)
    press(page, "Models", "link")
    press(page, f"Use lab:{PRICED}")
    shows(page, "is ready on the server's key")
    page.goto(address)
    expect(page.locator("#cost")).to_be_hidden()
    model.script(billed(4000, 5000), billed(4000))
    say(page, "hello")
    expect(page.locator("#cost")).to_have_text("· $0.06")
    say(page, "more")
    shows(page, "is used up: $0.06 of $0.05")

    page.goto("/models/keys")
    page.get_by_label("Your key for lab", exact=True).fill("sk-of-sam-alone")
    press(page, "Save your key for lab")
    expect(button(page, "Remove your key for lab")).to_be_visible()
    assert "sk-of-sam-alone" not in page.content()
    page.goto(address)
    expect(page.locator("#model")).to_contain_text("(your key)")
    say(page, "more")
    expect(page.locator("#cost")).to_have_text("· $0.07")

    press(page, "Usage", "link")
    shows(page, "Your budget is used up")
    expect(page.locator(".chart rect")).to_contain_text("13,000 tokens, $0.07")
    assert page.locator(".chart rect").bounding_box()["height"] > 100
    assert faults_on(page) == []
    admin.reload()
    assert faults_on(admin) == []
    admin.get_by_role("cell").get_by_role("link", name="sam").click()
    with admin.expect_download() as download:
        press(admin, "Export CSV", "link")
    assert download.value.path().read_text().count('"sam"') == 2
    press(admin, "Remove the budget of sam")
    shows(admin, "The budget is removed")
