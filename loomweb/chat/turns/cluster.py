"""Many processes: Procrastinate hands turns to workers, and Redis carries the news."""

import asyncio
import signal
from contextlib import suppress
from uuid import UUID

from django.db import transaction
from procrastinate import JobContext
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Status

from loomweb.chat.delivery.redis_link import linked
from loomweb.chat.turns.runner import runner, sweeping
from loomweb.chat.turns.states import unattended_chats
from loomweb.server.database import in_database

HEARTBEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 15
JOB = "job:"


@app.task(name="drain_chat", pass_context=True)
async def drain_chat(context: JobContext, chat_id: str) -> None:
    await asyncio.shield(runner.start(UUID(chat_id), f"{JOB}{context.job.id}"))


def hand_over(chat_id: UUID) -> None:
    """The job takes no Procrastinate lock: a job that waits for one also waits for a poll."""
    # If this fails, the message is in the chat's queue all the same, and a sweep finds it.
    with suppress(AlreadyEnqueued, ConnectorException), transaction.atomic():
        drain_chat.configure(queueing_lock=str(chat_id)).defer(chat_id=str(chat_id))


def is_dead(token: str) -> bool:
    if not token.startswith(JOB):
        return runner.is_dead(token)
    return not ProcrastinateJob.objects.filter(id=token.removeprefix(JOB), status="doing").exists()


async def sweep() -> None:
    with suppress(ConnectorException):
        jobs = app.job_manager
        for job in await jobs.get_stalled_jobs(seconds_since_heartbeat=DEAD_AFTER_SECONDS):
            await jobs.finish_job(job, Status.FAILED, delete_job=True)
        for chat_id in await in_database(unattended_chats, is_dead):
            with suppress(AlreadyEnqueued):
                await drain_chat.configure(queueing_lock=str(chat_id)).defer_async(
                    chat_id=str(chat_id)
                )


async def work(concurrency: int) -> None:
    """Until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    with app.replace_connector(app.connector.get_worker_connector()):  # type: ignore[attr-defined]
        async with app.open_async(), linked(), sweeping(sweep):
            worker = asyncio.create_task(
                app.run_worker_async(
                    concurrency=concurrency,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    stalled_worker_timeout=DEAD_AFTER_SECONDS,
                    shutdown_graceful_timeout=1,
                )
            )
            worker.add_done_callback(lambda _: stop.set())
            await stop.wait()
            worker.cancel()
            await runner.close()
            with suppress(asyncio.CancelledError):
                await worker
