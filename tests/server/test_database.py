import asyncio
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from django.contrib.auth.models import User

from loomweb.server.database import THREADS, in_database
from tests.support.server import PATIENCE


@pytest.mark.django_db
async def test_a_read_passes_slow_work_and_each_piece_of_work_runs_once():
    release, ran = threading.Event(), []

    def slow(number):
        release.wait()
        ran.append(number)
        return number

    held = [asyncio.create_task(in_database(slow, number)) for number in range(THREADS * 2)]
    withdrawn = asyncio.create_task(in_database(ran.append, -1))
    try:
        await asyncio.sleep(0)
        withdrawn.cancel()
        assert await asyncio.wait_for(in_database(User.objects.count), PATIENCE) == 0
    finally:
        release.set()
    assert await asyncio.gather(*held) == sorted(ran) == list(range(THREADS * 2))


def test_a_socket_opens_while_writers_wait_for_sqlite(start_server, root):
    server = start_server(LOOMWEB_DATABASE_URL="")
    project = server.owner.register(root)
    read, *writing = (server.owner.new_chat(project) for _ in range(THREADS * 2))
    read.turn()
    with closing(sqlite3.connect(server.data / "loomweb.sqlite3")) as database:
        database.execute("BEGIN IMMEDIATE")
        for chat in writing:
            chat.send("send", text="hello")
        assert server.owner.join(read.id).read_to("turn_end")[-1]["reason"] == "done"
    # Had the socket waited for a thread, a writer would have given up first.
    assert {chat.read_to("turn_end")[-1]["reason"] for chat in writing} == {"done"}


async def test_a_queue_that_waits_for_the_processor_gets_no_more_threads():
    def compute():
        until = time.thread_time() + 0.004
        while time.thread_time() < until:
            pass
        return threading.current_thread().name

    names = await asyncio.gather(*(in_database(compute) for _ in range(200)))
    assert len(set(names)) <= THREADS
