"""Runs database work for async code.

Channels' own wrapper puts every call on one thread and reconnects around each.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import Error, connection

P = ParamSpec("P")
T = TypeVar("T")

threads = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")


async def in_database(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    def run() -> T:
        try:
            return work(*args, **kwargs)
        except Error:
            connection.close()  # it may be broken; the next call makes a new one
            raise

    return await asyncio.get_running_loop().run_in_executor(threads, run)


def not_saved(error: Exception) -> str:
    cause = str(error).partition("\n")[0]
    return f"Loomweb could not save this ({cause}). Check the database and the free disk space."
