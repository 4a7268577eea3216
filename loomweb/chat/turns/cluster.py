"""Many processes: Procrastinate hands turns to workers, and Redis carries the news."""

import asyncio
import signal
from contextlib import suppress
from uuid import UUID

import psycopg
from django.db import Error, transaction
from procrastinate import PsycopgConnector
from procrastinate.contrib.django import app
from procrastinate.contrib.django.utils import connector_params
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Status

from loomweb.chat.delivery.redis_link import linked
from loomweb.chat.turns.runner import runner, sweeping
from loomweb.chat.turns.states import unattended_chats
from loomweb.server.database import in_database

HEARTBEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 15
RETRY_SECONDS = 1


@app.task(name="drain_chat")
async def drain_chat(chat_id: str) -> None:
    """The turn outlives its job, which is given up whenever the database goes away."""
    await asyncio.shield(runner.start(UUID(chat_id)))


def hand_over(chat_id: UUID) -> None:
    """The job takes no Procrastinate lock: a job that waits for one also waits for a poll."""
    # If this fails, the message is in the chat's queue all the same, and a sweep finds it.
    with suppress(AlreadyEnqueued, ConnectorException, Error), transaction.atomic():
        drain_chat.configure(queueing_lock=str(chat_id)).defer(chat_id=str(chat_id))


async def sweep() -> None:
    with suppress(ConnectorException):
        for chat_id in await in_database(unattended_chats, runner.is_dead):
            with suppress(AlreadyEnqueued):
                await drain_chat.configure(queueing_lock=str(chat_id)).defer_async(
                    chat_id=str(chat_id)
                )
        jobs = app.job_manager
        for job in await jobs.get_stalled_jobs(seconds_since_heartbeat=DEAD_AFTER_SECONDS):
            await jobs.finish_job(job, Status.FAILED, delete_job=True)


async def take_jobs(concurrency: int, stop: asyncio.Event) -> None:
    """Procrastinate's worker ends when it loses the database, so another takes its place."""
    while not stop.is_set():
        with suppress(ConnectorException, psycopg.OperationalError):
            await app.run_worker_async(
                concurrency=concurrency,
                delete_jobs="always",
                install_signal_handlers=False,
                update_heartbeat_interval=HEARTBEAT_SECONDS,
                stalled_worker_timeout=DEAD_AFTER_SECONDS,
                shutdown_graceful_timeout=1,
            )
        await asyncio.sleep(RETRY_SECONDS)


async def work(concurrency: int) -> None:
    """Until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    connector = PsycopgConnector(
        kwargs=connector_params(), min_size=1, max_size=3, timeout=4, reconnect_timeout=3
    )
    with app.replace_connector(connector):
        async with app.open_async(), linked(hears_live_text=False), sweeping(sweep):
            worker = asyncio.create_task(take_jobs(concurrency, stop))
            worker.add_done_callback(lambda _: stop.set())
            await stop.wait()
            worker.cancel()
            await runner.close()
            with suppress(asyncio.CancelledError):
                await worker
