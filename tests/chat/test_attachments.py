import json
import re

import pytest

from tests.support.files import skill_files
from tests.support.model_server import Reply, calling, ollama_description
from tests.support.server import text_of
from tests.support.uploads import pdf, picture, pictures_in, send_with, upload

SHOT = {"shot.png": picture()}


@pytest.fixture
def seeing_chat(server, model, open_chat):
    """The server remembers what a model can do, so this one has a name of its own."""

    def open(files=None, decision="always"):
        model.pages["/api/show"] = ollama_description(
            capabilities=["completion", "tools", "vision"]
        )
        chat = open_chat(files, decision)
        server.owner.api("PATCH", f"/chats/{chat.id}", model="ollama:seeing")
        return chat

    return open


def path_in(request):
    return re.findall(r'path=\\"(.*?)\\"', request.everything)[-1]


def test_pictures_reach_the_model_in_each_protocol(start_server, model, root):
    model.pages["/api/show"] = ollama_description(capabilities=["completion", "tools", "vision"])
    server = start_server(OPENAI_BASE_URL=f"{model.url}/v1", ANTHROPIC_BASE_URL=model.url)
    (root / "chart.jpg").write_bytes(picture((30, 20), "JPEG"))
    project = server.owner.register(root)
    for protocol in ("ollama", "openai", "responses", "anthropic"):
        chat = server.owner.new_chat(project)
        server.owner.api("PATCH", f"/chats/{chat.id}", model=f"{protocol}:scripted")
        model.script(Reply(calls=[("read_file", {"path": "chart.jpg"}), ("list_files", {})]))
        assert send_with(server.owner, chat, SHOT, text="")[-1]["reason"] == "done"
        assert [each.size for each in pictures_in(model.latest)] == [(64, 48), (30, 20)]
        if protocol in ("ollama", "openai"):
            roles = " ".join(message["role"] for message in model.latest.body["messages"])
            assert roles == "system user assistant tool tool assistant user"
        assert server.owner.api("GET", f"/chats/{chat.id}")["title"] == "shot.png"


def test_a_model_that_cannot_see_is_sent_no_picture(server, model, open_chat):
    frames = send_with(server.owner, open_chat(), SHOT)
    assert "since it cannot see" in text_of(frames, "notice")
    assert not pictures_in(model.latest) and "cannot see pictures" in model.latest.last


def test_a_refused_picture_does_not_end_the_chat(start_server, model, root):
    server = start_server(OPENAI_BASE_URL=f"{model.url}/v1", LOOMWEB_MODEL="openai:scripted")
    refusal = Reply("image_url is only supported by certain models", status=400)
    model.fallback = lambda request: refusal if pictures_in(request) else Reply("ok")
    chat = server.owner.new_chat(server.owner.register(root))
    frames = send_with(server.owner, chat, SHOT)
    assert "certain models" in text_of(frames, "notice") and frames[-1]["reason"] == "done"
    frames = chat.turn()
    assert text_of(frames, "notice") == "" and frames[-1]["reason"] == "done"


def test_a_long_text_is_cut_and_the_whole_is_there_to_read(
    server, model, open_chat, use, sandboxed
):
    chat, other = open_chat(), open_chat()
    unsent = upload(server.owner, chat.id, "later.txt", b"hidden").json()["id"]
    log = "\n".join(["first", *["noise"] * 50_000, "sorrel", *["noise"] * 50_000, "last"])
    send_with(server.owner, chat, {"a.pdf": pdf("samphire"), "build.log": log.encode()})
    sent, path = model.latest.last, path_in(model.latest)
    assert all(word in sent for word in ("samphire", "first", "last", "characters are left out"))
    assert "sorrel" not in sent and len(sent) < 26_000
    assert "sorrel" in use(chat, "read_file", path=path, offset=50_002, limit=1)
    assert "50002" in use(chat, "search", pattern="sorrel", path=path)
    files = path.rsplit("/", 2)[0]
    assert "a.pdf.txt" in use(chat, "list_files", path=files)
    ran = use(chat, "bash", command=f"grep -rh -e sorrel -e hidden {files}/..; echo x >{path}")
    assert "sorrel" in ran and "hidden" not in ran and "Read-only" in ran
    assert "refused" in use(chat, "write_file", path=path, content="x")
    assert "refused" in use(chat, "read_file", path=f"{files}/../uploads/{unsent}/later.txt")
    assert "refused" in use(other, "read_file", path=path)
    assert "No such file" in use(other, "bash", command=f"cat {path}")


