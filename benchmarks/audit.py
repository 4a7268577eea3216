"""The audit with 200,000 records, beside the same with 20,000."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from statistics import median

from benchmarks.rig import Figure, Rig, python, seconds_for
from tests.support.server import REPOSITORY, Server

# The peak of this process alone: `getrusage` would count that of the one which started it.
WITH_PEAK = (
    "import atexit, sys; from loomweb.cli import main; "
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr)); main()"
)


def fill_and_list(count: int) -> None:
    """In a process of its own, since it sets Django up on the server's database."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "loomweb.settings"
    import_module("django").setup()
    from django.db import connection, transaction
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from loomweb.accounts.actions import owner
    from loomweb.audit.actions import record

    with transaction.atomic():
        for n in range(count):
            digests = [f"{n % 500 + item:064x}" for item in range(5)]
            record(
                "turn", actor=f"user{n % 100}", project=f"/work/{n % 50}", digests=digests, chat=n
            )
    client = Client(headers={"Host": "localhost"})
    client.force_login(owner())
    seconds = median(seconds_for(lambda: client.get("/admin/audit/record/")) for _ in range(5))
    with CaptureQueriesContext(connection) as queries:
        assert client.get("/admin/audit/record/").status_code == 200
    print(json.dumps([len(queries), seconds * 1000]))


def peak_of(server: Server, *arguments: str) -> float:
    command = [sys.executable, "-c", WITH_PEAK, "audit", *arguments]
    done = subprocess.run(
        command,
        env=server.environment,
        cwd=REPOSITORY,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    return int(done.stderr.partition(b"VmHWM:")[2].split()[0]) / 1024


def measure(rig: Rig) -> Iterator[Figure]:
    server, rows = Server(rig.new_folder(), rig), []
    server.run("audit", "verify")
    for count in (20_000, 180_000):
        listed = subprocess.check_output(
            python("benchmarks.audit", str(count)), env=server.environment, cwd=REPOSITORY
        )
        rows.append(
            [
                *json.loads(listed),
                peak_of(server, "verify"),
                peak_of(server, "export", "--format", "csv"),
            ]
        )
    names = [
        ("the list page's queries", "", 1),
        ("the list page", "ms", None),
        ("verify, peak", "MiB", 1.1),
        ("export, peak", "MiB", 1.1),
    ]
    for (name, unit, most), few, many in zip(names, *rows, strict=True):
        yield Figure(f"200,000 audit records against 20,000: {name}", many, few, unit, most)


if __name__ == "__main__":
    fill_and_list(int(sys.argv[1]))
