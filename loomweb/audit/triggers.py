"""Database triggers that refuse to change or remove any row of the audit."""

from django.db.backends.base.base import BaseDatabaseWrapper

REFUSAL = "the audit is append-only"

UNIQUE_COLUMNS = {
    "audit_record": ["id"],
    "audit_digestset": ["id", "fingerprint"],
    "audit_setmember": ["id"],
    "audit_version": ["id", "digest"],
    "audit_content": ["rowid", "sha256"],
}


def install(connection: BaseDatabaseWrapper) -> None:
    statements = _for_postgresql() if connection.vendor == "postgresql" else _for_sqlite()
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _for_postgresql() -> list[str]:
    function = (
        "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$"
    )
    return [function] + [
        f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()"
        for table in UNIQUE_COLUMNS
    ]


def _for_sqlite() -> list[str]:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
    statements = []
    for table, columns in UNIQUE_COLUMNS.items():
        clash = " OR ".join(f"{column} = NEW.{column}" for column in columns)
        statements += [
            f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}",
            f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {refuse}",
            # INSERT OR REPLACE removes the row in its way without firing the delete trigger.
            f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} "
            f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {clash}) {refuse}",
        ]
    return statements
