from typing import Any

from django.core.management import CommandParser

from loomweb.accounts import actions
from loomweb.accounts.credentials import user_named
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--label", default="command line", help="shown on the account page")

    def handle(self, *, name: str, label: str, **options: Any) -> None:
        actor = actions.owner().username
        user = user_named(name)
        actions.require_enabled(user)
        self.stdout.write(actions.create_token(user, label, actor=actor))
