"""What each release stored opens whole. The samples' keys and password were made for them alone."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.files import lay_out
from tests.support.model_server import ollama_description
from tests.support.pages import PASSWORD, Visitor
from tests.support.server import REPOSITORY, of_type
from tests.support.uploads import pictures_in

SAMPLES = sorted((REPOSITORY / "tests/stored").glob("[0-9]*"))
WAS_AT = "/srv/app"

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def chat_in(sample):
    header, *events = map(json.loads, (sample / "chat.jsonl").read_text().splitlines())
    return header["id"], events


def test_the_first_database_and_store_open_whole(new_server, model, tmp_path):
    sample = SAMPLES[0]
    server, root = (
        new_server(LOOMWEB_DATABASE_URL=""),
        shutil.copytree(sample / "project", tmp_path / "app"),
    )
    store = (sample / "trusted-dirs.json").read_text().replace(WAS_AT, str(root))
    lay_out(
        server.home,
        {"trusted-dirs.json": store, "web/audit-key": (sample / "audit-key").read_text()},
    )
    with closing(sqlite3.connect(server.home / "web/loomweb.sqlite3")) as database, database:
        database.executescript((sample / "database.sql").read_text())
        database.execute("UPDATE trust_project SET path = ?", [str(root)])

    server.run("audit", "verify", "--head", (sample / "head").read_text())
    owner, (chat, events) = server.start().owner, chat_in(sample)
    [project] = owner.api("GET", "/projects")
    assert (
        project["state"] == "trusted" and (server.home / "trusted-dirs.json").read_text() == store
    )
    assert owner.events(chat) == events and owner.api("GET", f"/chats/{chat}")["grants"] == [
        "write_file"
    ]
    assert [found["id"] for found in owner.api("GET", "/chats?search=LOVAG")] == [chat]
    assert [rule["path"] for rule in owner.api("GET", "/rules")] == ["/srv/downloads"]

    owner.join(chat, after=len(events)).turn()
    sent = model.latest.everything
    assert (
        all(word in sent for word in ("quince", "walnut", "borage", "lovage"))
        and "forgotten" not in sent
    )
    member = Visitor(server.url)
    member.submit("/sign-in", username="member", password=PASSWORD)
    assert "samphire" in member.get(f"/chats/{chat}").text
    assert "sloe" in member.get(f"/projects/{project['id']}/compare?path=AGENTS.md").text
    history = member.get(f"/projects/{project['id']}/history").text
    assert all(words in history for words in ("First", "Second", "withdrew"))
    assert member.get(f"/projects/{project['id']}/review").text.count("Approved by owner") == 2
    assert "import." not in server.run("audit", "export").stdout


@each_sample
def test_the_chat_file_opens_whole(server, sample, root):
    copy = server.run("importchat", sample / "chat.jsonl", "--project", root).stdout.strip()
    assert server.owner.events(copy.removeprefix("/chats/")) == chat_in(sample)[1]


@each_sample
def test_the_backup_restores(new_server, sample):
    server, (chat, events) = new_server(), chat_in(sample)
    server.run("restore", sample / "backup.zip")
    server.run("audit", "verify", "--head", (sample / "head").read_text())
    assert server.start().owner.events(chat) == events
    word = of_type(events, "user_message")[-1]["text"].split()[-1]
    assert [found["id"] for found in server.owner.api("GET", f"/chats?search={word}")] == [chat]


def test_what_came_after_the_first_format_works_after_a_restore(new_server, model, tmp_path):
    model.pages["/api/show"] = ollama_description(capabilities=["completion", "tools", "vision"])
    server, sample = new_server(), SAMPLES[1]
    lay_out(server.data, {"vault-key": (sample / "vault-key").read_text()})
    server.run("restore", sample / "backup.zip")
    owner, (chat, events) = server.start().owner, chat_in(sample)
    [project] = owner.api("GET", "/projects")
    root = shutil.copytree(sample / "project", tmp_path / "app")
    owner.api("POST", f"/projects/{project['id']}/move", path=str(root))
    imported = server.run("importchat", sample / "chat.zip", "--project", root).stdout.strip()

    assert [row["requests"] for row in owner.api("GET", "/usage?month=2026-12")] == [3]
    assert len(owner.api("GET", "/recalls")) == 1
    for each in (chat, imported.removeprefix("/chats/")):
        owner.join(each, after=len(events)).turn()
        sent = model.latest.everything
        assert all(word in sent for word in ("quince", "walnut", "lovage", "sorrel", "Wash it"))
        assert "hemlock" not in sent and len(pictures_in(model.latest)) == 1
    key = "from loomweb.accounts import vault; print(vault.value_of(vault.Secret.objects.get()))"
    assert "sk-borage" in server.run("shell", "-c", key).stdout
