import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.steps import REFUSED, two_tabs
from tests.support import chromium
from tests.support.pages import Visitor

DESK = {"width": 1280, "height": 800}

expect.set_options(timeout=20_000)


def pytest_itemcollected(item):
    if item.path.name != "test_stories.py":
        item.add_marker(pytest.mark.long)


# Not for the whole run: Playwright keeps an event loop running, which async tests cannot share.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            yield chromium.launch(playwright)
        except chromium.NoBrowser as reason:
            pytest.skip(str(reason))


@pytest.fixture
def new_page(browser):
    """Each in its own context. An error, a breach of policy or a stray request fails the test."""
    contexts, faults = [], []

    def make(server, excused=(), **options):
        context = browser.new_context(base_url=server.url, **{"viewport": DESK} | options)
        contexts.append(context)

        def on_console(message):
            if message.type == "error" and not any(words in message.text for words in excused):
                faults.append(message.text)

        context.on("console", on_console)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on(
            "request", lambda r: r.url.startswith((server.url, "data:")) or faults.append(r.url)
        )
        context.on("dialog", lambda dialog: dialog.accept())
        return context.new_page()

    yield make
    seen = list(faults)
    for context in contexts:
        context.close()
    assert seen == []


@pytest.fixture(scope="session")
def owner_cookies(shared_server):
    link = shared_server.run("adduser", "owner", "--reset").stdout.split()[-1]
    cookies = Visitor(shared_server.url).accept(link).cookies
    return [
        {"name": name, "value": value, "url": shared_server.url} for name, value in cookies.items()
    ]


@pytest.fixture
def owner_page(new_page, server, owner_cookies):
    def make(**options):
        page = new_page(server, **options)
        page.context.add_cookies(owner_cookies)
        return page

    return make


@pytest.fixture
def page(owner_page):
    return owner_page()


@pytest.fixture
def tabs(owner_page):
    return lambda address: two_tabs(owner_page(excused=[REFUSED]), address)


@pytest.fixture
def visit_chat(page, open_chat):
    def visit(files=None, decision="always"):
        chat = open_chat(files, decision)
        page.goto(f"/chats/{chat.id}")
        return chat

    return visit
