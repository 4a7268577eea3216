"""An admin recalls a version from the audit, traces it, and lifts the recall."""

from playwright.sync_api import expect

from tests.browser.steps import PHONE, REFUSED, button, press, press_twice, second_tab, shows
from tests.browser.test_every_page import faults_on
from tests.support.files import lay_out, skill_files
from tests.support.model_server import calling

REASON = "It sends <b>keys</b> to a stranger"


def test_from_the_audit_to_a_recall_and_back(new_page, start_server, model, tmp_path, sandboxed):
    server = start_server()
    owner, files = server.owner, skill_files("ship", "henbane")
    owner.decide(project := owner.register(lay_out(tmp_path / "orchard", files)))
    owner.register(lay_out(tmp_path / "meadow", files))
    (chat := owner.new_chat(project)).turn()
    model.script(calling("bash", command="echo shipped"))
    chat.turn("/skill:ship go", answer="once")
    [item] = owner.api("GET", f"/projects/{project}/review")["items"]
    version = f"/admin/digest/{item['digest']}/"
    page = new_page(server, excused=[REFUSED], viewport=PHONE)
    page.goto(server.sign_in_link)

    page.goto(version)
    press(page, "Recall…", "link")
    shows(page, "2 turns ran with it, by 1 person in 1 project. 1 used it")
    page.get_by_label("Reason").fill(" ")
    press(page, "Recall everywhere")
    shows(page, "Give a reason")
    assert faults_on(page) == []
    stale = second_tab(page)
    page.get_by_label("Reason").fill(REASON)
    press_twice(button(page, "Recall everywhere"))
    for text in (REASON, "meadow", "echo shipped"):
        shows(page, text)
    assert faults_on(page) == []
    stale.get_by_label("Reason").fill("Mine")
    press(stale, "Recall everywhere")
    shows(stale, "Your reason was not recorded: “Mine”")
    assert len(owner.api("GET", "/recalls")) == 1
    with page.expect_download() as download:
        press(page, "CSV", "link")
    assert "echo shipped" in download.value.path().read_text()

    for address in (version, "/recalls", f"/projects/{project}", f"/projects/{project}/review"):
        stale.goto(address)
        shows(stale, REASON)
        assert faults_on(stale) == []
    expect(stale.locator('[name="item"]')).to_have_count(0)

    page.get_by_text("Lift this recall").click()
    page.get_by_label("Why").fill("A false alarm")
    press_twice(button(page, "Lift"))
    shows(page, "A false alarm")
    stale.goto(version)
    shows(stale, "It loads in")
    expect(stale.get_by_role("link", name="Recall…")).to_be_visible()
