import json

import pytest

from tests.support.files import lay_out, skill_files
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of, wait_for


def test_notices_are_logged_on_the_first_turn_and_when_they_change(open_chat, root):
    chat = open_chat(skill_files("a"))
    assert text_of(chat.turn(), "notice") == "context: skills: 0 global, 1 repo"
    assert text_of(chat.turn(), "notice") == ""
    lay_out(root, skill_files("a", "changed"))
    assert text_of(chat.turn(), "notice").endswith(
        "1 skill in .loom/skills was not loaded: changed since approval"
    )


def test_a_followed_change_is_noticed(open_chat, root):
    chat = open_chat({"AGENTS.md": "quince"}, "follow")
    chat.turn()
    lay_out(root, {"AGENTS.md": "sloe"})
    assert "loaded unread" in text_of(chat.turn(), "notice")


def test_a_message_that_starts_with_a_path_is_no_command(open_chat, model):
    open_chat().turn("/etc/hosts looks wrong")
    assert model.latest.last == "/etc/hosts looks wrong"


def test_a_skill_that_is_off_or_for_the_model_does_not_load(server, open_chat, model):
    chat = open_chat(skill_files("off") | skill_files("quiet", user_invocable="false"))
    server.owner.api("PATCH", f"/chats/{chat.id}", switched_off=["off"])
    assert "switched off" in text_of(chat.turn("/skill:off"), "notice")
    assert "model alone" in text_of(chat.turn("/skill:quiet"), "notice")
    assert "/skill:" not in text_of(chat.turn("/help"), "notice") and model.requests == []


def test_a_skill_grants_and_runs_nothing_by_itself(open_chat, model, root):
    chat = open_chat(skill_files("a", "!`touch ran`", allowed_tools="Bash, bash"))
    model.script(calling("bash", command="touch ran"))
    assert (
        of_type(chat.turn("/skill:a", answer="deny"), "permission_request")
        and not (root / "ran").exists()
    )


def test_a_fork_has_the_history_and_not_the_chats_own_approval(server, open_chat, model):
    chat = open_chat(skill_files("tansy", "walnut"), decision=None)
    server.owner.decide(chat.project, "chat", chat=chat.id.upper())
    last = chat.turn("/skill:tansy samphire")[-1]["seq"]
    fork = of_type(chat.turn("/fork"), "notice")[0]["link"].removeprefix("/chats/")
    server.owner.join(fork, after=last).turn()
    assert "samphire" in model.latest.everything and "walnut" not in model.latest.everything


def test_a_fork_does_not_call_a_running_command_not_run(server, open_chat, model, root):
    chat = open_chat()

    def result_in_a_fork():
        fork = server.owner.api("POST", f"/chats/{chat.id}/fork", text="")
        return text_of(server.owner.events(fork["id"]), "tool_result")

    model.script(calling("bash", command="touch made; sleep 600"))
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    assert "not run" in result_in_a_fork()
    chat.send("permission", call=request["call"], answer="once")
    wait_for((root / "made").exists)
    said = result_in_a_fork()
    chat.send("stop")
    chat.read_to("turn_end")
    assert "outcome unknown" in said and "forked" in said


