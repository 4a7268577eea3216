"""Nothing typed on the chat page is lost."""

import re

from playwright.sync_api import expect

from tests.browser.steps import composer, leave_and_come_back, press, say, second_tab


def test_each_tab_keeps_its_own_draft_and_a_closed_tabs_draft_comes_back(page, visit_chat):
    visit_chat()
    other = second_tab(page)
    composer(page).fill("mine")
    composer(other).fill("theirs")
    page.reload()
    leave_and_come_back(other)
    expect(composer(page)).to_have_value("mine")
    expect(composer(other)).to_have_value("theirs")
    composer(page).press("Enter")
    expect(other.locator(".bubble")).to_have_text("mine")
    other.close()
    expect(composer(second_tab(page))).to_have_value("theirs")
    expect(composer(second_tab(page))).to_have_value("")


def test_a_draft_that_an_earlier_release_saved_opens(page, visit_chat):
    chat = visit_chat()
    page.goto("/projects")
    page.evaluate("(key) => localStorage.setItem(key, '\"from before\"')", f"draft:{chat.id}")
    page.go_back()
    expect(composer(page)).to_have_value("from before")


def test_unsent_messages_of_two_tabs_are_each_sent_once(page, open_chat):
    address, tabs = f"/chats/{open_chat().id}", [page.context.new_page() for _ in range(2)]
    for tab in tabs:
        tab.route_web_socket("**/ws/chats/**", lambda socket: None)
        tab.goto(address)
    for tab, text in zip(tabs, ("one", "two"), strict=True):
        say(tab, text)
        tab.close()
    page.goto(address)
    page.reload()
    expect(page.locator(".bubble, .reply .prose")).to_have_text(["one", "ok", "two", "ok"])


def test_an_edit_outlasts_a_reload_and_an_escape_and_leaves_the_draft(page, visit_chat):
    chat = visit_chat()
    say(page, "frist")
    composer(page).fill("a draft")
    press(page, "Edit and resend")
    composer(page).fill("first")
    page.reload()
    expect(page.locator("#editing")).to_be_visible()
    expect(composer(page)).to_have_value("first")
    composer(page).press("Escape")
    expect(composer(page)).to_have_value("a draft")
    press(page, "Edit and resend")
    composer(page).press("Enter")
    expect(page).not_to_have_url(re.compile(chat.id))
    expect(page.locator(".bubble")).to_have_text(["first"])
    page.go_back()
    expect(composer(page)).to_have_value("a draft")


def test_a_mistyped_command_stays_in_the_composer(page, visit_chat):
    visit_chat()
    for text in ("/tmp is full", "/skill:none with a long task"):
        say(page, text)
        notice = f'unknown command "{text.split()[0]}" — try /help'
        expect(page.locator("#events").get_by_text(notice)).to_be_visible()
        expect(composer(page)).to_have_value(text)
    say(page, "/HELP me")
    expect(composer(page)).to_have_value("")
