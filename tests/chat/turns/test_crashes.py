import os
import threading
import time

import psutil
import pytest

from tests.support.faults import survive_kills
from tests.support.files import lay_out
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of

KILLS = int(os.environ.get("LOOMWEB_TEST_KILLS", 5))


@pytest.fixture
def doomed(start_server, root):
    server = start_server()
    return server, server.owner.new_chat(server.owner.register(root))


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_turn_that_waits_for_permission_goes_on_after_a_restart(doomed, model, root, ending):
    server, chat = doomed
    model.script(
        Reply("", [("bash", {"command": f"echo {n} >>count"}) for n in (1, 2)]), Reply("both ran")
    )
    chat.send("send", text="go")
    request = chat.read_to("permission_request")[-1]
    chat.send("send", text="queued", key="k")
    chat.read_to("accepted")
    getattr(server, ending)()
    assert ending == "kill" or server.process.returncode == 0

    chat = server.start().owner.join(chat.id, after=request["seq"])
    chat.send("permission", call=request["call"], answer="once")
    assert text_of(chat.read_to("turn_end", answer="once"), "assistant_message") == "both ran"
    assert text_of(chat.read_to("turn_end"), "user_message") == "queued"
    assert (root / "count").read_text() == "1\n2\n"


def test_a_tool_that_was_running_has_an_unknown_outcome(doomed, model, root):
    server, chat = doomed
    model.script(
        Reply("", [("bash", {"command": "echo ran | tee -a count; sleep 30"}), ("skill_list", {})])
    )
    chat.send("send", text="go")
    chat.read_to("output_delta", answer="chat")
    server.kill()
    server.start().owner.join(chat.id).read_to("permission_request")
    chat = server.owner.join(
        chat.id, after=of_type(server.owner.events(chat.id), "permission_answer")[0]["seq"]
    )
    running, later = of_type(chat.read_to("turn_end"), "tool_result")
    assert "outcome unknown" in running["text"] and "not run" in later["text"]
    assert chat.turn()[-1]["reason"] == "done" and (root / "count").read_text() == "ran\n"


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_reply_in_progress_keeps_its_text(doomed, model, ending):
    server, chat = doomed
    model.script(Reply("one two three four", pause=(pause := threading.Event())))
    chat.send("send", text="count")
    chat.read_to("delta")
    time.sleep(3)  # the text is saved about once a second
    getattr(server, ending)()
    pause.set()
    frames = server.start().owner.join(chat.id).read_to("turn_end")
    assert (
        frames[-1]["reason"] == "interrupted" and text_of(frames, "assistant_message") == "one two "
    )
    assert "Traceback" not in server.log.read_text()


def test_a_second_process_on_the_same_data_leaves_a_living_turn_alone(doomed, new_server, model):
    server, chat = doomed
    model.script(Reply("one two", pause=(pause := threading.Event())))
    chat.send("send", text="count")
    chat.read_to("delta")
    second = new_server()
    second.environment = server.environment
    second.start()
    pause.set()
    assert chat.read_to("turn_end")[-1]["reason"] == "done"


def test_a_disk_that_takes_no_more_gives_a_clear_error_and_damages_nothing(
    start_server, model, root
):
    server = start_server(LOOMWEB_DATABASE_URL="")
    project = server.owner.register(lay_out(root, {"AGENTS.md": "quince"}))
    chat = server.owner.new_chat(project)
    digest = server.owner.api("GET", f"/projects/{project}/review")["digest"]
    model.script(Reply("one two", pause=(pause := threading.Event())), calling("skill_list"))
    chat.send("send", text="count")
    chat.read_to("delta")

    process = psutil.Process(server.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    pause.set()
    assert "free disk space" in chat.read_to("error")[-1]["text"]
    chat.send("send", text="lost?", key="k")
    assert chat.read_to("error")[-1]["key"] == "k"
    refused = server.owner.http.post(
        f"/api/projects/{project}/trust", json={"decision": "always", "digest": digest}
    )
    assert refused.status_code == 503 and "free disk space" in refused.text

    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert chat.read_to("turn_end")[-1]["reason"] == "interrupted"
    assert chat.turn()[-1]["reason"] == "done"
    assert server.owner.api("GET", f"/projects/{project}")["state"] == "undecided"
    server.run("doctor")


@pytest.mark.long
@pytest.mark.timeout(240 + 30 * KILLS)
def test_random_kills_lose_nothing_that_a_client_saw(new_server, model, tmp_path, sandboxed):
    counts = survive_kills(new_server(), model, tmp_path, KILLS, seed=7)
    print(counts)
    assert all(counts.values())
