from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.accounts.actions import owner
from loomweb.base.paths import typed_path
from loomweb.chat.actions import import_chat
from loomweb.chat.eventlog import archive
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions.projects import register


class Command(LoomwebCommand):
    help = "Open a chat's JSONL file as a new chat of owner's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--project", metavar="DIR", help="if its directory has moved")

    def handle(self, *, file: Path, project: str | None, **options: Any) -> None:
        header, events = archive.read(file.read_bytes())
        user = owner()
        assessment = register(user, str(typed_path(project or header["project"], base=Path.cwd())))
        self.stdout.write(
            import_chat(user, assessment.project.pk, header["title"], events).get_absolute_url()
        )
