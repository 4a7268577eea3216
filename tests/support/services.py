"""Private PostgreSQL and Redis servers on loopback.

`python -m tests.support.services ARGUMENTS` runs pytest with every database in such a PostgreSQL.
"""

import glob
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

import psycopg


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=None)


class PostgreSQL:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"postgresql://loom@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--auth=trust", "--username=loom", "--encoding=UTF8", "--no-sync")

    def run(self, name, *arguments, check=True):
        command = [program(name), "-D", f"{self.folder}/data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=check, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = (
            f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c max_connections=300"
        )
        self.run("pg_ctl", "start", "--wait", "-l", f"{self.folder}/log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--mode=fast")


@contextmanager
def own_postgresql():
    """One that a test may stop and start."""
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(folder)
        server.start()
        try:
            yield server
        finally:
            server.run("pg_ctl", "stop", "--mode=immediate", check=False)


@contextmanager
def postgresql():
    """Gives its URL."""
    with own_postgresql() as server:
        yield server.url


def new_database(url):
    name = f"loom_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url.rpartition('/')[0]}/{name}"


def wait_for_port(port):
    for _ in range(1200):
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(
            [program("redis-server"), *options], stdout=subprocess.DEVNULL
        )
        wait_for_port(self.port)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


if __name__ == "__main__":
    with postgresql() as url:
        environment = os.environ | {"LOOMWEB_TEST_DATABASE_URL": url}
        sys.exit(
            subprocess.run(
                [sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment
            ).returncode
        )
