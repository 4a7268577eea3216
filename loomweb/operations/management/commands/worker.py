import asyncio
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from loomweb.base.errors import BadInput
from loomweb.operations.checks import redis_error
from loomweb.operations.interpreter import tune_for_serving
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Run turns for the web processes of a cluster."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--concurrency", type=int, default=500, help="turns at once, waiting ones included"
        )

    def handle(self, *, concurrency: int, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise BadInput(
                "a worker needs LOOMWEB_DATABASE_URL and LOOMWEB_REDIS_URL; "
                "without them `loomweb serve` runs turns itself"
            )
        if concurrency < 1:
            raise BadInput(f"--concurrency is {concurrency}: give 1 or more")
        if error := redis_error():
            raise BadInput(error)
        cluster = import_module("loomweb.chat.turns.cluster")
        tune_for_serving()
        print("The worker is running.", flush=True)
        asyncio.run(cluster.work(concurrency))
