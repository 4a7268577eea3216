"""Runs database work for async code.

Channels' own wrapper puts every call on one thread and reconnects around each.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from threading import Lock
from typing import Any, ParamSpec, TypeVar

from django.conf import settings
from django.db import Error, connection, transaction

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 8
# Each may hold a connection, and PostgreSQL allows 100 unless it is told otherwise.
SPARE_THREADS = 24 if settings.DATABASE_URL else 200
PATIENCE_SECONDS, MOST_PATIENCE_SECONDS = 0.03, 0.24
BATCH_ROWS, BATCH_LENGTH = 1000, 1_000_000  # the length is in characters or bytes

writing = Lock()


class Threads:
    """A few threads do the work. While they are held up, what waits for them goes to spare ones."""

    def __init__(self) -> None:
        self.usual = ThreadPoolExecutor(THREADS, thread_name_prefix="database")
        self.spare = ThreadPoolExecutor(SPARE_THREADS, thread_name_prefix="spare-database")
        self.unfinished: set[Future[Any]] = set()
        self.finished = 0

    async def run(self, work: Callable[[], T]) -> T:
        job = self.usual.submit(then_let_go, work, keep=not settings.DATABASE_URL)
        self.unfinished.add(job)
        job.add_done_callback(self.note_end)
        outcome = asyncio.wrap_future(job)
        try:
            patience = PATIENCE_SECONDS
            while len(self.unfinished) > THREADS and not (job.running() or job.done()):
                if await self.is_held_up(outcome, patience) and job.cancel():
                    outcome = asyncio.wrap_future(self.spare.submit(then_let_go, work, keep=False))
                patience = min(patience * 2, MOST_PATIENCE_SECONDS)
            return await outcome
        finally:
            outcome.cancel()

    async def is_held_up(self, outcome: asyncio.Future[Any], seconds: float) -> bool:
        """A queue that waits for the processor is left alone: more threads would only slow it."""
        finished, cpu = self.finished, time.process_time()
        await asyncio.wait([outcome], timeout=seconds)
        if time.process_time() - cpu < seconds / 2:
            return self.finished - finished < THREADS
        return self.finished == finished and seconds == MOST_PATIENCE_SECONDS

    def note_end(self, job: Future[Any]) -> None:
        self.unfinished.discard(job)
        self.finished += not job.cancelled()


threads = Threads()


def then_let_go(work: Callable[[], T], keep: bool) -> T:
    """Closing a connection gives it back to PostgreSQL's pool, which checks it for its next use."""
    try:
        return work()
    except Error:
        keep = False  # it may be broken
        raise
    finally:
        if not keep:
            connection.close()


async def in_database(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await threads.run(lambda: work(*args, **kwargs))


def one_writer() -> AbstractContextManager[object]:
    """SQLite makes a second writer sleep and try again. Waiting here wakes it at once."""
    # Inside a transaction the database's own lock is held, and must not wait for this one.
    return (
        writing
        if connection.vendor == "sqlite" and not connection.in_atomic_block
        else nullcontext()
    )


@contextmanager
def writing_transaction() -> Iterator[None]:
    """The next writer may begin at its commit, before slow work that waits for that commit."""
    with ExitStack() as turn:
        turn.enter_context(one_writer())
        with transaction.atomic():
            transaction.on_commit(turn.close)
            yield


def batches(lengths: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """From each row's number and length: the number before each batch, and its last."""
    after = last = count = total = 0
    for number, length in lengths:
        if count == BATCH_ROWS or (count and total + length > BATCH_LENGTH):
            yield after, last
            after, count, total = last, 0, 0
        last, count, total = number, count + 1, total + length
    if count:
        yield after, last


@contextmanager
def giving_way() -> Iterator[None]:
    """One of many transactions in a row. On SQLite a pause as long follows, for other writers."""
    with writing_transaction():
        began = time.monotonic()
        yield
    if connection.vendor == "sqlite":
        time.sleep(time.monotonic() - began)


def not_saved(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    return f"Loomweb could not save this ({reason}). Check the database and the free disk space."
