"""Each control of the chat page acts once, and only as its label says."""

import re
import threading
from contextlib import contextmanager

import pytest
from filelock import FileLock
from playwright.sync_api import expect

from tests.browser.steps import (
    HAND,
    PHONE,
    REFUSED,
    button,
    centre_of,
    composer,
    leave_and_come_back,
    press,
    press_twice,
    say,
    second_tab,
)
from tests.support.files import skill_files
from tests.support.logs import import_log
from tests.support.model_server import Reply, calling
from tests.support.server import wait_for


def messages_in(server, chat):
    events = server.owner.events(chat.id)
    return [event["text"] for event in events if event["type"] == "user_message"]


def chats_beside(server, chat):
    chats = server.owner.api("GET", "/chats")
    return [other for other in chats if other["project"] == chat.project and other["id"] != chat.id]


def test_the_palette_runs_a_command_only_when_it_is_asked_for(start_server, new_page, root):
    server = start_server()  # the palette would also find the chats of other tests
    project = server.owner.register(root)
    wanted, chat = server.owner.new_chat(project), server.owner.new_chat(project)
    wanted.turn("clear the gutters")
    page = new_page(server)
    page.goto(server.sign_in_link)
    page.goto(f"/chats/{chat.id}")
    page.keyboard.press("Control+k")
    page.keyboard.type("compact")
    expect(page.get_by_role("option")).to_have_text([re.compile("^/compact")])
    page.keyboard.press("Enter")
    page.get_by_role("combobox", name="Search").fill("clear")
    expect(page.get_by_role("option", selected=True)).to_contain_text("clear the gutters")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(wanted.id))
    assert messages_in(server, chat) == []


def test_a_skill_is_found_by_its_words_everywhere(page, visit_chat):
    visit_chat(skill_files("systematic-debugging", description="Roots") | skill_files("tidy"))
    page.get_by_label("Filter the skills").fill("Systematic debugging")
    expect(page.locator(".skill .title")).to_have_text(["systematic-debugging"])
    composer(page).fill("/systematic debugging")
    expect(page.get_by_role("option")).to_contain_text(["/skill:systematic-debugging"])
    composer(page).fill("")
    page.keyboard.press("Control+k")
    page.keyboard.type("debugging_systematic")
    expect(page.get_by_role("option")).to_contain_text(["/skill:systematic-debugging"])


def test_escape_that_is_meant_for_something_else_does_not_stop_the_turn(page, visit_chat, model):
    visit_chat(skill_files("ship"))
    model.script(calling("bash", command="true"))
    say(page, "go")
    page.get_by_label("A note to send with a denial").press("Escape")
    page.get_by_label("Filter the skills").press("Escape")
    press(page, "Preview ship")
    expect(page.locator("#preview")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "Chat settings")
    page.keyboard.press("Escape")
    press(page, "Edit and resend")
    page.keyboard.press("Escape")
    expect(page.locator("#editing")).to_be_hidden()
    composer(page).fill("/sh")
    page.keyboard.down("Escape")
    page.keyboard.down("Escape")  # held down
    page.keyboard.up("Escape")
    press(page, "Allow once")
    expect(page.locator(".outcome")).to_have_text("done")


@pytest.mark.parametrize("control", ["Fork from here", "Fork", "Send"])
def test_a_double_press_forks_once(server, page, visit_chat, control):
    chat = visit_chat()
    say(page, "go")
    expect(page.locator(".reply:not(.growing)")).to_be_visible()
    if control != "Fork from here":
        press(page, "Chat settings" if control == "Fork" else "Edit and resend")
    held = []
    page.route("**/fork", lambda route: held.append(route))
    press_twice(pressed := button(page, control).last)
    page.mouse.click(*centre_of(pressed), delay=HAND)
    assert len(held) == 1
    held[0].continue_()
    expect(page).not_to_have_url(re.compile(chat.id))
    page.reload()
    page.go_back()
    expect(composer(page)).to_have_value("")
    expect(button(page, "Fork from here").last).to_be_enabled()
    assert len(chats_beside(server, chat)) == 1


