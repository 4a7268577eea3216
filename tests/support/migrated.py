"""A database that is migrated once and copied for each server, since migrating takes seconds."""

import atexit
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from tests.support import services

FILE = "loomweb.sqlite3"


@cache
def template(command, cluster):
    """A file, or with a PostgreSQL `cluster` the name of a database."""
    folder = Path(tempfile.mkdtemp(prefix="loomweb-migrated-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    url = cluster and services.new_database(cluster)
    environment = {"LOOM_HOME": str(folder), "LOOMWEB_DATABASE_URL": url}
    subprocess.run([*command, "migrate"], env=environment, check=True, capture_output=True)
    return url.rpartition("/")[2] or folder / "web" / FILE


def fill_if_new(command, data, url):
    if not url:
        if not (data / FILE).exists():
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copy(template(command, ""), data)
        return
    with psycopg.connect(url) as connection:
        if connection.execute("SELECT to_regclass('django_migrations')").fetchone()[0]:
            return
    address, _, name = url.rpartition("/")
    source = template(command, cluster := f"{address}/postgres")
    with psycopg.connect(cluster, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name}")
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {source}")
