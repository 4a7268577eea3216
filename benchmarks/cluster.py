"""What PostgreSQL, Redis and a worker add to the cost of streaming."""

import asyncio
from collections.abc import Iterator
from statistics import median
from subprocess import PIPE

import psutil
import psycopg

from benchmarks.rig import Figure, Rig, cpu_of, page_address
from benchmarks.streaming import ROUNDS, TOKENS, converse
from tests.support import services
from tests.support.server import Server

CHATS = 50


def microseconds_a_token(rig: Rig, server: Server, pids: list[int]) -> float:
    owner = server.owner
    project, rounds = owner.register(rig.new_folder()), []
    for _ in range(ROUNDS):
        chats = [owner.api("POST", "/chats", project=project)["id"] for _ in range(CHATS)]
        addresses = [page_address(server, chat) for chat in chats]
        before = sum(map(cpu_of, pids))
        asyncio.run(converse(addresses, owner.headers, server.process.pid, "prose"))
        rounds.append(sum(map(cpu_of, pids)) - before)
    return median(rounds) / (CHATS * TOKENS) * 1e6


def postmaster_of(url: str) -> int:
    with psycopg.connect(url) as connection:
        return int(psutil.Process(connection.info.backend_pid).ppid())


def measure(rig: Rig) -> Iterator[Figure]:
    with rig.loomweb() as server:
        alone = microseconds_a_token(rig, server, [server.process.pid])
    redis = services.Redis().start()
    try:
        with services.postgresql() as url:
            places = {
                "LOOMWEB_DATABASE_URL": services.new_database(url),
                "LOOMWEB_REDIS_URL": redis.url,
            }
            with rig.loomweb(**places) as web:
                worker = psutil.Popen([*web.command, "worker"], env=web.environment, stdout=PIPE)
                try:
                    worker.stdout.readline()
                    pids = [web.process.pid, worker.pid, redis.process.pid, postmaster_of(url)]
                    together = microseconds_a_token(rig, web, pids)
                finally:
                    worker.kill()
    finally:
        redis.kill()
    name = f"CPU per token, {CHATS} chats: PostgreSQL, Redis and a worker against one process"
    yield Figure(name, together, alone, "µs", 2)
