import csv
import io
import json

import pytest
from django.db import DatabaseError, connection, transaction

from loomweb.accounts.actions import add_user
from loomweb.audit.actions import record
from loomweb.audit.export import exported
from loomweb.audit.models import Record
from loomweb.audit.triggers import UNIQUE_COLUMNS
from loomweb.audit.verify import verify
from loomweb.audit.versions import keep
from loomweb.instructions.items import File, Notes
from tests.support.audit import without_triggers
from tests.support.files import lay_out

DIGEST = "a" * 64


@pytest.fixture
def chain(db):
    keep(Notes("AGENTS.md", DIGEST, (File("AGENTS.md", b"quince"),), "quince"))
    for number in range(3):
        record(
            "decision.always", actor="owner", project="/app", digests=[DIGEST], comment=str(number)
        )


def execute(statement):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


@pytest.mark.parametrize("table", UNIQUE_COLUMNS)
def test_the_database_refuses_to_change_or_delete_a_row(chain, table):
    column = UNIQUE_COLUMNS[table][-1]
    statements = [f"UPDATE {table} SET {column} = {column}", f"DELETE FROM {table}"]
    statements += [f"REPLACE INTO {table} SELECT * FROM {table}"] * (connection.vendor == "sqlite")
    for statement in statements:
        with pytest.raises(DatabaseError, match="append-only"):
            execute(statement)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE audit_record SET actor = 'other' WHERE id = 2", "record 2 was altered"),
        ("UPDATE audit_record SET details_json = '{}' WHERE id = 3", "record 3 was altered"),
        ("DELETE FROM audit_record WHERE id = 2", "record 2 is missing"),
        ("UPDATE audit_setmember SET digest = 'b'", "record 1 was altered"),
        ("UPDATE audit_version SET path = 'other'", "was altered"),
        ("DELETE FROM audit_version", "version 1 is missing"),
        ("UPDATE audit_content SET data = 'obey'", "was altered"),
        ("DELETE FROM audit_content", "is missing"),
    ],
)
def test_verify_names_what_was_tampered_with(chain, statement, fault):
    assert not verify().fault
    with without_triggers():
        execute(statement)
    assert fault in verify().fault


def test_a_cut_tail_shows_only_against_an_earlier_head(chain):
    head = verify().head
    with without_triggers():
        execute("DELETE FROM audit_record WHERE id = 3")
    assert not verify().fault and "cut off" in verify(head).fault
    record("turn", actor="owner")
    assert "not the one" in verify(head).fault


def test_an_earlier_head_still_holds_after_more_records(chain):
    head = verify().head
    record("turn", actor="owner")
    assert not verify(head).fault


def test_the_chain_does_not_verify_without_its_key(chain, settings, tmp_path):
    settings.DATA = lay_out(tmp_path, {"audit-key": "another"})
    assert "key that is not in the data folder" in verify().fault


def test_deleting_a_user_deletes_no_record(db):
    add_user("leaver", actor="owner").delete()
    assert Record.objects.get().details["user"] == "leaver"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@sum", "\t=1", "  =1", "\r=1", "＝1"])
def test_no_exported_cell_is_a_formula_and_jsonl_is_exact(db, text):
    record("turn", actor=text, project=text)
    [_, row] = csv.reader(io.StringIO("".join(exported(Record.objects.all(), "csv")), newline=""))
    assert row[3] == row[4] == f"'{text}"
    assert json.loads("".join(exported(Record.objects.all(), "jsonl")))["actor"] == text
