from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.base.errors import BadInput
from loomweb.operations.backup import write_backup
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Save the database and its secret keys to one file. The server may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        if file.exists():
            raise BadInput(f"{file} exists: give a new name")
        try:
            write_backup(file)
        except OSError as error:
            raise BadInput(f"cannot write {file}: {error.strerror}") from error
        self.stdout.write(f"Saved {file}. It holds the secret keys, so keep it private.")
