"""A request is answered only by a press or a key that was meant for it."""

import threading

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    HAND,
    PHONE,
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
from tests.support.model_server import Reply, calling

SCREENFULS = "Line.\n\n" * 40
NOTE = "A note to send with a denial"
# What a request's first button is like when it is put on the page.
WATCH_ARRIVALS = """
window.arrivedDisabled = [];
new MutationObserver((changes) => {
  for (const node of changes.flatMap((change) => [...change.addedNodes]))
    if (node.matches?.(".call > .request"))
      arrivedDisabled.push(node.querySelector("button").disabled);
}).observe(document, { childList: true, subtree: true });
"""


def touching(*names, text="", **more):
    return Reply(text, [("bash", {"command": f"touch {name}"}) for name in names], **more)


def answers_in(server, chat):
    events = server.owner.events(chat.id)
    return [event["answer"] for event in events if event["type"] == "permission_answer"]


def test_deny_stays_where_it_is_through_focus_a_queue_and_a_slow_press(
    server, page, visit_chat, model
):
    chat = visit_chat()
    model.script(touching("one", text=SCREENFULS))
    say(page, "go")
    expect(deny := button(page, "Deny")).to_be_enabled()
    place = deny.bounding_box()
    page.keyboard.press("Control+.")
    assert deny.bounding_box() == place
    say(page, "next\nand\nlong")
    expect(page.locator("#queue li")).to_have_count(1)
    assert deny.bounding_box() == place
    press(page, "Remove")
    expect(page.locator("#queue li")).to_have_count(0)
    composer(page).fill("")
    assert deny.bounding_box() == place
    page.mouse.click(*centre_of(deny), delay=HAND)
    expect(page.locator(".outcome")).to_have_text("denied")
    assert answers_in(server, chat) == ["deny"]


def test_a_double_press_answers_one_request_and_the_next_arrives_disabled(
    server, page, visit_chat, model
):
    page.add_init_script(WATCH_ARRIVALS)
    chat = visit_chat()
    model.script(touching("one", text=SCREENFULS), touching("two"))
    say(page, "go")
    press_twice(button(page, "Deny"))
    expect(page.locator(".call > .request")).to_contain_text("touch two")
    expect(button(page, "Deny")).to_be_enabled()
    assert page.evaluate("arrivedDisabled") == [True, True]
    expect(page.get_by_role("alert")).to_be_hidden()
    page.reload()
    leave_and_come_back(page)
    other = second_tab(page)
    page.get_by_label(NOTE).fill("half a thought")
    page.reload()
    expect(page.get_by_label(NOTE)).to_have_value("half a thought")
    press(other, "Allow once")
    expect(page.locator(".outcome")).to_have_text(["denied", "done"])
    expect(composer(page)).to_have_value("half a thought")
    assert answers_in(server, chat) == ["deny", "once"]


@pytest.mark.parametrize("options", [{}, {"viewport": PHONE}], ids=["desk", "phone"])
def test_deny_is_in_one_place_in_every_kind_of_request_and_a_long_one_gives_its_size(
    owner_page, open_chat, model, options
):
    page, chat = owner_page(**options), open_chat({"notes": "-- old\n"})
    page.goto(f"/chats/{chat.id}")
    model.script(
        touching("one", text=SCREENFULS),
        calling("edit_file", path="notes", old_string="-- old\n", new_string="++ new\n" * 80),
        calling("bash", command="touch two" + "\n" * 70 + "ls", network=True),
    )
    say(page, "go")
    places = set()
    for words in ("touch one", "80 lines added, 1 removed.", "has 71 lines and 81 characters."):
        expect(page.locator(".call > .request").get_by_text(words).first).to_be_in_viewport()
        if "added" in words:
            expect(page.get_by_role("heading", name="Edit notes")).to_be_in_viewport(ratio=1)
        expect(deny := button(page, "Deny")).to_be_enabled()
        place = centre_of(deny)
        places.add(place)
        page.mouse.click(*place, delay=HAND)
    expect(page.locator(".outcome")).to_have_text(["denied"] * 3)
    for place in places:
        assert place == pytest.approx(min(places), abs=2)


