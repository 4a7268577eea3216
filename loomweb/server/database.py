"""Runs database work for async code.

Channels' own wrapper puts every call on one thread and reconnects around each.
"""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from threading import Lock
from typing import ParamSpec, TypeVar

from django.db import Error, connection, transaction

P = ParamSpec("P")
T = TypeVar("T")

threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")
writing = Lock()


async def in_database(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    def run() -> T:
        try:
            return work(*args, **kwargs)
        except Error:
            connection.close()  # it may be broken; the next call makes a new one
            raise

    return await asyncio.get_running_loop().run_in_executor(threads, run)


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


def not_saved(error: Exception) -> str:
    reason = str(error).partition("\n")[0]
    return f"Loomweb could not save this ({reason}). Check the database and the free disk space."
