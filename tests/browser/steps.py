"""What a person does on the pages."""

from playwright.sync_api import expect

from tests.support.pages import PASSWORD

HAND = 100  # milliseconds between a button going down and coming up
PHONE = {"width": 390, "height": 800}
# The browser logs these as errors, though the test brought them about.
REFUSED = "the server responded with a status of 4"
OFFLINE = "WebSocket connection to"


def composer(page):
    return page.get_by_role("textbox", name="Message")


def once_loaded(locator):
    """After a navigation an element can be there before the page's scripts are."""
    locator.wait_for()
    locator.page.wait_for_load_state()
    return locator


def say(page, text):
    once_loaded(composer(page)).fill(text)
    composer(page).press("Enter")


def press(page, name, role="button"):
    once_loaded(page.get_by_role(role, name=name, exact=True)).click(delay=HAND)


def press_twice(locator):
    """By place and not by element, as a hand does: the second press takes what is there by then."""
    once_loaded(locator).scroll_into_view_if_needed()
    expect(locator).to_be_enabled()
    locator.page.mouse.dblclick(*centre_of(locator), delay=HAND)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def shows(page, text):
    expect(once_loaded(page.get_by_text(text).first)).to_be_visible()


def reload_and_go_back(page):
    page.reload()
    page.go_back()


def two_tabs(first, address):
    second = first.context.new_page()
    for tab in (second, first):
        tab.goto(address)
    return first, second


def accept_invitation(page, link):
    page.goto(link)
    for field in page.locator('[type="password"]').all():
        field.fill(PASSWORD)
    press(page, "Set the password")
    return page


def centre_of(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def leave_and_come_back(page):
    page.goto("/projects")
    page.go_back()
