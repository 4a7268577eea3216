import os
import subprocess
import threading
import zipfile

import pytest

from tests.support import services
from tests.support.files import lay_out, skill_files
from tests.support.server import REPOSITORY, Client, wait_for


@pytest.mark.long
@pytest.mark.parametrize("into", ["sqlite", "postgresql"])
def test_a_backup_of_a_busy_server_restores_whole(
    start_server, new_server, model, root, tmp_path, request, into
):
    old = start_server(LOOMWEB_DATABASE_URL="")
    project = old.owner.register(
        lay_out(root, {"AGENTS.md": "quince"} | skill_files("a") | {".loom/skills/a/b": b"\0\xff"})
    )
    old.owner.decide(project)
    source = lay_out(tmp_path / "source", skill_files("woad", folder="skills"))
    old.owner.decide(library := old.owner.api("POST", "/libraries", url=str(source))["id"])
    old.owner.api("PATCH", f"/projects/{project}", libraries=[library])
    chat, busy, backed_up = (
        old.owner.new_chat(project),
        old.owner.new_chat(project),
        threading.Event(),
    )
    chat.turn("remember samphire")
    lock_file = old.owner.api("POST", f"/projects/{project}/lock")
    events, records = old.owner.events(chat.id), old.run("audit", "export").stdout
    head = old.run("audit", "verify").stdout.split()[-1]

    def keep_talking():
        while not backed_up.is_set():
            busy.turn()

    (traffic := threading.Thread(target=keep_talking)).start()
    old.run("backup", tmp_path / "backup.zip")
    backed_up.set()
    traffic.join()
    assert (tmp_path / "backup.zip").stat().st_mode & 0o777 == 0o600
    assert "in use" in old.run("restore", tmp_path / "backup.zip", check=False).stderr

    url = (
        services.new_database(request.getfixturevalue("postgresql")) if into == "postgresql" else ""
    )
    new = new_server(LOOMWEB_DATABASE_URL=url)
    new.run("restore", tmp_path / "backup.zip")
    new.run("audit", "verify", "--head", head)
    assert new.run("audit", "export").stdout.startswith(records)
    owner = new.clients["owner"] = Client(new.start().url, "owner", old.owner.token)
    assert owner.events(chat.id) == events
    assert owner.api("POST", f"/projects/{project}/lock") == lock_file
    owner.join(chat.id, after=len(events)).turn()
    assert any(
        "samphire" in r.everything and "quince" in r.system and "woad" in r.system
        for r in model.requests[-3:]
        if len(r.body["messages"]) == 4
    )
    owner.api("POST", f"/projects/{library}/update")
    assert [each["state"] for each in owner.api("GET", "/libraries")] == ["trusted"]
    assert list(new.home.glob("web/libraries/*/source/skills/woad/SKILL.md"))
    assert owner.register(lay_out(tmp_path / "next")) > project
    new.run("audit", "verify")


def kill_when(condition, server, *arguments):
    with subprocess.Popen([*server.command, *arguments], env=server.environment) as process:
        try:
            wait_for(condition)
            assert process.poll() is None
        finally:
            process.kill()


@pytest.mark.long
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_killed_restore_or_backup_leaves_nothing_in_the_way(
    new_server, tmp_path, request, database
):
    url = database == "postgresql" and services.new_database(request.getfixturevalue(database))
    server = new_server(LOOMWEB_DATABASE_URL=url or "")
    sample = min((REPOSITORY / "tests/stored").glob("[0-9]*"))
    # The keys are restored once the tables are made.
    kill_when((server.data / "audit-key").exists, server, "restore", sample / "backup.zip")
    assert "did not finish" in server.run("token", "owner", check=False).stderr
    server.run("restore", sample / "backup.zip")
    server.run("audit", "verify", "--head", (sample / "head").read_text())

    # A backup waits for ever to read a pipe.
    os.mkfifo(pipe := lay_out(server.data / "attachments") / "pipe")
    backups = lay_out(tmp_path / "backups")
    kill_when(lambda: os.listdir(backups), server, "backup", backups / "monday.zip")
    pipe.unlink()
    server.run("backup", backups / "tuesday.zip")
    assert os.listdir(backups) == ["tuesday.zip"]
    with zipfile.ZipFile(backups / "tuesday.zip") as backup:
        assert b"samphire" in backup.read("tables/chat.entry.jsonl")
