from typing import Any

import uvicorn
from django.core.management import CommandParser

from loomweb.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Serve Loomweb."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-browser", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        uvicorn.run("loomweb.asgi:application", port=options["port"], log_level="warning")