def test_a_skills_picture_needs_its_approval(server, model, seeing_chat, root, use):
    (root / ".loom/skills/art").mkdir(parents=True)
    (root / (path := ".loom/skills/art/logo.png")).write_bytes(picture())
    chat = seeing_chat(skill_files("art"), decision=None)
    assert "not approved" in use(chat, "read_file", path=path)
    project = server.owner.api("GET", f"/chats/{chat.id}")["project"]
    server.owner.decide(project)
    use(chat, "read_file", path=path)
    assert pictures_in(model.latest)
    [item] = server.owner.api("GET", f"/projects/{project}/review")["items"]
    server.owner.api("POST", f"/projects/{project}/withdraw", digest=item["digest"])
    chat.turn()
    assert not pictures_in(model.latest)


def test_a_retry_has_the_picture_once(server, model, seeing_chat):
    model.script(Reply("no", status=400))
    chat = seeing_chat()
    assert send_with(server.owner, chat, SHOT)[-1]["reason"] == "error"
    chat.turn("/retry")
    assert len(pictures_in(model.latest)) == 1


def test_what_is_past_a_limit_or_not_this_chats_is_refused(server, open_chat):
    chat, owner = open_chat(), server.owner
    assert upload(owner, chat.id, "a.txt", b"x" * 20 * 1024**2 + b"x").status_code == 413
    assert owner.http.post(f"/api/chats/{chat.id}/attachments", data={"a": "b"}).status_code == 422
    foreign = upload(owner, open_chat().id, "a.txt", b"x").json()["id"]
    own = [upload(owner, chat.id, "a.txt", b"x").json()["id"] for _ in range(11)]
    for text, ids, cause in [
        ("hi", [foreign], "not in this chat"),
        ("hi", ["../x"], "not in this chat"),
        ("hi", own, "10 attachments"),
        ("/help", own[:1], "takes no attachments"),
    ]:
        chat.send("send", text=text, attachments=ids)
        assert cause in chat.receive()["text"]


def test_they_follow_their_chats_access(server, seeing_chat, teammate):
    chat, owner = seeing_chat(), server.owner
    route, about = f"/api/chats/{chat.id}", upload(owner, chat.id, "a.png", picture()).json()
    file = f"{route}/attachments/{about['id']}"
    assert owner.http.get(f"{route}/pictures/{'a' * 300}").status_code == 404

    def statuses():
        addresses = file, f"{route}/pictures/{about['picture']}"
        return {teammate.http.get(address).status_code for address in addresses}

    project = owner.api("PATCH", f"/chats/{chat.id}", shared=True)["project"]
    owner.api("PUT", f"/projects/{project}/members/teammate", role="member")
    assert statuses() == {404} and upload(teammate, chat.id, "a", b"x").status_code == 403
    chat.send("send", text="Look", attachments=[about["id"]])
    chat.read_to("turn_end")
    assert statuses() == {200} and owner.http.delete(file).status_code == 409
    assert owner.http.get(file).headers["Content-Disposition"] == 'attachment; filename="a.png"'
    owner.api("PATCH", f"/chats/{chat.id}", shared=False)
    assert statuses() == {404}


def test_they_follow_a_fork_an_export_a_backup_and_deletion(new_server, model, root, tmp_path):
    model.pages["/api/show"] = ollama_description(capabilities=["completion", "tools", "vision"])
    server, restored = new_server().start(), new_server()
    owner = server.owner
    chat = owner.new_chat(owner.register(root))
    send_with(owner, chat, SHOT | {"notes.txt": b"lovage"})
    through = owner.api("GET", f"/chats/{chat.id}")["last_seq"]
    send_with(owner, chat, {"later.txt": b"x"})
    fork = owner.api("POST", f"/chats/{chat.id}/fork", through=through)["id"]
    owner.api("DELETE", f"/chats/{chat.id}")
    assert [folder.name for folder in (server.data / "attachments").iterdir()] == [fork]
    assert not list(server.data.rglob("later.txt"))

    export = f"/api/chats/{fork}/export"
    assert "Attached: notes.txt" in owner.http.get(export).text
    (bundle := tmp_path / "chat.zip").write_bytes(owner.http.get(f"{export}?format=zip").content)
    imported = server.run("importchat", bundle).stdout.strip().rpartition("/")[2]
    server.run("backup", backup := tmp_path / "backup.zip")
    restored.run("restore", backup)
    for home, chat_id in ((server, fork), (server, imported), (restored.start(), fork)):
        last = home.owner.api("GET", f"/chats/{chat_id}")["last_seq"]
        again = home.owner.join(chat_id, last)
        again.turn()
        model.script(calling("read_file", path=path_in(model.latest)))
        assert text_of(again.turn(), "tool_result") == "lovage" and pictures_in(model.latest)

    lines = owner.http.get(f"{export}?format=jsonl").text
    assert json.loads(lines.splitlines()[1])["attachments"][1]["name"] == "notes.txt"
    bundle.write_text(lines.replace('"notes.txt"', '"../../secret-key"'))
    assert "not part of a Loomweb chat" in server.run("importchat", bundle, check=False).stderr
