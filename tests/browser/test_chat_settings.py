from playwright.sync_api import expect

from tests.browser.steps import press, press_twice
from tests.support.files import lay_out


def test_a_double_press_removes_one_folder_in_every_tab(page, visit_chat, tmp_path):
    chat = visit_chat()
    first, second = (lay_out(tmp_path / name) for name in ("a", "b"))
    for folder in (first, second):
        chat.turn(f"/add-dir {folder}")
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (other, page):
        press(tab, "Chat settings")
    press_twice(page.get_by_role("button", name=f"Remove {first}"))
    expect(other.locator("#added-dirs .path")).to_have_text([str(second)])
    page.reload()
    press(page, "Chat settings")
    expect(page.locator("#added-dirs .path")).to_have_text([str(second)])


def test_the_list_of_chats_keeps_still_under_the_pointer(page, server, visit_chat):
    older = visit_chat()
    older.turn("Older, with a title that is far too long for the list")
    fork = server.owner.api("POST", f"/chats/{older.id}/fork", text="")
    top = page.locator(".chat-link").first
    expect(top.get_by_text("fork", exact=True)).to_be_visible()
    top.hover()
    older.turn()
    server.owner.api("PATCH", f"/chats/{older.id}", title="Renamed")
    expect(page.get_by_role("link", name="Renamed")).to_be_visible()
    expect(top).to_have_attribute("href", f"/chats/{fork['id']}")
    page.mouse.move(700, 400)
    expect(top).to_have_text("Renamed")
