import threading

from playwright.sync_api import expect

from tests.browser.steps import OFFLINE, accept_invitation, button, composer, press, say, second_tab
from tests.support.model_server import Reply, calling


def test_two_tabs_stay_in_step(page, visit_chat):
    chat = visit_chat()
    other = page.context.new_page()
    other.goto(f"/chats/{chat.id}")
    for tab, text in ((page, "one"), (other, "two")):
        say(tab, text)
        expect(tab.locator(".bubble").last).to_have_text(text)
    for tab in (page, other):
        expect(tab.locator(".bubble, .reply .prose")).to_have_text(["one", "ok", "two", "ok"])


def test_a_heartbeat_finds_a_dead_socket_and_the_page_comes_back_whole(page, visit_chat, model):
    line = {"dead": False}

    def relay(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda frame: line["dead"] or server.send(frame))
        server.on_message(lambda frame: line["dead"] or socket.send(frame))

    page.route_web_socket("**/ws/chats/**", relay)
    page.clock.install()
    visit_chat()
    model.script(Reply("one two three four", pause=(pause := threading.Event())))
    say(page, "count")
    expect(page.locator(".growing")).to_have_text("one two")
    line["dead"] = True
    say(page, "into the void")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 10.5)
    page.clock.fast_forward(5001)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    expect(page.locator("#queue")).to_contain_text("Not sent yet")
    line["dead"] = False
    page.clock.resume()
    expect(page.locator("#queue")).to_contain_text("Queued")
    expect(page.locator(".growing")).to_have_text("one two")
    pause.set()
    expect(page.locator(".bubble, .reply .prose")).to_have_text(
        ["count", "one two three four", "into the void", "ok"]
    )


def test_a_message_typed_while_the_server_is_down_is_sent_once_it_is_back(
    start_server, new_page, root
):
    server = start_server()
    page = new_page(server, excused=[OFFLINE])
    page.goto(server.sign_in_link)
    page.goto(f"/chats/{server.owner.new_chat(server.owner.register(root)).id}")
    say(page, "before")
    expect(page.locator(".reply:not(.growing)")).to_have_count(1)
    server.stop()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    say(page, "meanwhile")
    server.start()
    expect(page.locator(".bubble, .reply .prose")).to_have_text(["before", "ok", "meanwhile", "ok"])
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_a_tab_whose_chat_went_while_it_was_offline_says_so_and_gives_its_text_back(
    server, page, visit_chat
):
    sockets = []

    def connect_all_but_the_first(socket):
        if sockets:
            socket.connect_to_server()
        sockets.append(socket)

    page.route_web_socket("**/ws/chats/**", connect_all_but_the_first)
    page.clock.install()
    chat = visit_chat()
    say(page, "never arrived")
    server.owner.api("DELETE", f"/chats/{chat.id}")
    page.clock.run_for(20_000)
    expect(page.get_by_text("You can no longer open this chat")).to_be_visible()
    expect(composer(page)).to_have_value("never arrived")
    expect(button(page, "Send")).to_be_disabled()
    tried = len(sockets)
    page.clock.run_for(60_000)
    assert len(sockets) == tried


def test_every_tab_says_that_the_session_has_ended_and_stops_connecting(
    server, new_page, model, root
):
    leaver, project = server.add_user("leaver"), server.owner.register(root)
    server.owner.api("PUT", f"/projects/{project}/members/leaver", role="member")
    page = accept_invitation(new_page(server), leaver.invitation)
    expect(button(page, "Sign out")).to_be_visible()
    plain, leaving = second_tab(page), second_tab(page)
    page.goto(f"/chats/{leaver.new_chat(project).id}")
    model.script(calling("bash", command="true"))
    say(page, "go")
    expect(button(page, "Allow once")).to_be_enabled()
    page.clock.install()
    press(leaving, "Sign out")
    sockets = []
    for tab in (page, plain):
        expect(tab.get_by_text("You are signed out")).to_be_visible()
    expect(button(page, "Allow once")).to_be_disabled()
    plain.on("websocket", lambda socket: sockets.append(socket))
    plain.clock.run_for(60_000)
    assert sockets == []
    press(plain, "Sign in again", "link")
    expect(plain.get_by_label("Password")).to_be_visible()
