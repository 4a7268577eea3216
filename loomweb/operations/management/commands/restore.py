from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.base.errors import Refusal
from loomweb.base.wording import counted
from loomweb.operations.backup import restore_backup
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Fill a new data folder, or a new PostgreSQL database, from a backup."
    migrates = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        verdict = restore_backup(file)
        if verdict.fault:
            raise Refusal(f"restored, but the audit chain is broken: {verdict.fault}")
        self.stdout.write(
            f"Restored. The audit chain is whole: {counted(verdict.records, 'record')}."
        )
