import re
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import get_type_hints
from uuid import UUID, uuid4

import pytest
from django.db import models, transaction

import loomweb
from loomweb.accounts.actions import add_user
from loomweb.accounts.models import CommitIdentity, Token
from loomweb.audit.models import Content, DigestSet
from loomweb.chat import actions, queries
from loomweb.chat.models import (
    Budget,
    Chat,
    Checkout,
    Entry,
    NamedServer,
    Preference,
    QueuedMessage,
)
from loomweb.trust.actions import libraries, projects
from loomweb.trust.models import GlobalFolder, PathRule, Project, Recall, RunningCommand
from tests.support.cast import Cast
from tests.support.files import lay_out

PACKAGE = Path(loomweb.__file__).parent


def prepared_queries():
    """Every one in the source, so that a new one is tested without being listed."""
    found = {}
    for file in sorted(PACKAGE.rglob("*.py")):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        for name in re.findall(r"^@prepared\ndef (\w+)", file.read_text(), re.M):
            found[f"{module}.{name}"] = getattr(import_module(module), name)
    return found


QUERIES = prepared_queries()


@pytest.fixture
def arguments(db, root, loom_home, tmp_path):
    """Fills every table that a prepared query reads, and gives values to try, by type."""
    cast = Cast(root, loom_home)
    other = projects.register(cast.outsider, str(lay_out(tmp_path / "other"))).project
    chat, shared = (actions.create_chat(user, cast.id) for user in (cast.approver, cast.member))
    cast.decide("chat", chat=str(chat.id))
    cast.decide()
    Chat.objects.filter(id=shared.id).update(shared=True, state="running", last_seq=2, title="é")
    Chat.objects.filter(id=chat.id).update(grants=["bash"], last_seq=2, title="own")
    for seq in (1, 2):
        Entry.objects.create(chat=chat, seq=seq, type="notice", frame="{}", key=f"key {seq}")
        QueuedMessage.objects.create(chat=chat, text=str(seq))
    Preference.objects.create(user=cast.approver, model="ollama:a", instead_of="key 1")
    PathRule.objects.create(path=other.path, kind="never")
    GlobalFolder.objects.create(path=str(tmp_path / "skills"))
    Token.objects.create(user=add_user("holder", actor="test"), hash="key 2")
    DigestSet.objects.create(fingerprint="key 1", size=0)
    Project.objects.filter(pk=other.pk).update(state="pending", approvers_short=1)
    checkout = Checkout.objects.create(folder="checkouts/1/a", branch="loom/a")
    RunningCommand.objects.create(folder=other.path, unapproved={"1": ["a"]})
    other.holds.create(path="AGENTS.md")
    other.checkouts.create(author=cast.outsider, chat="key 1", waiting=["a"])
    CommitIdentity.objects.create(user=cast.member, name="Member", email="m@example.invalid")
    other.mcp_reports.create(server_digest="a", origin="b", tools_digest="c")
    other.subscriptions.create(library=libraries.create(cast.admin, "shelf").library)
    Recall.objects.create(content="key 1")
    NamedServer.objects.create(name="key 1")
    Budget.objects.create(user=cast.member, amount=1)
    cast.member.secrets.create(kind="model", name="key 1")
    people = [cast.approver.pk, cast.member.pk, cast.outsider.pk]
    return {
        int: sorted({0, 2, cast.id, other.pk, checkout.pk, *people}),
        str: ["", "key 1", "key 2", "%s'", str(chat.id), Content.objects.first().pk],
        UUID: [chat.id, shared.id, uuid4()],
    }


def comparable(row):
    if isinstance(row, models.Model):
        return type(row), [getattr(row, field.attname) for field in row._meta.concrete_fields]
    return row


@pytest.mark.parametrize("name", QUERIES)
def test_a_prepared_query_gives_what_the_orm_gives(name, arguments):
    query, rows = QUERIES[name], 0
    kinds = [kind for key, kind in get_type_hints(query).items() if key != "return"]
    for values in product(*(arguments[kind] for kind in kinds)):
        with transaction.atomic():
            expected = [comparable(row) for row in query.__wrapped__(*values)]
            assert [comparable(row) for row in query(*values)] == expected, values
        rows += len(expected)
    assert rows, "the fixture has no row for this query"


def test_the_queries_are_found():
    assert queries.chat_with_id in QUERIES.values() and len(QUERIES) >= 20


def test_a_keyword_argument_is_refused():
    with pytest.raises(TypeError, match="chat_with_id takes its arguments by position"):
        queries.chat_with_id(chat_id=uuid4())
