"""A backup is a zip file that restores into SQLite or PostgreSQL alike.

It holds each table's rows as JSON lines, the migrations that shaped them, the secret keys and
the attachments.
"""

import base64
import errno
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from loomweb import __version__
from loomweb.audit.keys import FILE_NAME, current_key
from loomweb.audit.verify import ChainReport, verify
from loomweb.base.errors import BadInput
from loomweb.chat.turns.attached import FOLDER as ATTACHMENTS
from loomweb.server.command import UNFINISHED_RESTORE, migration_lock
from loomweb.trust import lock_keys
from loomweb.trust.mirror import adopt_store

FORMAT = 1
BATCH = 200
# The rest is made again by migrations, or is short-lived.
APPS = {"auth", "accounts", "audit", "trust", "chat", "account", "socialaccount"}
UNUSED = {"auth.permission", "auth.group_permissions", "auth.user_user_permissions"}

Table = type[models.Model]


def tables(apps: Apps) -> list[Table]:
    every = apps.get_models(include_auto_created=True)
    return [t for t in every if t._meta.app_label in APPS and t._meta.label_lower not in UNUSED]


def columns(table: Table) -> list[str]:
    return [field.attname for field in table._meta.concrete_fields]


@contextmanager
def one_moment() -> Iterator[None]:
    """A read that sees no later commit, and keeps no writer waiting."""
    with connection.cursor() as cursor:
        is_postgresql = connection.vendor == "postgresql"
        cursor.execute(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if is_postgresql else "BEGIN DEFERRED"
        )
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def plain(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@contextmanager
def drafting(target: Path, draft: Path) -> Iterator[IO[bytes]]:
    """A private file that appears whole or not at all. It clears the draft of a killed run."""
    draft.unlink(missing_ok=True)
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def latest_migrations(executor: MigrationExecutor) -> list[tuple[str, str]]:
    return [key for key in executor.loader.graph.leaf_nodes() if key[0] in APPS]


def write_backup(target: Path) -> None:
    lock_keys.server_secret()
    # The same name for each of this server's backups, and another for any other server's.
    draft = target.with_name(f".backup-{current_key().seal(settings.DATA)[:12]}")
    with FileLock(settings.DATA / "backup.lock"), drafting(target, draft) as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as backup:
            fill(backup)
        if os.path.lexists(target):  # it has appeared meanwhile
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))


def fill(backup: zipfile.ZipFile) -> None:
    executor = MigrationExecutor(connection)
    about = {"format": FORMAT, "loomweb": __version__, "migrations": latest_migrations(executor)}
    backup.writestr("backup.json", json.dumps(about, indent=2))
    keys = [settings.DATA / name for name in ("secret-key", lock_keys.SECRET_FILE)]
    for secret in [*keys, *settings.DATA.glob(f"{FILE_NAME}*")]:
        backup.write(secret, f"secrets/{secret.name}")
    with one_moment():
        for table in tables(executor.loader.project_state().apps):
            name = f"tables/{table._meta.label_lower}.jsonl"
            with backup.open(name, "w", force_zip64=True) as file:
                for row in rows_of(table):
                    file.write(json.dumps(row, default=plain).encode() + b"\n")
    write_attachments(backup)


def write_attachments(backup: zipfile.ZipFile) -> None:
    """After the tables, so that it holds each file that an event in them refers to."""
    for folder, _, names in os.walk(settings.DATA / ATTACHMENTS):
        for path in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):  # its chat was deleted meanwhile
                backup.write(path, path.relative_to(settings.DATA), compresslevel=1)


def rows_of(table: Table) -> Iterator[dict[str, Any]]:
    page = rows = table._base_manager.order_by("pk").values(*columns(table))
    while batch := list(page[: batch_size(table)]):
        yield from batch
        page = rows.filter(pk__gt=batch[-1][table._meta.pk.attname])


def batch_size(table: Table) -> int:
    return 4 if table._meta.label_lower == "audit.content" else BATCH  # a file may hold 64 MiB


def restore_backup(source: Path) -> ChainReport:
    """Into an empty database, which is first given the shape that the rows were saved in."""
    with migration_lock():
        try:
            with zipfile.ZipFile(source) as backup:
                if backup.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
                load(backup, json.loads(backup.read("backup.json")))
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise BadInput(f"{source} is not a whole Loomweb backup: {error}") from error
        # The next command makes the other apps' tables: `begin_restore` could not drop their types.
        executor = MigrationExecutor(connection)
        executor.migrate(latest_migrations(executor))
        adopt_store()
        verdict = verify()
        with connection.cursor() as cursor:
            cursor.execute(f"DROP TABLE {UNFINISHED_RESTORE}")
    return verdict


def begin_restore() -> None:
    """Marks the database, so that no other command uses it, and drops what a killed run left."""
    names = connection.introspection.table_names()
    if names and UNFINISHED_RESTORE not in names:
        raise BadInput(
            "the database is in use: set LOOMWEB_DATA or LOOMWEB_DATABASE_URL to a new one"
        )
    cascade = "CASCADE" if connection.vendor == "postgresql" else ""
    with connection.schema_editor() as editor:
        for name in names:
            editor.execute(f"DROP TABLE IF EXISTS {editor.quote_name(name)} {cascade}")
        editor.execute(f"CREATE TABLE {UNFINISHED_RESTORE} (id integer)")


def load(backup: zipfile.ZipFile, about: dict[str, Any]) -> None:
    known = MigrationLoader(None).graph
    migrations = [(app, name) for app, name in about["migrations"]]
    if about["format"] > FORMAT or any(key not in known for key in migrations):
        raise BadInput("the backup needs a newer Loomweb, or LOOMWEB_OIDC_ISSUER set as it was")
    begin_restore()
    restored = tables(MigrationExecutor(connection).migrate(migrations).apps)
    restore_secrets(backup)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("DELETE FROM auth_group")  # the backup has the one that a migration made
        for table in restored:
            with backup.open(f"tables/{table._meta.label_lower}.jsonl") as file:
                rows = (row_from(json.loads(line), table) for line in file)
                while batch := list(islice(rows, batch_size(table))):
                    table._base_manager.bulk_create(batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), restored):
            cursor.execute(statement)
        attached = [name for name in backup.namelist() if name.startswith(f"{ATTACHMENTS}/")]
        backup.extractall(settings.DATA, attached)


def row_from(values: dict[str, Any], table: Table) -> models.Model:
    fields = table._meta.concrete_fields
    for field in fields:
        if isinstance(field, models.DateField):  # this copy of the model is the restore's own
            field.auto_now = field.auto_now_add = False
    return table(**{field.attname: field.to_python(values[field.attname]) for field in fields})


def restore_secrets(backup: zipfile.ZipFile) -> None:
    for name in backup.namelist():
        if name.startswith("secrets/"):
            file, content = settings.DATA / Path(name).name, backup.read(name)
            if file.name == FILE_NAME and file.exists() and file.read_bytes() != content:
                file.rename(file.with_name(f"{FILE_NAME}.{current_key().id}"))
            with drafting(file, settings.DATA / ".restored-key") as draft:
                draft.write(content)
