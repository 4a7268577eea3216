"""A backup is a zip file that restores into SQLite or PostgreSQL alike.

It holds each table's rows as JSON lines, the migrations that shaped them, the secret keys and
the attachments.
"""

import base64
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor

from loomweb import __version__
from loomweb.audit.keys import FILE_NAME, current_key
from loomweb.base.errors import BadInput
from loomweb.chat.turns.attached import FOLDER as ATTACHMENTS
from loomweb.trust import lock_keys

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


def write_backup(target: Path) -> None:
    current_key()
    lock_keys.server_secret()
    loader = MigrationExecutor(connection).loader
    migrations = [key for key in loader.graph.leaf_nodes() if key[0] in APPS]
    with (
        tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder,
        tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft,
    ):
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as backup:
            about = {"format": FORMAT, "loomweb": __version__, "migrations": migrations}
            backup.writestr("backup.json", json.dumps(about, indent=2))
            keys = [settings.DATA / name for name in ("secret-key", lock_keys.SECRET_FILE)]
            for secret in [*keys, *settings.DATA.glob(f"{FILE_NAME}*")]:
                backup.write(secret, f"secrets/{secret.name}")
            with one_moment():
                for table in tables(loader.project_state().apps):
                    with backup.open(
                        f"tables/{table._meta.label_lower}.jsonl", "w", force_zip64=True
                    ) as file:
                        for row in rows_of(table):
                            file.write(json.dumps(row, default=plain).encode() + b"\n")
            write_attachments(backup)
        draft.flush()
        os.fsync(draft.fileno())
        target.touch(exist_ok=False)  # never replace a file that has appeared meanwhile
        os.replace(draft.name, target)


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


def restore_backup(source: Path) -> None:
    """Into an empty database, which is first given the shape that the rows were saved in."""
    try:
        with zipfile.ZipFile(source) as backup:
            if backup.testzip():
                raise zipfile.BadZipFile("a checksum is wrong")
            load(backup, json.loads(backup.read("backup.json")))
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise BadInput(f"{source} is not a whole Loomweb backup: {error}") from error


def load(backup: zipfile.ZipFile, about: dict[str, Any]) -> None:
    executor = MigrationExecutor(connection)
    migrations = [(app, name) for app, name in about["migrations"]]
    if about["format"] > FORMAT or any(key not in executor.loader.graph for key in migrations):
        raise BadInput("the backup needs a newer Loomweb, or LOOMWEB_OIDC_ISSUER set as it was")
    if connection.introspection.table_names():
        raise BadInput(
            "the database is in use: set LOOMWEB_DATA or LOOMWEB_DATABASE_URL to a new one"
        )
    restored = tables(executor.migrate(migrations).apps)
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
            file.touch(mode=0o600)
            file.write_bytes(content)
