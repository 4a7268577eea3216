import os
import subprocess
import threading
import time

import pytest
from websockets.exceptions import InvalidStatus

from tests.support import services
from tests.support.model_server import Reply, calling
from tests.support.server import Client, of_type, text_of, wait_for

pytestmark = pytest.mark.long

# Longer than a worker waits for a connection.
OUTAGE_SECONDS = int(os.environ.get("LOOMWEB_TEST_OUTAGE", 8))


class Cluster:
    def __init__(self, new_server, **environment):
        self.webs = [new_server(**environment), new_server()]
        self.webs[1].environment = self.webs[0].environment
        self.first = self.webs[0].start().owner
        self.second = Client(self.webs[1].start().url, "owner", self.first.token)
        self.workers = []

    def add_worker(self):
        web = self.webs[0]
        worker = subprocess.Popen(
            [*web.command, "worker"],
            env=web.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.workers.append(worker)
        assert "running" in worker.stdout.readline()
        return worker


@pytest.fixture
def own_postgresql(postgresql):
    with services.own_postgresql() as running:
        yield running


@pytest.fixture
def cluster(new_server, postgresql, redis, request):
    if "own_postgresql" in request.fixturenames:
        postgresql = request.getfixturevalue("own_postgresql").url
    running = Cluster(
        new_server,
        LOOMWEB_DATABASE_URL=services.new_database(postgresql),
        LOOMWEB_REDIS_URL=redis.url,
    )
    yield running
    running.second.hang_up()
    for worker in running.workers:
        was_running = worker.poll() is None
        worker.terminate()
        output = worker.communicate(timeout=30)[0]
        assert not was_running or worker.returncode == 0, output


def test_a_socket_on_one_node_watches_answers_and_stops_a_turn_sent_on_another(
    cluster, model, root
):
    cluster.add_worker()
    here = cluster.first.new_chat(cluster.first.register(root))
    model.script(
        calling("write_file", path="a", content=""),
        Reply("one two three four", pause=(pause := threading.Event())),
    )
    there = cluster.second.join(here.id)
    here.send("send", text="go")
    there.read_to("delta", answer="once")
    late = cluster.second.join(here.id, after=len(cluster.second.events(here.id)))
    assert late.read_to("delta")[-1]["text"].startswith("one") and (root / "a").exists()
    there.send("stop")
    assert there.read_to("turn_end")[-1]["reason"] == "stopped"
    pause.set()


def test_killing_a_web_process_and_a_worker_loses_nothing_and_runs_nothing_twice(
    cluster, model, root
):
    doomed_worker = cluster.add_worker()
    project = cluster.first.register(root)
    running, waiting = cluster.first.new_chat(project), cluster.first.new_chat(project)
    model.script(
        calling("bash", command="echo ran | tee -a count; sleep 60"),
        calling("bash", command="echo waited >>count"),
    )
    running.send("send", text="go")
    seen = [frame for frame in running.read_to("output_delta", answer="once") if "seq" in frame]
    waiting.send("send", text="go")
    request = waiting.read_to("permission_request")[-1]
    running.send("send", text="queued", key="k")
    running.read_to("accepted")
    cluster.add_worker()
    doomed_worker.kill()
    cluster.webs[0].kill()

    waiting = cluster.second.join(waiting.id, after=request["seq"])
    waiting.send("permission", call=request["call"], answer="once")
    running = cluster.second.join(running.id, after=seen[-1]["seq"])
    closed = running.read_to("turn_end")
    assert closed[-1]["reason"] == "interrupted" and "outcome unknown" in text_of(
        closed, "tool_result"
    )
    assert text_of(running.read_to("turn_end"), "user_message") == "queued"
    assert waiting.read_to("turn_end")[-1]["reason"] == "done"
    assert cluster.second.events(running.id)[: len(seen)] == seen
    assert (root / "count").read_text() == "ran\nwaited\n"
    cluster.webs[1].run("audit", "verify")


def test_clients_catch_up_from_the_log_when_redis_restarts(cluster, redis, model, root):
    cluster.add_worker()
    chat = cluster.first.new_chat(cluster.first.register(root))
    model.script(Reply("one two three four", pause=(pause := threading.Event())))
    chat.send("send", text="count")
    frames = chat.read_to("delta")
    redis.kill()
    pause.set()
    frames += chat.read_to("turn_end")
    assert "".join(frame["text"] for frame in of_type(frames, "delta")) == "one two three four"
    frames += chat.turn("while it is away")
    assert [frame for frame in frames if "seq" in frame] == cluster.first.events(chat.id)

    redis.start()
    model.fallback = Reply("word " * 20, interval=0.05)
    wait_for(lambda: len(of_type(chat.turn("live again?"), "delta")) > 3)


def test_every_process_outlives_an_outage_of_postgresql(
    cluster, own_postgresql, redis, model, root
):
    def probe(route):
        response = cluster.second.http.get(route)
        return response.status_code, response.text

    worker, owner = cluster.add_worker(), cluster.first
    project = owner.register(root)
    waiting, cut_off, slow = (owner.new_chat(project) for _ in range(3))
    model.script(
        calling("write_file", path="a", content=""),
        Reply("one two three", pause=(in_the_outage := threading.Event())),
        Reply("one two three", pause=(afterwards := threading.Event())),
    )
    waiting.send("send", text="go")
    request = waiting.read_to("permission_request")[-1]
    for chat in (cut_off, slow):
        chat.send("send", text="go")
        chat.read_to("delta")
    assert probe("/readyz") == (200, "ok\n")

    own_postgresql.stop()
    in_the_outage.set()
    assert probe("/readyz") == (503, "the database does not answer\n")
    assert probe("/healthz") == (200, "ok\n")
    with pytest.raises(InvalidStatus, match="503"):
        cluster.second.join(waiting.id)
    time.sleep(OUTAGE_SECONDS)
    own_postgresql.start()

    assert probe("/readyz") == (200, "ok\n")
    for _ in range(5):
        assert owner.new_chat(project).turn()[-1]["reason"] == "done"
    assert owner.join(cut_off.id).read_to("turn_end")[-1]["reason"] == "interrupted"
    afterwards.set()
    assert owner.join(slow.id).read_to("turn_end")[-1]["reason"] == "done"
    waiting = owner.join(waiting.id, after=request["seq"])
    waiting.send("permission", call=request["call"], answer="once")
    assert waiting.read_to("turn_end")[-1]["reason"] == "done" and (root / "a").exists()

    own_postgresql.stop()  # so briefly that the pools still hold their dead connections
    own_postgresql.start()
    assert owner.new_chat(project).turn()[-1]["reason"] == "done" and worker.poll() is None
    redis.kill()
    assert probe("/readyz") == (503, "Redis does not answer\n")


def test_a_job_is_read_and_stopped_from_any_process_and_ends_with_its_worker(cluster, use, root):
    def jobs():
        return cluster.second.api("GET", f"/chats/{chat.id}/jobs")

    holder = cluster.add_worker()
    chat = cluster.first.new_chat(cluster.first.register(root))
    for word in ("ash", "beech"):
        use(chat, "bash", command=f"echo {word}; sleep 600", background=True)
    wait_for(lambda: [job["output"] for job in jobs()] == ["ash\n", "beech\n"])
    cluster.second.api("POST", f"/chats/{chat.id}/jobs/1/stop")
    wait_for(lambda: [job["running"] for job in jobs()] == [False, True])
    cluster.add_worker()
    holder.kill()
    holder.wait()
    assert use(chat, "job_output", job=2) == "job 2 was ended: the server stopped\nbeech"
