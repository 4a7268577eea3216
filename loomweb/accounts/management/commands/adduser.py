from typing import Any

from django.conf import settings
from django.core.management import CommandParser
from django.db import transaction

from loomweb.accounts import actions
from loomweb.accounts.credentials import user_named
from loomweb.accounts.models import Link
from loomweb.base import addresses
from loomweb.server.command import LoomwebCommand


class Command(LoomwebCommand):
    help = "Add a user, and print a link with which they set a password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--email", default="", help="their address at the sign-on provider")
        kind = parser.add_mutually_exclusive_group()
        for role, text in (("admin", "they manage everything"), ("auditor", "they read the audit")):
            kind.add_argument(f"--{role}", dest="role", action="store_const", const=role, help=text)
        kind.add_argument("--reset", action="store_true", help="a new link for an existing user")

    def handle(self, *, name: str, email: str, reset: bool, **options: Any) -> None:
        actor = actions.owner().username
        with transaction.atomic():
            if reset:
                user = user_named(name)
                if email:
                    actions.set_email(user, email, actor=actor)
            else:
                user = actions.add_user(name, options["role"] or "user", email, actor=actor)
            link = actions.issue_link(user, Link.Purpose.PASSWORD, actor=actor)
        address = settings.PUBLIC_URL or addresses.last_served(settings.DATA)
        self.stdout.write(f"{user} can set a password, once and within 7 days, at\n{address}{link}")
