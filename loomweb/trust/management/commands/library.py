from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.accounts.actions import owner
from loomweb.base.errors import BadInput, NotFound, Refusal
from loomweb.base.paths import typed_path
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions import library_sources
from loomweb.trust.models import Library


class Command(LoomwebCommand):
    help = "Add, update or list libraries of skills, as owner. It approves nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "update", "list"])
        parser.add_argument(
            "which", nargs="?", default="", help="a URL or folder to add, or else a library's name"
        )
        parser.add_argument("--ref", default="", help="the branch, tag or commit to add")

    def handle(self, *, action: str, which: str, ref: str, **options: Any) -> None:
        if action == "add":
            self.add(which, ref)
            return
        if ref:
            raise BadInput("--ref goes with `add`: change a library's ref on its page")
        libraries = Library.objects.filter(project__removed=False).order_by("project__name")
        if which and not (libraries := libraries.filter(project__name=which)):
            raise NotFound(f"there is no library {which}: see `loomweb library list`")
        if action == "update":
            self.update(list(libraries))
        else:
            for library in libraries:
                self.describe(library)

    def add(self, typed: str, ref: str) -> None:
        if typed and ":" not in typed:
            typed = str(typed_path(typed, base=Path.cwd()))
        self.describe(library_sources.library_of(library_sources.add(owner(), typed, ref).pk))

    def update(self, libraries: list[Library]) -> None:
        failures = []
        for library in libraries:
            try:
                self.stdout.write(library_sources.fetch(library.pk, owner()))
            except Refusal as refusal:
                failures.append(f"{library.project.name} was not updated: {refusal}")
        if failures:
            raise Refusal("; ".join(failures))

    def describe(self, library: Library) -> None:
        project = library.project
        facts = project.name, project.state, library.source, library.ref, library.commit[:8]
        self.stdout.write("\t".join([*facts, library.error]).rstrip())
