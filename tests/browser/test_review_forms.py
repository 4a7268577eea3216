"""Each form that changes trust, under a slow hand, a double press, Back, a reload and two tabs."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    HAND,
    PHONE,
    REFUSED,
    accept_invitation,
    leave_and_come_back,
    once_loaded,
    press,
    press_twice,
)
from tests.support.files import lay_out, skill_files

TWO = {"AGENTS.md": "Use quince."} | skill_files("a")


def approved(server, project):
    items = server.owner.api("GET", f"/projects/{project}/review")["items"]
    return [item["path"] for item in items if item["status"] == "approved"]


def choose(page, label):
    once_loaded(page.locator(".choices").get_by_text(label, exact=True)).click(delay=HAND)


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def history(page, project):
    page.goto(f"/projects/{project}/history")
    return page.locator("main .list > li")


@pytest.fixture
def project(server, root):
    return server.owner.register(lay_out(root, TWO))


@pytest.mark.parametrize(
    ("label", "action"), [("Never", "Never trust"), ("Follow", "Follow unread")]
)
def test_the_button_names_the_choice_after_back_and_after_a_reload(page, project, label, action):
    page.goto(f"/projects/{project}/review")
    choose(page, label)
    page.get_by_label("Comment").fill("Half a thought")
    press(page, "History", "link")
    page.wait_for_url("**/history")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.get_by_role("radio", name=label)).to_be_checked()
        expect(page.locator("[data-submit]")).to_have_text(action)
        expect(page.get_by_label("Comment")).to_have_value("Half a thought")


def test_back_keeps_ticks_only_on_the_bytes_that_were_ticked(page, project, root):
    lay_out(root, {"AGENTS.md": "quince\u202e"})
    page.goto(f"/projects/{project}/review")
    once_loaded(page.get_by_role("checkbox", name="AGENTS.md")).check()
    page.get_by_role("checkbox", name="a", exact=True).uncheck()
    page.goto("/projects")
    lay_out(root, {"AGENTS.md": "sloe\u202e"})
    page.go_back()
    expect(page.get_by_role("button", name="Approve 0 items")).to_be_disabled()


def test_a_new_visit_keeps_the_ticks_but_is_not_filtered(server, page, root):
    for number in range(6):
        lay_out(root, skill_files(f"s{number}"))
    review = f"/projects/{server.owner.register(root)}/review"
    page.goto(review)
    once_loaded(page.get_by_role("checkbox", name="s0")).uncheck()
    page.get_by_label("Filter the items").fill("s5")
    page.reload()
    expect(page.get_by_role("button", name="Approve 1 item")).to_be_visible()
    page.goto("/inbox")
    page.locator(f'.button[href="{review}"]').click(delay=HAND)
    expect(page.get_by_role("button", name="Approve 5 items")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Approve 5 items")).to_be_visible()


def test_the_inbox_drops_a_decided_project_after_back_and_in_another_tab(page, project):
    page.goto("/inbox")
    other = second_tab(page)
    link = f'.button[href="/projects/{project}/review"]'
    expect(other.locator(link)).to_have_text("Review 2 items")
    press_twice(page.locator(link))
    press(page, "Approve 2 items")
    expect(page.get_by_text("All of it is approved")).to_be_visible()
    expect(other.locator(link)).to_have_count(0)
    page.go_back()
    for look_again in (page.go_back, page.reload):
        look_again()
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        expect(page.locator(link)).to_have_count(0)
    expect(history(page, project)).to_have_count(1)


def test_a_refused_decision_keeps_its_choice_and_a_reload_sends_nothing(
    server, owner_page, project, root
):
    chat = server.owner.new_chat(project)
    page = owner_page(excused=[REFUSED])
    page.goto(f"/projects/{project}/review?chat={chat.id}")
    choose(page, "This chat")
    lay_out(root, {"AGENTS.md": "Use sloe."})
    press(page, "Approve 2 items")
    expect(once_loaded(page.get_by_text("Nothing was decided"))).to_be_visible()
    expect(page.get_by_role("radio", name="This chat")).to_be_checked()
    assert page.reload().request.method == "GET"
    expect(page.get_by_role("radio", name="This chat")).to_be_checked()
    press(page, "Approve 1 item")
    page.wait_for_url(f"/chats/{chat.id}")
    assert approved(server, project) == []


def test_enter_decides_nothing_and_the_bar_is_a_few_keys_away(server, page, root):
    for number in range(40):
        lay_out(root, skill_files(f"s{number}"))
    project = server.owner.register(root)
    page.goto(f"/projects/{project}/review")
    always = page.get_by_role("radio", name="Always")
    once_loaded(page.get_by_role("link", name="History")).focus()
    page.keyboard.press("Tab")
    expect(always).to_be_focused()
    page.locator(".outline li a").first.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".outline li a").nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_role("checkbox").first).to_be_focused()
    for _ in range(3):
        page.keyboard.press("Enter")
    expect(always).to_be_focused()
    assert approved(server, project) == []


def test_nothing_in_the_bar_moves_when_the_choice_changes(owner_page, project):
    page = owner_page(viewport=PHONE)
    page.goto(f"/projects/{project}/review")
    labels = once_loaded(page.locator(".choices")).locator("label").all()
    places = [label.bounding_box() for label in labels]
    for label in labels:
        label.click(delay=HAND)
        assert [label.bounding_box() for label in labels] == places


def test_a_decision_pressed_twice_is_one_and_an_older_tab_does_not_undo_it(owner_page, project):
    page = owner_page(excused=[REFUSED])
    page.goto(f"/projects/{project}/review")
    older = second_tab(page)
    choose(page, "Never")
    press_twice(page.get_by_role("button", name="Never trust"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("Never trusted")
    page.go_back()
    expect(page.get_by_role("button", name="Approve 0 items")).to_be_disabled()
    press(older, "Approve 2 items")
    expect(older.get_by_text("Nothing was decided")).to_be_visible()
    expect(history(page, project)).to_have_count(1)


def test_the_button_counts_what_stops_loading(server, page, project, root):
    server.owner.decide(project, "follow")
    lay_out(root, skill_files("b") | skill_files("c"))
    page.goto(f"/projects/{project}/review")
    once_loaded(page.get_by_role("checkbox", name="b", exact=True)).uncheck()
    press(page, "Approve 1 item, unload 1")
    expect(page.get_by_text("1 item that loaded unread")).to_be_visible()
    assert approved(server, project) == ["AGENTS.md", ".loom/skills/a", ".loom/skills/c"]


def test_a_request_is_made_once_and_keeps_its_words(server, new_page, project):
    member = server.add_user("asker")
    server.owner.api("PUT", f"/projects/{project}/members/asker", role="member")
    page = accept_invitation(new_page(server), member.invitation)
    page.goto(f"/projects/{project}/review")
    older = second_tab(page)
    page.get_by_label("Comment").fill("For the release")
    page.reload()
    expect(page.get_by_label("Comment")).to_have_value("For the release")
    press_twice(page.get_by_role("button", name="Ask for a review"))
    for look_again in (lambda: None, page.reload, page.go_back):
        look_again()
        expect(page.get_by_text("asked for a review")).to_contain_text("For the release")
    press(older, "Ask for a review")
    expect(older.get_by_text("asked for a review")).to_contain_text("For the release")
    server.owner.decide(project)
    press(older, "Ask again")
    expect(older.get_by_text("no request was sent")).to_be_visible()


def test_a_version_is_withdrawn_once_with_its_reason(server, page, project):
    server.owner.decide(project)
    page.goto(f"/projects/{project}/compare?path=AGENTS.md")
    older = second_tab(page)
    page.get_by_label("Why").fill("It leaks keys")
    press_twice(page.get_by_role("button", name="Withdraw"))
    page.wait_for_url("**/history")
    page.reload()
    page.go_back()
    expect(page.get_by_text("withdrew this version")).to_contain_text("It leaks keys")
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(0)
    press(older, "Withdraw")
    expect(older.get_by_text("was withdrawn already")).to_be_visible()
    expect(history(page, project)).to_have_count(2)


def test_a_rule_is_set_and_removed_once_and_a_replaced_one_is_named(owner_page, project, root):
    page = owner_page(excused=[REFUSED])
    page.goto("/rules")
    older = second_tab(page)
    for tab, kind in ((page, "never"), (older, "ask")):
        tab.get_by_label("Path", exact=True).fill(f"{root}/.loom/skills/a")
        tab.get_by_label("Rule", exact=True).select_option(kind)
    press_twice(page.get_by_role("button", name="Set the rule"))
    expect(page.get_by_text("Covers 1 item")).to_be_visible()
    assert page.reload().request.method == "GET"
    press(older, "Set the rule")
    expect(older.get_by_text("It replaces")).to_contain_text("never")
    remove = f"Remove the rule for {root}/.loom/skills/a"
    press_twice(older.get_by_role("button", name=remove))
    expect(older.get_by_text("No rules")).to_be_visible()
    older.go_back()
    expect(older.get_by_text("No rules")).to_be_visible()
    press(page, remove)
    expect(page.get_by_text("removed already")).to_be_visible()


def test_back_returns_to_a_rule_that_was_refused(page):
    page.goto("/rules")
    page.get_by_label("Path", exact=True).fill("vendor")
    with page.expect_navigation():
        press(page, "Set the rule")
    leave_and_come_back(page)
    expect(page.get_by_label("Path", exact=True)).to_have_value("vendor")
