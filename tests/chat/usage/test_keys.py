import re

from loomweb.providers.credentials import Credentials
from loomweb.providers.servers import Server
from tests.support.model_server import ModelServer, Reply
from tests.support.server import text_of
from tests.support.usage import person

OWN, TEAMS = "sk-of-dee-alone", "sk-of-the-team"


def test_a_key_serves_one_person_at_one_server(server, model, chat_of, treasurer):
    dee, address = person(server, "keys-dee"), f"{model.url}/v1"
    for key in ("short", "Bearer sk-with-a-space", "sk-café-au-lait"):
        answer = dee.pages.submit("/models/keys/own", address=address, key=key)
        assert "paste the key alone" in answer.text and key not in answer.text
    answer = dee.pages.submit("/models/keys/own", address=f"{model.url}/mine", key=OWN)
    assert "only an admin can add one" in answer.text
    dee.pages.submit("/models/keys/own", address=address, key=f" {OWN}\r\n")

    hers, others = chat_of(dee, "openai:scripted"), chat_of(treasurer, "openai:scripted")
    model.fallback = Reply("ok", headers={"Set-Cookie": "session=of-dee; Path=/"})
    for chat in (hers, others, hers, chat_of(dee, "responses:scripted")):
        chat.turn()
    keys = [request.headers["Authorization"].split()[1] for request in model.requests]
    assert keys == [OWN, "sk-of-the-server", OWN, OWN]
    assert not any(request.headers["Cookie"] for request in model.requests)
    chat_of(dee, "anthropic:scripted").turn()
    assert OWN not in str(model.latest.headers)
    assert "on your own key" in text_of(hers.turn("/model"), "notice")
    assert "on the server's key" in text_of(others.turn("/model"), "notice")

    model.script(Reply(f"Incorrect API key: {OWN}", status=401))
    assert "[key]. Replace or remove your own key" in text_of(hers.turn(), "notice")
    shown = [dee.pages.get(page).text for page in ("/models", "/models/keys", "/account")]
    shown += [str(dee.events(hers.id)), server.run("audit", "export").stdout]
    assert OWN not in "".join([*shown, server.log.read_text()])
    assert not any(OWN.encode() in file.read_bytes() for file in server.data.glob("*.sqlite3*"))


def test_an_own_key_replaces_all_of_the_servers_credentials():
    shared = Server("anthropic", Credentials("https://me:pw@gateway.invalid", "key", "token"))
    own = shared.with_key_of(1, OWN).endpoint
    assert own.url == "https://gateway.invalid"
    assert own.headers == {"anthropic-version": "2023-06-01", "x-api-key": OWN}


def test_a_named_server_is_an_admins_and_takes_no_key_along(server, model, chat_of, treasurer):
    def add(url, name="Lab", key=TEAMS):
        return treasurer.pages.submit("/models/keys/servers", name=name, url=url, key=key).text

    def remove():
        page = treasurer.pages.get("/models/keys").text
        treasurer.pages.submit(re.search(r"/models/keys/servers/\d+/remove", page)[0])

    eve = person(server, "keys-eve")
    with ModelServer() as lab:
        url = f"{lab.url}/v1"
        assert "is built in" in add(url, name="openai")
        assert "starts with a letter" in add(url, name="a:b")
        assert "give an address such as" in add(lab.url.removeprefix("http://"))
        assert "hunter2" not in add(url.replace("//", "//me:hunter2@"))
        assert "The server is added" in add(f"{url}/")
        assert "named lab already" in add(url)
        assert "lab:scripted" in eve.pages.get("/models").text
        chat = chat_of(eve, "LAB:scripted")
        assert "/model lab:scripted" in text_of(chat.turn("/model"), "notice")
        chat.turn()
        eve.pages.submit("/models/keys/own", address=url, key=OWN)
        chat.turn()
        keys = [request.headers["Authorization"] for request in lab.requests]
        assert keys == [f"Bearer {TEAMS}", f"Bearer {OWN}"]

    remove()
    assert "no model server named 'lab'" in text_of(chat.turn(), "notice")
    add(f"{model.url}/v1", key="")
    chat.turn()
    assert model.latest.headers["Authorization"] is None
    assert "is sent nowhere" in eve.pages.get("/models/keys").text
    remove()
    audit = server.run("audit", "export").stdout
    assert "model_server.added" in audit and TEAMS not in audit


def test_a_key_that_cannot_be_decrypted_is_not_passed_over(server, model, chat_of):
    fay, file = person(server, "keys-fay"), server.data / "vault-key"
    fay.pages.submit("/models/keys/own", address=f"{model.url}/v1", key=OWN)
    kept = file.read_text()
    file.write_text("another")
    try:
        said = text_of(chat_of(fay, "openai:scripted").turn(), "notice")
        pages = [fay.pages.get(page).text for page in ("/models", "/models/keys")]
    finally:
        file.write_text(kept)
    assert all("cannot be decrypted" in text for text in (said, *pages))
    assert model.requests == []
