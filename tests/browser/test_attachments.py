import base64

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    REFUSED,
    button,
    composer,
    once_loaded,
    press,
    press_twice,
    say,
    shows,
)
from tests.browser.test_every_page import faults_on
from tests.support.model_server import ollama_description
from tests.support.server import wait_for
from tests.support.uploads import pdf, picture, pictures_in

BLOB = "new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], {type: 'image/png'})"


@pytest.fixture
def page(owner_page):
    return owner_page(excused=[REFUSED], permissions=["clipboard-read", "clipboard-write"])


def paste_a_picture(page):
    composer(page).focus()
    copy = f"(data) => navigator.clipboard.write([new ClipboardItem({{'image/png': {BLOB}}})])"
    page.evaluate(copy, base64.b64encode(picture()).decode())
    page.keyboard.press("Control+v")


def pick(page, files):
    with page.expect_file_chooser() as choosing:
        press(page, "Attach files")
    listed = [{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files.items()]
    choosing.value.set_files(listed)


def chips(page):
    return page.locator("#attached li:not(:has(progress))")


def test_enter_just_after_a_paste_sends_the_picture_once(page, visit_chat, server, model):
    model.pages["/api/show"] = ollama_description(capabilities=["completion", "tools", "vision"])
    chat, held = visit_chat(), []
    server.owner.api("PATCH", f"/chats/{chat.id}", model="ollama:seeing")
    shows(page, "ollama:seeing")
    page.route("**/attachments", lambda route: held.append(route))
    composer(page).fill("What is this?")
    paste_a_picture(page)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("progressbar")).to_be_visible()
    wait_for(lambda: page.evaluate("1") and held)
    held[0].continue_()
    expect(page.locator(".reply")).to_have_count(1)
    expect(page.locator(".said img")).to_have_js_property("naturalWidth", 64)
    assert len(model.requests) == len(pictures_in(model.latest)) == 1
    expect(page.locator("#attached")).to_be_hidden()

    page.locator(".said").hover()
    press(page, "Edit and resend")
    say(page, "And now?")
    page.wait_for_url(lambda url: chat.id not in url)
    expect(page.locator(".reply")).to_have_count(1)
    assert "And now?" in model.latest.last and len(pictures_in(model.latest)) == 1


def test_picked_and_dropped_files_outlast_a_reload_and_a_command(page, visit_chat, model):
    visit_chat()
    pick(page, {"<b>.pdf": pdf("samphire"), "bad.pdf": b"%PDF-"})
    shows(page, "bad.pdf cannot be read as a PDF")
    expect(chips(page)).to_have_count(1)
    paste_a_picture(page)
    shows(page, "cannot see pictures")
    dropped = page.evaluate_handle(
        "d = new DataTransfer(); d.items.add(new File(['sorrel'], 'a.log')); d"
    )
    page.locator("#scroller").dispatch_event("drop", {"dataTransfer": dropped})
    expect(chips(page)).to_have_count(3)
    page.reload()
    say(page, "/help")
    expect(chips(page)).to_have_count(3)
    assert faults_on(page) == []
    press_twice(button(page, "Remove image.png"))
    expect(chips(page)).to_have_count(2)
    expect(page.locator("#blind")).to_be_hidden()
    press(page, "Send")
    expect(page.locator(".reply")).to_have_count(1)
    assert "samphire" in model.latest.last and "sorrel" in model.latest.last
    with page.expect_download() as downloading:
        page.get_by_role("link", name="a.log", exact=False).last.click()
    assert downloading.value.path().read_text() == "sorrel"


def test_files_keep_their_order_whichever_arrives_first(page, visit_chat, model):
    visit_chat()
    held = []
    page.route("**/attachments", lambda route: held.append(route), times=1)
    pick(page, {"before.txt": b"samphire"})
    wait_for(lambda: page.evaluate("1") and held)
    pick(page, {"after.txt": b"sorrel"})
    expect(chips(page)).to_have_count(1)
    held[0].continue_()
    expect(chips(page)).to_contain_text(["before.txt", "after.txt"])
    press(page, "Send")
    expect(page.locator(".reply")).to_have_count(1)
    assert model.latest.last.index("samphire") < model.latest.last.index("sorrel")

    page.locator(".said").hover()
    press(page, "Edit and resend")
    page.reload()
    # As when the message is too old to be among those that the page starts with.
    once_loaded(page.locator(".said")).evaluate("(message) => message.remove()")
    address = page.url
    press(page, "Send")
    page.wait_for_url(lambda url: url != address)
    expect(page.locator(".said .chip")).to_contain_text(["before.txt", "after.txt"])


def test_a_part_that_does_not_load_says_so_and_blocks_no_message(owner_page, open_chat):
    page = owner_page(excused=["Failed to load resource"])
    page.route("**/attachments.js", lambda route: route.abort())
    page.goto(f"/chats/{open_chat().id}")
    pick(page, {"a.txt": b"sorrel"})
    shows(page, "A part of this page did not load")
    say(page, "hello")
    expect(page.locator(".reply")).to_have_count(1)