def test_a_request_waits_for_the_end_of_a_press_that_began_before_it(page, visit_chat, model):
    page.clock.install()
    chat = visit_chat()
    model.script(touching("one"))
    page.mouse.move(600, 600)
    page.mouse.down()
    chat.send("send", text="go")
    expect(button(page, "Allow once")).to_be_visible()
    page.clock.run_for(5000)
    expect(button(page, "Allow once")).to_be_disabled()
    page.mouse.up()
    press(page, "Deny")


def test_keys_answer_only_after_the_keyboard_was_moved_to_the_request(
    server, page, visit_chat, model
):
    chat = visit_chat()
    model.script(touching("one"))
    say(page, "go")
    expect(button(page, "Deny")).to_be_enabled()
    page.locator(".command-text").click(delay=HAND)
    page.keyboard.type("any")
    composer(page).fill("a draft")
    page.clock.set_fixed_time("2030-01-01")  # so that the next Enter comes at once
    page.get_by_label(NOTE).press_sequentially("no\n")
    expect(composer(page)).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.down("Enter")
    expect(page.locator(".outcome")).to_have_text("denied")
    expect(composer(page)).to_have_value("a draft")
    assert answers_in(server, chat) == ["deny"]


def test_a_streaming_reply_does_not_move_the_control_under_the_pointer(page, visit_chat, model):
    visit_chat()
    model.script(Reply("one " * 80 + SCREENFULS * 2, pause=(pause := threading.Event())))
    say(page, "go")
    expect(page.locator(".growing")).to_contain_text("one")
    (edit := button(page, "Edit and resend")).hover()
    place = edit.bounding_box()
    pause.set()
    expect(button(page, "Latest")).to_be_visible()
    assert edit.bounding_box() == place
    composer(page).hover()
    expect(page.locator(".reply p").last).to_be_in_viewport()


def test_the_first_of_many_calls_is_in_view_and_the_others_say_that_they_wait(
    page, visit_chat, model
):
    visit_chat()
    model.script(touching(*range(20)))
    say(page, "go")
    expect(page.locator(".outcome")).to_have_text(["needs permission", *["queued"] * 19])
    expect(button(page, "Deny")).to_be_in_viewport()
    press(page, "Stop")
    expect(page.locator(".outcome")).to_have_text(["not run"] * 20)


@pytest.mark.parametrize("has_touch", [True, False])
def test_the_tap_that_closes_an_overlay_presses_nothing_under_it(
    server, owner_page, open_chat, model, has_touch
):
    page, chat = owner_page(viewport=PHONE, has_touch=has_touch), open_chat(skill_files("ship"))
    page.goto(f"/chats/{chat.id}")
    model.script(touching("one", text=SCREENFULS))
    say(page, "go")
    expect(button(page, "Allow once")).to_be_enabled()
    allow, note = button(page, "Allow once").bounding_box(), page.get_by_label(NOTE).bounding_box()
    on_allow = allow["x"] + 5, allow["y"] + 10
    on_note = note["x"] + note["width"] - 5, note["y"] + note["height"] - 5
    tap = page.touchscreen.tap if has_touch else lambda x, y: page.mouse.click(x, y, delay=HAND)
    for opener, spot in (
        ("Show skills", on_allow),
        ("Show chats", on_note),
        ("Chat settings", on_note),
        ("More pages", on_allow),
    ):
        press(page, opener)
        expect(page.locator(":popover-open")).to_have_count(1)
        tap(*spot)
        expect(page.locator(":popover-open")).to_have_count(0)
        expect(page.get_by_label(NOTE)).not_to_be_focused()
    page.keyboard.press("Control+k")
    page.mouse.dblclick(*on_allow, delay=HAND)
    press(page, "Deny")
    expect(page.locator(".outcome")).to_have_text("denied")
    assert answers_in(server, chat) == ["deny"]


def test_a_stopped_command_says_so(page, visit_chat, model):
    visit_chat()
    model.script(calling("bash", command="echo begun; sleep 60"))
    say(page, "go")
    press(page, "Allow once")
    expect(page.locator(".live")).to_contain_text("begun")
    press(page, "Stop")
    expect(page.locator(".outcome")).to_have_text("stopped")