def test_a_slow_deletion_takes_no_second_press_and_a_failed_one_does(owner_page, open_chat):
    page, chat, held = owner_page(excused=[REFUSED]), open_chat(), []
    page.goto(f"/chats/{chat.id}")
    page.route(f"**/api/chats/{chat.id}", lambda route: held.append(route))
    press(page, "Chat settings")
    press(page, "Delete")
    page.mouse.click(*centre_of(delete := button(page, "Delete")), delay=HAND)
    page.wait_for_timeout(HAND)
    assert len(held) == 1
    expect(delete).to_be_disabled()
    held[0].fulfill(status=429, json={"detail": "Not now."})
    expect(page.locator("#error")).to_contain_text("Not now.")
    page.unroute_all()
    press(page, "Delete")
    expect(page).not_to_have_url(re.compile(chat.id))


def test_a_double_press_runs_a_skill_once_and_sends_a_message_once(server, page, visit_chat):
    chat = visit_chat(skill_files("ship"))
    other = second_tab(page)
    press_twice(button(page, "Run ship"))
    press(page, "Preview ship")
    press_twice(button(page, "Run"))
    composer(page).fill("go")
    press_twice(button(page, "Send"))
    press_twice(page.get_by_role("switch"))
    page.get_by_role("switch").uncheck()
    expect(other.get_by_role("switch")).not_to_be_checked()
    page.reload()
    leave_and_come_back(page)
    expect(page.get_by_role("switch")).not_to_be_checked()
    say(page, "/help")
    expect(other.locator("#events")).to_contain_text("/compact")
    assert messages_in(server, chat) == ["/skill:ship", "/skill:ship", "go", "/help"]


def test_a_switch_shows_and_saves_its_last_press_on_a_slow_network(page, visit_chat):
    chat, held = visit_chat(skill_files("ship")), []
    other, switch = second_tab(page), page.get_by_role("switch")
    page.route(f"**/api/chats/{chat.id}", lambda route: held.append(route))
    press_twice(switch)
    page.wait_for_timeout(300)
    [turning_off] = held
    turning_off.continue_()
    expect(button(page, "Run ship")).to_be_disabled()
    expect(other.get_by_role("switch")).not_to_be_checked()
    assert switch.is_checked()
    held[1].continue_()
    expect(other.get_by_role("switch")).to_be_checked()

    other.get_by_role("switch").uncheck()
    expect(switch).not_to_be_checked()


def test_undo_takes_back_only_the_turn_that_it_stands_on(page, visit_chat, model, root):
    chat = visit_chat()
    for name in "ab":
        model.script(calling("write_file", path=name, content="x"))
        chat.turn(answer="once")
    other, cards = second_tab(page), page.locator(".changes")
    press_twice(cards.last.get_by_role("button", name="Undo"))
    expect(other.locator(".changes").last.get_by_role("button", name="Undo")).to_be_hidden()
    page.reload()
    leave_and_come_back(page)
    expect(cards.last).to_contain_text("Undone")
    expect(cards.first.get_by_role("button", name="Undo")).to_be_enabled()
    assert [path.name for path in root.iterdir()] == ["a"]
    model.script(calling("bash", command="true"))
    say(page, "a turn whose changes a queued /undo would take")
    expect(button(page, "Undo")).to_be_disabled()
    press(page, "Stop")


def test_each_card_undoes_and_redoes_its_own_turn(page, visit_chat, use, root):
    chat = visit_chat()
    for name in "ab":
        use(chat, "write_file", path=name, content="x")
    first = page.locator(".changes").first
    undo, redo = (first.get_by_role("button", name=name) for name in ("Undo", "Redo"))
    expect(page.locator(".changes")).to_have_count(2)
    expect(undo).to_be_enabled()
    was_at = undo.bounding_box()
    undo.click()
    expect(redo).to_be_enabled()
    assert [path.name for path in root.iterdir()] == ["b"]
    is_at = redo.bounding_box()
    assert is_at["x"] + is_at["width"] <= was_at["x"], "a slow second press would redo"
    page.reload()
    press_twice(redo)
    expect(undo).to_be_enabled()
    expect(first).not_to_contain_text("Undone")
    assert sorted(path.name for path in root.iterdir()) == ["a", "b"]


