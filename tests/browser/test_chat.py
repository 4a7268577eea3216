import re
import threading

import pytest
from playwright.sync_api import expect

from tests.browser.steps import composer, once_loaded, press, say
from tests.support.files import skill_files
from tests.support.model_server import Reply, calling

MARKUP = '<img src="https://example.com/x" onerror="document.title=1">'


def reply(page):
    return page.locator(".reply").last


def is_idle(page):
    expect(page.locator(".reply:not(.growing)").last).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()


@pytest.fixture
def pause():
    yield (event := threading.Event())
    event.set()


def test_a_reply_is_markdown_while_it_streams_and_is_announced_once_finished(
    page, visit_chat, model, pause
):
    visit_chat()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    start = "| a |\n|---|\n| List<Order> |\n\n- [x] done\n\n```python\nreturn 1\n```\n"
    model.script(Reply(start + "more " * len(start.split()), reasoning="Thinking", pause=pause))
    say(page, "go")
    expect(page.locator(".growing td")).to_have_text("List<Order>")
    expect(page.locator(".growing .k")).to_have_text("return")
    expect(page.get_by_text("Thinking")).to_be_hidden()
    expect(page.locator("#announcer")).to_be_empty()
    pause.set()
    is_idle(page)
    expect(page.locator("#announcer p")).to_have_count(1)
    expect(reply(page).get_by_role("checkbox", name="Done")).to_be_checked()
    press(page, "Copy the code")
    assert page.evaluate("navigator.clipboard.readText()") == "return 1\n"
    expect(page.locator("#tokens")).to_have_text(re.compile(r"[\d.]+K? of 32.8K tokens"))


def test_streaming_keeps_a_selection_and_the_readers_place(page, visit_chat, model, pause):
    visit_chat()
    model.script(
        Reply(
            "Line **one**.\n\n" * 40 + "pick these words " * 2 + "Line *two*.\n\n" * 43, pause=pause
        )
    )
    say(page, "go")
    expect(page.locator(".growing .open")).to_contain_text("pick these words pick these words")
    assert page.evaluate("scroller.scrollTop") > 300
    page.evaluate(
        "const text = document.querySelector('.open p:last-child').firstChild;"
        "getSelection().setBaseAndExtent(text, 0, text, 4)"
    )
    page.evaluate("scroller.scrollTop = 100; window.first = document.querySelector('.growing p')")
    expect(page.get_by_role("button", name="Latest")).to_be_visible()
    pause.set()
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    assert page.evaluate("[String(getSelection()), scroller.scrollTop, first.isConnected]") == [
        "pick",
        100,
        True,
    ]
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator(".reply:not(.growing) em")).to_have_count(43)


def test_markup_in_a_reply_a_file_name_a_skill_and_a_result_stays_text(page, visit_chat, model):
    name = "<img src=x onerror=y>.txt"
    chat = visit_chat(
        {name: MARKUP}
        | skill_files("a", MARKUP, f"'{MARKUP}'")
        | {f".loom/skills/a/{name}": MARKUP}
    )
    calls = [("read_file", {"path": name}), ("write_file", {"path": name, "content": MARKUP * 2})]
    model.script(Reply(f"{MARKUP} ![x](https://example.com/x.png)", calls, reasoning=MARKUP))
    say(page, f"/skill:a {MARKUP}")
    press(page, "Allow once")
    expect(page.get_by_text("Changed 1 file")).to_be_visible()
    page.locator(".call summary").first.click()
    expect(page.locator(".call pre").first).to_have_text(MARKUP)
    composer(page).fill("@img")
    expect(page.get_by_role("option")).to_have_count(2)
    press(page, "Preview a")
    expect(page.locator("#preview-text")).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0
    for address in (
        "/",
        f"/projects/{chat.project}/review",
        f"/projects/{chat.project}/compare?path=.loom/skills/a",
    ):
        page.goto(address)
        assert page.locator("main img").count() == 0


def test_the_sidebar_filters_previews_runs_with_text_and_switches_off(page, visit_chat, model):
    visit_chat(
        skill_files("ship", "Step: **walnut**.", argument_hint='"[version]"') | skill_files("tidy")
    )
    page.get_by_role("switch", name="Use tidy in this chat").uncheck()
    expect(page.locator("#context")).to_contain_text("1 repo")
    page.get_by_label("Filter the skills").fill("SHI")
    expect(page.locator(".skill")).to_have_count(1)
    press(page, "Preview ship")
    expect(page.locator("#preview-text strong")).to_have_text("walnut")
    page.get_by_placeholder("[version]").fill("2.0")
    page.keyboard.press("Enter")
    is_idle(page)
    assert model.latest.last.endswith("---\n\n2.0") and "tidy" not in model.latest.system
    expect(page.locator(".loaded-skill summary")).to_have_text("ship")
    expect(page.locator(".loaded-skill pre")).to_be_hidden()


