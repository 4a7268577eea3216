"""What a person does on the pages."""

from tests.support.pages import PASSWORD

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
    once_loaded(page.get_by_role(role, name=name, exact=True)).click()


def accept_invitation(page, link):
    page.goto(link)
    for field in page.locator('[type="password"]').all():
        field.fill(PASSWORD)
    press(page, "Set the password")
    return page
