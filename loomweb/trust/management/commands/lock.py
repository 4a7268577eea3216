from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import CommandParser

from loomweb.accounts.actions import owner
from loomweb.base.errors import NotFound
from loomweb.base.paths import typed_path
from loomweb.instructions.hidden import made_visible
from loomweb.instructions.items import File
from loomweb.instructions.layouts import LOCK_FILE
from loomweb.instructions.lock.checking import paths_not_covered
from loomweb.instructions.lock.place import checked_place, write_lock
from loomweb.server.command import LoomwebCommand
from loomweb.trust.actions import locking
from loomweb.trust.lock_contents import left_out_of, missing_from_clones
from loomweb.trust.lock_keys import key_of
from loomweb.trust.models import Project
from loomweb.trust.places import server_folders


class Command(LoomwebCommand):
    help = f"Write {LOCK_FILE}: the signed list of what people approved in a project."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("directory")
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument(
            "--public-key", action="store_true", help="only print the key for scan --locked"
        )
        instead.add_argument(
            "--new-key", action="store_true", help="only replace the key, and print the new one"
        )

    def handle(self, *, directory: str, public_key: bool, new_key: bool, **options: Any) -> None:
        user, path = owner(), typed_path(directory, base=Path.cwd())
        if (found := Project.objects.filter(path=str(path)).first()) is None:
            raise NotFound(f"{path} is no project here: give a project's own directory, or add it")
        project = locking.lockable(user, found.pk)
        if public_key:
            self.stdout.write(key_of(project).public)
        elif new_key:
            self.stdout.write(locking.replace_key(user, project.pk))
            self.stderr.write("Now run `loomweb lock`, commit the file, and give CI this key.")
        else:
            self.lock(user, project)

    def lock(self, user: User, project: Project) -> None:
        place = checked_place(project.root, server_folders())
        content, assessment = locking.sign(user, project.pk)
        self.stdout.write(
            f"Wrote {place}." if write_lock(place, content) else f"{place} is up to date."
        )
        self.section(
            "Left out, so `scan --locked` fails for these:",
            [f"{path}: {reason}" for path, reason in left_out_of(assessment)],
        )
        self.section(
            "Not covered, so these pass unread, even when they are edited:",
            paths_not_covered(assessment.survey),
        )
        self.section(
            "Git ignores these, so a clone lacks them and fails:",
            list(
                missing_from_clones(assessment.offer, File(LOCK_FILE, content, origin=str(place)))
            ),
        )

    def section(self, heading: str, lines: list[str]) -> None:
        if lines:
            self.stdout.write("\n  ".join([f"\n{heading}", *map(made_visible, lines)]))