def test_items_that_wait_offer_review_for_this_chat_or_sending_without_them(
    page, visit_chat, model
):
    visit_chat({"AGENTS.md": "quince"}, decision=None)
    composer(page).fill("go")
    press(page, "Send without them")
    is_idle(page)
    assert "quince" not in model.latest.everything
    press(page, "1 item not loaded. Review", "link")
    page.get_by_text("This chat", exact=True).click()
    press(page, "Approve 1 item")
    expect(page.locator("#context")).to_contain_text("project AGENTS.md (trusted)")


def test_enter_sends_except_while_composing_and_a_draft_survives_a_reload(page, visit_chat, model):
    visit_chat()
    composer(page).fill("one")
    composer(page).press("Shift+Enter")
    page.context.new_cdp_session(page).send(
        "Input.imeSetComposition", {"text": "に", "selectionStart": 1, "selectionEnd": 1}
    )
    composer(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.reload()
    expect(composer(page)).to_have_value("one\nに")
    composer(page).press("Enter")
    is_idle(page)
    assert [request.last for request in model.requests] == ["one\nに"]
    page.reload()
    expect(composer(page)).to_have_value("")


def test_commands_skills_and_paths_are_completed(page, visit_chat):
    visit_chat(skill_files("ship", argument_hint='"[version]"') | {"src/shop.py": ""})
    composer(page).press_sequentially("/shi")
    expect(page.get_by_role("option")).to_contain_text("/skill:ship [version]")
    composer(page).press("Tab")
    composer(page).press_sequentially("@shop")
    expect(page.get_by_role("option", name="src/shop.py", selected=True)).to_be_visible()
    composer(page).press("Enter")
    expect(composer(page)).to_have_value("/skill:ship @src/shop.py ")
    say(page, "/help")
    expect(page.locator(".terms")).to_contain_text("/compact")


def test_messages_queue_visibly_and_escape_stops(page, visit_chat, model, pause):
    visit_chat()
    model.script(Reply("one two three four", pause=pause))
    say(page, "first")
    expect(reply(page)).to_contain_text("one two")
    say(page, "second")
    expect(page.get_by_role("list", name="Queued messages")).to_contain_text("second")
    page.keyboard.press("Escape")
    expect(page.get_by_text("Stopped")).to_be_visible()
    expect(composer(page)).to_have_value("second")
    expect(page.locator(".reply .prose")).to_have_text(["one two"])
    expect(page.locator("#queue li")).to_have_count(0)


def test_permission_is_answered_by_keys_but_never_by_those_meant_for_the_composer(
    server, page, visit_chat, model, root
):
    chat = visit_chat()
    model.script(calling("bash", command="touch one"), calling("bash", command="touch two"))
    say(page, "go")
    expect(page).to_have_title(re.compile("^● Needs permission"))
    expect(page.locator('.chat-link[aria-current="page"]')).to_contain_text("Needs you")
    expect(page.locator("#announcer")).to_contain_text("Needs permission")
    page.keyboard.type("yan")
    expect(composer(page)).to_have_value("yan")
    assert server.owner.api("GET", f"/chats/{chat.id}")["asking"]
    page.keyboard.press("Control+.")
    page.keyboard.press("y")
    expect(page.locator(".call > .request")).to_contain_text("touch two")
    expect(composer(page)).to_be_focused()
    page.get_by_label("A note to send with a denial").press_sequentially("any other way\n")
    expect(page.locator(".outcome")).to_have_text(["done", "denied"])
    is_idle(page)
    assert [path.name for path in root.iterdir()] == [
        "one"
    ] and "any other way" in model.latest.last


def test_a_notification_comes_if_it_is_wanted(page, visit_chat, model):
    page.context.grant_permissions(["notifications"])
    page.add_init_script(
        "window.shown = []; window.Notification = class extends Notification {"
        "constructor(title, options) { super(title, options); shown.push(options.body) } }"
    )
    chat = visit_chat()
    press(page, "Chat settings")
    page.get_by_label("Notify me").check()
    page.wait_for_function("() => localStorage.notify")
    with page.expect_websocket() as updates:
        page.goto("/projects")
    updates.value.wait_for_event("framereceived")
    model.script(calling("bash", command="true"))
    chat.send("send", text="Tidy up")
    page.wait_for_function("() => shown.includes('Tidy up')")
    chat.send("stop")


def test_the_palette_and_resume_find_chats_and_run_commands(page, visit_chat):
    first = visit_chat()
    first.turn("plant mugwort")
    visit_chat()
    page.keyboard.press("Control+k")
    page.keyboard.type("/help")
    expect(page.get_by_role("option", selected=True)).to_contain_text("/help")
    page.keyboard.press("Enter")
    expect(page.locator(".terms")).to_be_visible()
    say(page, "/resume mugwort")
    page.get_by_role("option", name="plant mugwort").click()
    expect(page).to_have_url(re.compile(first.id))


def test_edit_and_resend_fork_rename_undo_revoke_and_delete(page, visit_chat, model, root):
    chat = visit_chat()
    model.script(calling("write_file", path="a", content="x"))
    say(page, "frist")
    press(page, "Allow write_file in this chat")
    press(page, "Undo")
    expect(page.get_by_text("Took back the changes to 1 file.").first).to_be_visible()
    assert not (root / "a").exists()
    press(page, "Chat settings")
    press(page, "Revoke write_file")
    expect(page.locator("#grants")).to_contain_text("Nothing")
    page.get_by_label("Title").fill("Renamed")
    press(page, "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("Renamed")

    press(page, "Edit and resend")
    say(page, "first")
    expect(page).not_to_have_url(re.compile(chat.id))
    expect(page.locator(".bubble")).to_have_text(["first"])
    is_idle(page)
    assert "frist" not in model.latest.everything
    reply(page).get_by_role("button", name="Fork from here").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("first (fork)")
    press(page, "Chat settings")
    press(page, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Chats")


def test_a_failure_keeps_what_was_typed(page, visit_chat, model):
    visit_chat()
    composer(page).fill("x" * 270_000)
    press(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("256 KiB")
    assert len(composer(page).input_value()) == 270_000
    model.script(Reply("model 'm' not found", status=404))
    say(page, "keep me")
    press(page, "Send again")
    is_idle(page)
    assert model.latest.last == "keep me"


def test_send_again_retries_once_and_outlasts_commands(page, visit_chat, model):
    visit_chat(skill_files("tansy", "walnut"))
    model.script(Reply("no", status=400))
    say(page, "/skill:tansy")
    again = page.get_by_role("button", name="Send again")
    expect(again).to_be_visible()
    say(page, "/model nonsense")
    say(page, "/model openai:scripted")
    expect(page.locator("#events").get_by_text("This chat now uses")).to_be_visible()
    page.reload()
    once_loaded(again).dblclick(delay=100)
    expect(page.locator(".reply")).to_have_text("ok")
    expect(again).to_be_hidden()
    assert len(model.requests) == 2 and model.latest.everything.count("walnut") == 1
    assert page.locator(".said.command").count() == 2


def test_the_settings_choose_a_reasoning_effort(page, visit_chat, model):
    chat = visit_chat()
    chat.turn("/model responses:scripted")
    press(page, "Chat settings")
    page.get_by_label("Reasoning effort").select_option("High")
    expect(page.locator("#about")).to_contain_text("effort high")
    chat.turn()
    assert model.latest.body["reasoning"]["effort"] == "high"


def test_older_events_load_on_scrolling_with_their_cards_whole(page, open_chat, model):
    chat = open_chat()
    for number in range(25):
        model.script(calling("skill_list"))
        chat.turn(f"message {number}")
    page.goto(f"/chats/{chat.id}")
    assert page.locator(".bubble").count() < 10
    while page.locator("#older").is_visible():
        page.evaluate("scroller.scrollTop = 0")
        page.wait_for_timeout(50)
    expect(page.locator(".bubble")).to_have_text([f"message {number}" for number in range(25)])
    expect(page.locator(".outcome")).to_have_text(["done"] * 25)


def test_a_teammates_turn_in_the_project_shows_and_a_shared_chat_has_no_controls(
    server, teammate, page, visit_chat, model, pause
):
    project = visit_chat().project
    server.owner.api("PUT", f"/projects/{project}/members/teammate", role="member")
    theirs = teammate.new_chat(project)
    model.script(Reply("one two", [("bash", {"command": "true"})], pause=pause))
    theirs.send("send", text="Their task")
    expect(page.locator(".talk-head")).to_contain_text(
        "ollama:scripted · teammate also working here"
    )
    teammate.api("PATCH", f"/chats/{theirs.id}", shared=True)
    page.get_by_role("link", name="Their task").click()
    expect(reply(page)).to_have_text("one")
    pause.set()
    expect(page.locator(".command-text")).to_be_visible()
    expect(page.get_by_role("button", name="Allow once").or_(composer(page))).to_have_count(0)
    expect(page.get_by_role("link", name="Their task").locator(".badge")).to_have_text("Waiting")
    theirs.send("stop")
