"""Lets tests get past the audit's triggers, as only a database's owner can.

The test's own transaction is rolled back, which puts them back.
"""

from contextlib import contextmanager

from django.db import connection, transaction

from loomweb.audit import triggers


@contextmanager
def without_triggers():
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
            cursor.execute("DROP FUNCTION audit_refuse CASCADE")
        else:
            for table in triggers.UNIQUE_COLUMNS:
                for action in ("update", "delete", "replace"):
                    cursor.execute(f"DROP TRIGGER {table}_no_{action}")
        yield
