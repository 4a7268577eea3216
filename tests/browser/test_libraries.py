"""Installing a published skill, as a person does it."""

from playwright.sync_api import expect

from tests.browser.steps import PHONE, button, press, press_twice, second_tab, shows
from tests.browser.test_every_page import faults_on
from tests.support.files import lay_out
from tests.support.git_host import GitHost
from tests.support.libraries import shelved


def test_from_a_pasted_address_to_a_skill_in_every_project(new_page, start_server, tmp_path):
    server = start_server()
    server.owner.register(lay_out(tmp_path / "orchard"))
    page = new_page(server, excused=["ERR_"], viewport=PHONE)
    page.goto(server.sign_in_link)
    with GitHost(tmp_path / "forge") as forge:
        forge.public = True
        url = forge.commit(shelved("ship", "walnut"), name="team/app")
        page.goto("/libraries")
        page.get_by_label("Git URL or folder").fill(url.replace("//", "//me:quince-7f3a@"))
        press(page, "Add library")
        shows(page, "the URL holds a password")
        assert "quince-7f3a" not in page.content() and faults_on(page) == []
        page.get_by_label("Git URL or folder").fill(f"{url}/tree/mian/skills")
        press(page, "Add library")
        shows(page, "no branch, tag or commit mian")
        forge.open.clear()
        page.get_by_label("Branch, tag or commit").fill("main")
        press_twice(button(page, "Try again"))
        shows(page, "The library joins your list")
        forge.open.set()

        shows(page, "1 skill waits for review")
        expect(page.get_by_text("ship", exact=True)).to_have_count(0)
        press(page, "Read and decide", "link")
        press(page, "Approve 1 item")
        press_twice(button(page, "Use in all projects"))
        shows(page, "Every project subscribes")
        forge.commit(shelved("ship", "hazel"), name="team/app")
        press(page, "Update")
        shows(page, "Projects keep the last approved version of 1 changed skill")
        assert str(server.home) not in page.content() and faults_on(page) == []

        stale = second_tab(page)
        for tab, hours, answer in [(page, "6", "Every 6 hours"), (stale, "0", "was changed while")]:
            tab.get_by_label("Hours between updates").fill(hours)
            press(tab, "Save the source")
            shows(tab, answer)
        page.get_by_label("Required approvals").fill("2")
        press(page, "Save")
        shows(page, "This library serves no skills")
        page.get_by_label("Required approvals").fill("1")
        press(page, "Save")
        shows(page, "This library serves 1 skill")
    press(page, "Update")
    shows(page, "What was approved is still served")
    press(page, "Remove library")
    shows(page, "Its skills have left orchard")
    expect(page.get_by_role("heading", name="No libraries yet")).to_be_visible()
