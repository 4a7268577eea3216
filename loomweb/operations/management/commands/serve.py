import os
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandParser

from loomweb.accounts.actions import issue_link, owner
from loomweb.accounts.models import Link
from loomweb.base import addresses
from loomweb.base.errors import BadInput
from loomweb.base.paths import typed_path
from loomweb.chat import model_servers
from loomweb.operations import checks, serving
from loomweb.providers.catalog import split_name
from loomweb.sandbox import launching
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions.projects import register


class Command(LoomwebCommand):
    help = "Start the server, and print a one-time sign-in link for the admin `owner`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("directory", nargs="?", help="a project to register")
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=addresses.DEFAULT_PORT)
        parser.add_argument("--no-browser", action="store_true", help="do not open the link")

    def handle(self, *, directory: str | None, host: str, port: int, **options: Any) -> None:
        if settings.MODEL:
            split_name(settings.MODEL, model_servers.names())
        if settings.REDIS_URL and (error := checks.redis_error()):
            raise BadInput(error)
        listener = serving.listen(host, port)
        settings.ALLOWED_HOSTS.append(addresses.bracketed(host))
        address = (
            settings.PUBLIC_URL or f"http://{addresses.bracketed(host)}:{listener.getsockname()[1]}"
        )
        Path(settings.DATA, addresses.LAST_SERVED).write_text(address)

        user, lines, start = owner(), [f"Loomweb is at {address}"], ""
        if directory:
            assessment = register(user, str(typed_path(directory, base=Path.cwd())))
            lines.append(f"{assessment.project} offers {assessment.offer.summary}")
            start = f"?next={assessment.project.get_absolute_url()}"
        if error := launching.why_unavailable():
            print(
                f"warning: commands have no sandbox: {error}. `doctor` names the fix",
                file=sys.stderr,
            )
        link = ""
        if settings.TEAM_SERVER and admin_has_a_password():
            user.links.filter(purpose=Link.Purpose.SIGN_IN).delete()
        else:
            link = address + issue_link(user, Link.Purpose.SIGN_IN, actor=user.username) + start
            lines.append(f"Sign in as {user}; the link works once:\n\n  {link}\n")

        def announce() -> None:
            print("\n".join(lines), flush=True)
            if link and sys.stdout.isatty() and not (options["no_browser"] or settings.TEAM_SERVER):
                threading.Thread(target=open_in_a_window, args=[link], daemon=True).start()

        serving.serve(listener, announce)


def admin_has_a_password() -> bool:
    admins = User.objects.filter(is_superuser=True, is_active=True)
    return any(admin.has_usable_password() for admin in admins)


def open_in_a_window(link: str) -> None:
    # With no screen, a text browser would take over the terminal and spend the link.
    if sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        webbrowser.open(link)
