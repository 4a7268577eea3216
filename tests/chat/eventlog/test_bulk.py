import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from loomweb.base.errors import Conflict, NotFound, TooLarge
from loomweb.chat import actions
from loomweb.chat.access import chats_of
from loomweb.chat.eventlog import bulk, log
from loomweb.chat.models import Chat, Entry
from loomweb.server.database import BATCH_LENGTH
from loomweb.server.database import batches as in_batches
from tests.support.cast import Cast
from tests.support.logs import import_log, numbered
from tests.support.server import wait_for

TURN = {"type": "user_message", "text": "medlar"}, {"type": "turn_end", "reason": "done"}


@pytest.fixture
def source(db, root, loom_home):
    cast = Cast(root, loom_home)
    return actions.import_chat(cast.member, cast.id, "Long", numbered(TURN * 1251))


def before_the_second_batch(act):
    batches = []

    def run(execute, sql, *rest):
        if sql.startswith("INSERT INTO chat_entry"):
            batches.append(sql)
            if len(batches) == 2:
                act()
        return execute(sql, *rest)

    return connection.execute_wrapper(run)


@given(st.lists(st.integers(0, 2 * BATCH_LENGTH), max_size=30))
def test_each_event_is_in_one_batch_and_only_a_lone_one_is_too_long(lengths):
    batches = [lengths[after:last] for after, last in in_batches(enumerate(lengths, 1))]
    assert [length for batch in batches for length in batch] == lengths
    assert all(len(batch) == 1 or sum(batch) <= BATCH_LENGTH for batch in batches)


@pytest.mark.parametrize("through", [0, 1000, 1002, 2502])
def test_a_fork_has_every_event_wherever_a_batch_ends(source, through):
    fork = actions.fork(source.author, source.id, through)
    assert list(log.all_after(fork.id)) == numbered(TURN * 1251)[:through]
    assert Chat.objects.get(id=fork.id).last_seq == through


@pytest.mark.parametrize("way", ["fork", "import"])
def test_half_a_log_is_neither_listed_nor_found(source, way):
    seen = []

    def look():
        seen.extend([*chats_of(source.author_id), *chats_of(source.author_id, "medlar")])
        seen.extend(source.project.chats.all())

    with before_the_second_batch(look):
        if way == "fork":
            made = actions.fork(source.author, source.id)
        else:
            made = actions.import_chat(source.author, source.project_id, "", numbered(TURN * 600))
    assert seen == [source] * 3
    assert set(chats_of(source.author_id, "medlar")) == {source, made}


def test_the_sweep_spares_a_fork_that_is_being_made(source):
    with before_the_second_batch(bulk.purge_abandoned):
        assert actions.fork(source.author, source.id).entries.count() == 2502


def test_forks_that_overlap_get_titles_of_their_own(source):
    with before_the_second_batch(lambda: actions.fork(source.author, source.id)):
        actions.fork(source.author, source.id)
    assert {chat.title for chat in Chat.objects.all()} == {"Long", "Long (fork)", "Long (fork 2)"}


def test_a_fork_whose_source_is_deleted_meanwhile_is_refused(source):
    deleting = before_the_second_batch(lambda: actions.delete_chat(source.author, source.id))
    with deleting, pytest.raises(NotFound):
        actions.fork(source.author, source.id)
    assert not Chat.with_hidden.exists() and not Entry.objects.exists()


def test_whoever_still_reads_a_deleted_log_meets_its_end_and_never_a_gap(source):
    seen = []

    def reading_after_each_batch(execute, sql, *rest):
        result = execute(sql, *rest)
        if sql.startswith('DELETE FROM "chat_entry"'):
            seen.append([logged.seq for logged in log.between(source.id, 0, source.last_seq)])
        return result

    with connection.execute_wrapper(reading_after_each_batch):
        actions.delete_chat(source.author, source.id)
    assert seen[0] and not seen[-1]
    assert all(seqs == [*range(1, len(seqs) + 1)] for seqs in seen)


def test_a_fork_whose_message_is_refused_leaves_nothing(source):
    with pytest.raises(TooLarge):
        actions.fork(source.author, source.id, text="x" * 300_000)
    assert list(Chat.with_hidden.all()) == [source] and Entry.objects.count() == 2502


def test_a_fork_that_the_sweep_may_have_begun_to_remove_is_refused(source, monkeypatch):
    monkeypatch.setattr(bulk, "LONGEST_FILLING", timedelta(0))
    with pytest.raises(Conflict, match="given up"):
        actions.fork(source.author, source.id)
    assert list(Chat.with_hidden.all()) == [source]


@pytest.mark.long
def test_others_write_during_a_fork_or_a_deletion_and_a_kill_leaves_no_half(start_server, root):
    server, events = start_server(LOOMWEB_DATABASE_URL=""), 80
    large = [{"type": "notice", "text": "x" * 600_000}] * (events - 1)
    chat = import_log(server, root, [*large, TURN[1]])

    def kill_between_batches(method, route, **body):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(server.owner.api, method, route, **body)
            wait_for(has_the_lock_beside_half_a_log)
            server.kill()
        database.rollback()

    def has_the_lock_beside_half_a_log():
        database.execute("BEGIN IMMEDIATE")
        if not (is_half := stored("chat_entry") % events):
            database.rollback()
        return is_half

    def stored(table):
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    with closing(sqlite3.connect(server.data / "loomweb.sqlite3", timeout=60)) as database:
        kill_between_batches("POST", f"/chats/{chat}/fork", text="")
        assert [each["id"] for each in server.start().owner.api("GET", "/chats")] == [chat]
        server.stop()
        with database:  # an hour passes
            database.execute("UPDATE chat_chat SET purge_after = created WHERE purge_after")
        server.start()
        wait_for(lambda: (stored("chat_chat"), stored("chat_entry")) == (1, events))

        kill_between_batches("DELETE", f"/chats/{chat}")
        assert server.start().owner.api("GET", "/chats") == []
        wait_for(lambda: stored("chat_chat") == stored("chat_entry") == 0)
