"""Reading a server's audit, and getting past its triggers."""

import json
from contextlib import contextmanager

from django.db import connection, transaction

from loomweb.audit import triggers


def records_of(server):
    return map(json.loads, server.run("audit", "export", "--format", "jsonl").stdout.splitlines())


def latest_record(server, kind):
    return max(record["id"] for record in records_of(server) if record["kind"] == kind)


@contextmanager
def without_triggers():
    """As only a database's owner can. The test's rollback puts them back."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            cursor.execute("DROP FUNCTION audit_refuse CASCADE")
        else:
            for table in triggers.UNIQUE_COLUMNS:
                for action in ("update", "delete", "replace"):
                    cursor.execute(f"DROP TRIGGER {table}_no_{action}")
        yield
