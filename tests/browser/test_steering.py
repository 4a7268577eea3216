"""Steering, the queue and the plan."""

import threading

from playwright.sync_api import expect

from tests.browser.steps import PHONE, button, composer, press_twice, say, second_tab, shows
from tests.browser.test_every_page import faults_on
from tests.support.model_server import Reply, calling


def plan(*statuses):
    steps = [{"step": f"<b>Step</b> {n}", "status": status} for n, status in enumerate(statuses, 1)]
    return calling("update_plan", plan=steps)


def test_steer_reaches_the_turn_and_esc_gives_the_rest_back(page, visit_chat, model):
    visit_chat()
    first, second = threading.Event(), threading.Event()
    model.script(Reply("one two", pause=first), Reply("three four", pause=second))
    say(page, "begin")
    expect(button(page, "Queue")).to_be_visible()
    expect(button(page, "Steer")).to_be_hidden()
    composer(page).fill("use sorrel")
    press_twice(button(page, "Steer"))
    expect(page.locator("#queue li")).to_have_text(["Steeringuse sorrelRemove"])
    first.set()
    shows(page, "three")
    assert model.latest.last == "use sorrel"

    say(page, "queued")
    composer(page).fill("too late")
    composer(page).press("Control+Enter")
    expect(page.locator("#queue li")).to_have_count(2)
    composer(page).fill("typing")
    assert faults_on(page) == []
    page.keyboard.press("Escape")
    shows(page, "Stopped")
    second.set()
    expect(composer(page)).to_have_value("queued\n\ntoo late\n\ntyping")
    expect(button(page, "Send")).to_be_visible()
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["begin", "use sorrel"])


def test_on_a_phone_the_buttons_leave_room_for_the_text(owner_page, open_chat, model):
    page, pause = owner_page(viewport=PHONE, color_scheme="dark"), threading.Event()
    page.goto(f"/chats/{open_chat().id}")
    model.script(Reply("one two", pause=pause))
    say(page, "begin")
    expect(button(page, "Queue")).to_be_visible()
    composer(page).fill("stop that, and take the other approach which we spoke of this morning")
    assert composer(page).bounding_box()["width"] > 300
    pause.set()
    expect(button(page, "Send")).to_be_visible()
    assert page.evaluate("message.scrollHeight <= message.clientHeight")


def test_a_read_only_chats_plan_is_carried_out_once(page, visit_chat, model, server):
    chat = visit_chat()
    server.owner.api("PATCH", f"/chats/{chat.id}", read_only=True)
    panel = page.get_by_role("region", name="Plan")
    expect(panel).to_be_hidden()
    model.script(plan("completed", "in_progress", "pending"), Reply("That is the plan."))
    say(page, "plan it")
    expect(panel).to_contain_text("Plan · 1 of 3 · <b>Step</b> 2")
    other = second_tab(page)
    expect(button(other, "Carry out the plan")).to_be_visible()
    assert faults_on(other) == []

    model.script(plan("completed", "completed", "completed"), Reply("All done."))
    press_twice(button(other, "Carry out the plan"))
    shows(page, "All done.")
    expect(panel).to_contain_text("3 of 3")
    expect(page.locator("#read-only-badge")).to_be_hidden()
    expect(page.locator(".bubble")).to_have_count(2)
    say(page, "thanks")
    expect(panel).to_be_hidden()
    page.reload()
    shows(page, "thanks")
    expect(panel).to_be_hidden()
