"""Lets tests get past the audit's triggers, as only a database's owner can."""

from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.db.backends.base.operations import BaseDatabaseOperations

from loomweb.audit import triggers


@contextmanager
def without_triggers():
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("DROP FUNCTION audit_refuse CASCADE")
        else:
            for table in triggers.UNIQUE_COLUMNS:
                for action in ("update", "delete", "replace"):
                    cursor.execute(f"DROP TRIGGER {table}_no_{action}")
        yield
        triggers.install(connection)


@pytest.fixture(autouse=True, scope="session")
def flushable_audit():
    """Django empties every table after a transactional test."""
    flush = BaseDatabaseOperations.execute_sql_flush

    def flush_without_triggers(operations, statements):
        with without_triggers():
            flush(operations, statements)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", flush_without_triggers)
        yield
