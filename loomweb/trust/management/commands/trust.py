from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from loomweb.accounts.actions import owner
from loomweb.base.paths import typed_path
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions.decisions import decide
from loomweb.trust.actions.projects import register
from loomweb.trust.models import Choice

EFFECTS = {
    Choice.ALWAYS: "approve exactly what it holds now",
    Choice.FOLLOW: "load whatever it holds, edits included",
    Choice.NEVER: "void its approvals, and stop asking",
    Choice.FORGET: "void its approvals, and ask again",
}


class Command(LoomwebCommand):
    help = "Register a directory and decide on it, as owner."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("directory")
        choices = parser.add_mutually_exclusive_group(required=True)
        for choice, effect in EFFECTS.items():
            choices.add_argument(
                f"--{choice}", dest="choice", action="store_const", const=choice, help=effect
            )
        parser.add_argument("--digest", help="refuse unless this is the digest that scan printed")
        parser.add_argument("--comment", default="")

    def handle(self, *, directory: str, choice: Choice, comment: str, **options: Any) -> None:
        user = owner()
        seen = register(user, str(typed_path(directory, base=Path.cwd())))
        digest = options["digest"] or seen.offer.digest
        assessment = decide(user, seen.project.pk, choice, digest=digest, comment=comment)
        project = assessment.project
        self.stdout.write(f"{project} offers {assessment.offer.summary}: {project.state}")
        if assessment.unmirrored:
            self.stderr.write(f"warning: {assessment.unmirrored}")
