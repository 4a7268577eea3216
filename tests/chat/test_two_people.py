"""A team server takes two people from a clone to their pushes."""

import pytest

from tests.support.git import git
from tests.support.git_host import GitHost
from tests.support.server import text_of, wait_for

PASSWORDS = {"first": "samphire-token", "second": "lovage-token"}


@pytest.mark.usefixtures("sandboxed")
def test_two_people_work_and_push_and_neither_reaches_the_others_secrets(
    start_server, use, tmp_path
):
    (roots := tmp_path / "projects").mkdir()
    with GitHost(tmp_path / "forge", **PASSWORDS) as forge:
        url = forge.commit({"AGENTS.md": "quince", "shared.txt": "old\n"})
        server = start_server(
            LOOMWEB_PUBLIC_URL="https://loom.example",
            LOOMWEB_PROJECT_ROOTS=str(roots),
            LOOMWEB_GIT_HOSTS=forge.host,
        )
        people = [server.add_user(name) for name in PASSWORDS]
        forge.give_token(people[0])
        project = people[0].api("POST", "/projects", url=url)["id"]
        people[0].api("PUT", f"/projects/{project}/members/second", role="member")
        people[0].decide(project)
        chats = {person.username: person.new_chat(project, checkout=True) for person in people}

        for name, chat in chats.items():
            use(chat, "write_file", path=f"{name}.txt", content=f"draft of {name}\n")
            use(chat, "edit_file", path="shared.txt", old_string="old", new_string=name)
        for chat in chats.values():
            assert "Committed 2 files" in text_of(chat.turn("/commit Mine"), "notice")
        assert "token" in text_of(chats["second"].turn("/push"), "notice")
        assert chats["second"].branch not in git(forge.bare(), "branch")
        forge.give_token(people[1])

        for name, chat in chats.items():
            assert "Pushed" in text_of(chat.turn("/push"), "notice")
            assert forge.seen[-1] == f"{name}:{PASSWORDS[name]}"
            log = git(forge.bare(), "log", "-1", "--format=%an", "--name-only", chat.branch)
            assert log.split() == [name, f"{name}.txt", "shared.txt"]

        for person, (name, chat) in zip(people, chats.items(), strict=True):
            places = f"{tmp_path} ~ /proc/*/environ /proc/*/cmdline"
            found = use(chat, "bash", command=f"grep -rsahoE 'draft of \\w+|\\w+e-token' {places}")
            assert set(found.splitlines()[1:]) == {f"draft of {name}"}
            person.api("DELETE", f"/chats/{chat.id}")

    audit = server.run("audit", "export", "--format", "jsonl").stdout
    assert audit.count("git.commit") == 2
    assert not any(token in audit + server.log.read_text() for token in PASSWORDS.values())


@pytest.mark.usefixtures("sandboxed")
def test_stop_ends_a_push_to_a_silent_host_and_one_that_waits_behind_it(
    start_server, use, tmp_path
):
    def audit():
        return server.run("audit", "export", "--format", "jsonl").stdout

    with GitHost(tmp_path / "forge", owner="samphire-token") as forge:
        url, server = forge.commit({"a.txt": "old\n"}), start_server()
        forge.give_token(server.owner)
        project = server.owner.api("POST", "/projects", url=url)["id"]
        first, second = chats = [server.owner.new_chat(project, checkout=True) for _ in range(2)]
        for chat in chats:
            use(chat, "write_file", path="b.txt", content="new\n")
            chat.turn("/commit Mine")
        forge.open.clear()
        forge.seen.clear()
        first.send("send", text="/push")
        wait_for(lambda: forge.seen)
        second.send("send", text="/push")
        wait_for(lambda: audit().count('"git.push"') == 2)

        for chat in second, first:
            chat.send("stop")
            frames = chat.read_to("turn_end")
            assert frames[-1]["reason"] == "stopped" and "was stopped" in text_of(frames, "notice")
        assert audit().count('"git.push.failed"') == 2
        forge.open.set()
        assert "Pushed" in text_of(first.turn("/push"), "notice")
