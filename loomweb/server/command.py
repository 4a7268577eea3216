"""The base of Loomweb's commands: each works on a new data folder, and beside a running server."""

from typing import Any, NoReturn

from django.conf import settings
from django.core.management import BaseCommand, CommandParser, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from loomweb.base.errors import BadInput, Refusal

DJANGO_OPTIONS = {
    "--version",
    "--verbosity",
    "--settings",
    "--pythonpath",
    "--traceback",
    "--no-color",
    "--force-color",
}
# A restore makes this table first and drops it last.
UNFINISHED_RESTORE = "unfinished_restore"


def migration_lock() -> FileLock:
    return FileLock(settings.DATA / "migrate.lock")


def migrate() -> None:
    with migration_lock():
        if UNFINISHED_RESTORE in connection.introspection.table_names():
            raise Refusal("a restore into this database did not finish: run it again")
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False)


class LoomwebCommand(BaseCommand):
    requires_system_checks = []
    suppressed_base_arguments = DJANGO_OPTIONS
    migrates = True

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        def refuse(message: str) -> NoReturn:
            raise BadInput(f"{message} (see `loomweb {subcommand} --help`)")

        parser = super().create_parser("loomweb", subcommand, **kwargs)
        parser.error = refuse  # type: ignore[method-assign]
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.migrates:
                migrate()
            return super().execute(*args, **options)
        except DatabaseError as error:
            raise Refusal(f"the database failed: {' '.join(str(error).split())}") from error