def test_send_again_in_two_tabs_at_once_retries_once(server, page, visit_chat, model):
    chat = visit_chat()
    model.script(Reply("Run `ollama pull m`.", status=400))
    say(page, "go")
    expect(page.locator("#events .notice code")).to_have_text("ollama pull m")
    late = page.context.new_page()

    def hear_no_events(socket):
        socket.connect_to_server().on_message(
            lambda frame: '"events"' in frame or socket.send(frame)
        )

    late.route_web_socket("**/ws/chats/**", hear_no_events)
    late.goto(page.url)
    press_twice(button(page, "Send again"))
    expect(page.locator(".reply")).to_have_text("ok")
    press(late, "Send again")
    say(late, "/help")
    leave_and_come_back(page)
    expect(page.locator(".terms")).to_be_visible()
    assert messages_in(server, chat) == ["go", "go", "/help"]


def test_a_double_press_removes_one_queued_message_and_stops_one_turn(page, visit_chat, model):
    visit_chat()
    pause = threading.Event()
    model.script(Reply("one two", pause=pause), calling("bash", command="true"))
    for text in ("first", "second", "third"):
        say(page, text)
    other = second_tab(page)
    expect(page.locator("#queue li")).to_have_count(2)
    press_twice(button(page, "Remove").last)
    expect(other.locator("#queue li")).to_contain_text(["second"])
    page.reload()
    leave_and_come_back(page)
    expect(composer(page)).to_have_value("third")
    press_twice(button(page, "Stop"))
    expect(composer(page)).to_have_value("second\n\nthird")
    expect(composer(other)).to_have_value("")
    press(page, "Send")
    press(page, "Allow once")
    expect(page.locator(".outcome")).to_have_text("done")
    pause.set()


@contextmanager
def command_that_is_slow_to_stop(page, chat, model, server):
    """Its second snapshot waits for the end of the block."""
    model.script(calling("bash", command="touch made; echo begun; sleep 600"))
    say(page, "go")
    press(page, "Allow once")
    wait_for((chat.root / "made").exists)
    with FileLock(server.data / f"snapshots/{chat.project}/snapshot-index.busy"):
        yield


def test_a_stop_that_must_wait_says_why(page, visit_chat, model, server):
    with command_that_is_slow_to_stop(page, visit_chat(), model, server):
        press(page, "Stop")
        expect(page.get_by_text("saving what has changed")).to_be_visible()
    expect(page.get_by_text("Stopped", exact=True)).to_be_visible()
    expect(page.get_by_text("saving what has changed")).to_be_hidden()


def test_a_stop_that_must_wait_is_shown_in_every_tab_and_after_a_reload(
    page, visit_chat, model, server
):
    chat = visit_chat()
    tabs = page, second_tab(page)
    with command_that_is_slow_to_stop(page, chat, model, server):
        press(page, "Stop")
        page.reload()
        for tab in tabs:
            expect(tab.get_by_text("saving what has changed")).to_be_visible()
            expect(tab.get_by_text("Working…")).to_be_hidden()
        say(page, "/help")
    for tab in tabs:
        expect(tab.get_by_text("saving what has changed")).to_be_hidden()


def test_a_phone_shows_the_whole_of_each_suggested_path(owner_page, open_chat):
    folder = "packages/storefront/source/components/checkout/payment/methods"
    chat = open_chat({f"{folder}/card.py": "", f"{folder}/cash.py": ""})
    page = owner_page(viewport=PHONE)
    page.goto(f"/chats/{chat.id}")
    composer(page).fill("@methods")
    expect(labels := page.locator('[role="option"] > :first-child')).to_have_count(2)
    assert labels.evaluate_all("all => all.every((one) => one.scrollWidth <= one.clientWidth)")


def test_an_imported_result_without_its_call_is_shown_and_the_chat_goes_on(
    page, server, model, root
):
    result = {"type": "tool_result", "call": "c", "text": "medlar"}
    page.goto(f"/chats/{import_log(server, root, [result])}")
    expect(page.locator("#events")).to_contain_text("medlar")
    model.script(Reply("quince"))
    say(page, "go")
    expect(page.locator("#events")).to_contain_text("quince")