def test_a_fork_from_the_middle_of_a_turn_closes_its_calls(server, open_chat, model):
    chat = open_chat()
    model.script(calling("skill_list"))
    through = of_type(chat.turn(), "tool_call")[0]["seq"]
    fork = server.owner.join(
        server.owner.api("POST", f"/chats/{chat.id}/fork", through=through, text="instead")["id"]
    )
    fork.read_to("turn_end")
    fork.read_to("turn_end")
    assert [m["role"] for m in model.latest.body["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",  # some servers refuse a user's message straight after a result
        "user",
    ]


def test_chats_are_found_by_title_and_by_what_was_said(server, open_chat, model):
    first = open_chat()
    model.script(Reply('100% "Borage"'))
    first.turn("Plant  the\nbeds")
    server.owner.api("PATCH", f"/chats/{first.id}", title="Garden")
    for words, found in (
        ("garden", True),
        ('100% "borage', True),
        ("1_0%", False),
        ("garden partial", False),
    ):
        listed = server.owner.http.get("/api/chats", params={"search": words}).json()
        assert (first.id in [chat["id"] for chat in listed]) == found, words
    assert f"Garden  /chats/{first.id}" in text_of(open_chat().turn("/resume borage"), "notice")


def test_model_lists_changes_and_refuses(open_chat, model):
    chat = open_chat()
    assert "/model ollama:scripted:latest" in text_of(chat.turn("/model"), "notice")
    assert "is not a model" in text_of(chat.turn("/model gpt"), "notice")
    chat.turn("/model openai:scripted")
    chat.turn()
    assert model.latest.path == "/v1/chat/completions"


def test_with_no_model_named_a_running_ollama_is_used(start_server, model, root):
    server = start_server(LOOMWEB_MODEL="")
    chat = server.owner.new_chat(server.owner.register(root))
    chat.turn()
    assert model.latest.body["model"] == "scripted:latest"
    model.pages["/api/tags"] = {"models": []}
    assert "Open Models" in text_of(chat.turn(), "notice")


@pytest.mark.parametrize(
    ("path", "words"), [("absent", "does not exist"), ("HOME", "Loomweb's own data")]
)
def test_add_dir_says_why_it_refuses(server, open_chat, path, words):
    assert words in text_of(
        open_chat().turn(f"/add-dir {path.replace('HOME', str(server.home))}"), "notice"
    )


def test_the_jsonl_file_is_versioned_heals_and_can_be_opened_again(server, open_chat):
    chat = open_chat()
    chat.turn("one\u2028line")
    file = server.home / f"sessions/{chat.id}.jsonl"
    file.write_bytes(file.read_bytes()[:-5])
    for _ in range(2):
        chat.turn()
    header, *events = map(json.loads, file.read_text().splitlines())
    assert header["version"] == 1 and events == server.owner.events(chat.id)
    copy = server.run("importchat", file).stdout.strip().removeprefix("/chats/")
    assert server.owner.events(copy) == events
    file.write_text(file.read_text().replace('"seq": 3', '"seq" 3'))
    assert "line 4" in server.run("importchat", file, check=False).stderr


def test_the_markdown_export_keeps_tool_output_inside_its_fence(server, open_chat, model):
    chat = open_chat({"a": "```\n# not a heading"})
    model.script(calling("read_file", path="a"), Reply("**Done**"))
    chat.turn("Read <a>")
    text = server.owner.http.get(f"/api/chats/{chat.id}/export").text
    assert (
        text.startswith("# Read \\<a>")
        and "````\n```\n# not a heading\n````" in text
        and "**Done**" in text
    )


def test_each_turn_and_each_answer_is_audited_with_its_digests(server, open_chat, model):
    chat = open_chat({"AGENTS.md": "quince"})
    model.script(calling("bash", command="true"))
    chat.turn(answer="deny")
    records = map(json.loads, server.run("audit", "export").stdout.splitlines())
    turn, answer = (record for record in records if record["details"].get("chat") == chat.id)
    [item] = server.owner.api("GET", f"/projects/{chat.project}/review")["items"]
    assert (turn["kind"], turn["digests"]) == ("turn", [item["digest"]])
    assert (answer["actor"], answer["details"]["answer"], answer["details"]["command"]) == (
        "owner",
        "deny",
        "true",
    )


def test_titles_and_messages_are_found_in_any_case_of_any_script(server, open_chat):
    chat = open_chat()
    chat.turn("Привет, Straße")
    server.owner.api("PATCH", f"/chats/{chat.id}", title="Été (C++)")
    for words, found in (("éTÉ (c++)", True), ("пРИВЕТ straße", True), ("Ete", False)):
        listed = server.owner.http.get("/api/chats", params={"search": words}).json()
        assert (chat.id in [line["id"] for line in listed]) == found, words


def test_forks_are_numbered(server, open_chat):
    chat = open_chat()
    chat.turn("Prune the medlar")
    first = server.owner.api("POST", f"/chats/{chat.id}/fork", text="")
    later = [
        server.owner.api("POST", f"/chats/{id}/fork", text="") for id in (chat.id, first["id"])
    ]
    marks = [fork["title"].removeprefix("Prune the medlar ") for fork in (first, *later)]
    assert marks == ["(fork)", "(fork 2)", "(fork 3)"]


def test_help_keeps_its_descriptions_in_one_column(open_chat):
    text = text_of(open_chat(skill_files("a-skill-with-a-very-long-name")).turn("/help"), "notice")
    *commands, usage, description = text.splitlines()
    assert len({line.rindex("  ") for line in (*commands, description)}) == 1
    assert (usage, description.strip()) == ("/skill:a-skill-with-a-very-long-name", "A skill")


def test_a_read_only_chat_undoes_nothing(server, open_chat, model, root):
    chat = open_chat()
    model.script(calling("write_file", path="a", content=""))
    chat.turn(answer="once")
    server.owner.api("PATCH", f"/chats/{chat.id}", read_only=True)
    assert "read-only" in text_of(chat.turn("/undo"), "notice") and (root / "a").exists()


def test_a_removed_members_queued_commands_do_not_run(server, teammate, open_chat, model, root):
    project = open_chat().project
    membership = f"/projects/{project}/members/teammate"
    server.owner.api("PUT", membership, role="member")
    chat = teammate.new_chat(project)
    model.script(calling("write_file", path="a", content=""))
    chat.turn(answer="once")
    model.script(calling("write_file", path="b", content=""))
    chat.send("send", text="more")
    chat.read_to("permission_request")
    chat.send("send", text="/undo", key="undo")
    chat.read_to("accepted")
    server.owner.api("DELETE", membership)
    file = server.home / f"sessions/{chat.id}.jsonl"
    wait_for(lambda: file.read_text().count('"turn_end"') == 3)
    assert (root / "a").exists() and "no longer in this project" in file.read_text()


def test_a_removed_folder_is_out_of_reach_at_once(server, open_chat, model, tmp_path):
    chat, folder = open_chat(), lay_out(tmp_path / "other", {"a": "sorrel"})
    chat.turn(f"/add-dir {folder}")
    reading = calling("read_file", path=f"{folder}/a")
    model.script(reading, calling("write_file", path="b", content=""), reading)
    chat.send("send", text="go")
    *earlier, request = chat.read_to("permission_request")
    assert text_of(earlier, "tool_result") == "sorrel"
    assert (
        server.owner.api("PATCH", f"/chats/{chat.id}", remove_dir=str(folder))["added_dirs"] == []
    )
    chat.send("permission", call=request["call"], answer="deny")
    chat.read_to("turn_end")
    assert "outside the project" in model.latest.last
