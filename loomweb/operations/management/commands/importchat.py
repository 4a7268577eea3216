from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.accounts.actions import owner
from loomweb.base.paths import typed_path
from loomweb.chat import bundles
from loomweb.chat.actions import import_chat
from loomweb.chat.eventlog import archive
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions.projects import register


class Command(LoomwebCommand):
    help = "Open a chat's JSONL or zip file as a new chat of owner's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--project", metavar="DIR", help="if its directory has moved")

    def handle(self, *, file: Path, project: str | None, **options: Any) -> None:
        header, events = archive.read(bundles.log_in(file))
        user = owner()
        assessment = register(user, str(typed_path(project or header["project"], base=Path.cwd())))
        chat = import_chat(user, assessment.project.pk, header["title"], events)
        bundles.unpack(file, events, chat.id)
        self.stdout.write(chat.get_absolute_url())
