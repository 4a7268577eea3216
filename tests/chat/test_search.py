"""CI runs these on both databases."""

import json

import pytest
from django.contrib.auth.models import User
from django.db import connection

from loomweb.agent.events import AssistantMessage, Notice
from loomweb.chat.access import SAID, chats_of
from loomweb.chat.actions import save_with_log
from loomweb.chat.eventlog import log
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat, Entry
from loomweb.trust.models import Project

SAID_IN_IT = (
    'Привет, STRASSE été (C++) it\'s a\\b\nsrc/user_store.py:12 "100%" nul\0after '
    "東京タワーへ行く 안녕하세요 नमस्ते 🙂 internationalization"
)
FOUND = (
    "прив|Straße|ÉTÉ|e\u0301te\u0301|c++|(c++)|it's|a\\b|store|user_store.py|.py:12|\"100%|after|"
    "京|東京|タワー|京タワーへ行|하세|नमस्|🙂|internationaliz|src привет|"
)
NOT_FOUND = "ивет|ete|c#|1_0%|user-store|京東|nsrc|hidden|text|src absent|*|' OR '|a:*|NEAR(|\x01"


@pytest.fixture
def new_chat(db, tmp_path):
    user, project = User.objects.create(username="ada"), Project.objects.create(path=str(tmp_path))
    project.memberships.create(user=user, role="member")
    return lambda: Chat(project=project, author=user)


def say(chat, *events):
    chat.save()
    with log.lock_chat(chat.id) as locked:
        log.append(locked, events)
    return chat


def test_a_message_is_found_by_the_start_of_any_word_in_any_script(new_chat):
    chat = say(
        new_chat(), AssistantMessage(text=SAID_IN_IT, reasoning="hidden"), Notice(text="hidden")
    )
    assert [words for words in FOUND.split("|") if not chats_of(chat.author_id, words)] == []
    assert [words for words in NOT_FOUND.split("|") if chats_of(chat.author_id, words)] == []


def test_the_index_follows_imports_forks_and_deletions(new_chat):
    unlike = "".join(chr(0x4E00 + n * n // 7 % 20_011) for n in range(300_000))
    text = f"\0medlar \ud800 {unlike} " + "word " * 1_000_000
    frame = json.dumps({"seq": 1, "type": "assistant_message", "text": text})
    save_with_log(imported := new_chat(), [Logged(1, "assistant_message", frame)])
    (fork := new_chat()).save()
    log.copy(imported.id, 1, fork.id)
    assert set(chats_of(fork.author_id, "medlar")) == {imported, fork}

    freed = imported.entries.get(seq=1).id
    imported.delete()
    other = say(new_chat(), Notice(text="its next entry takes the place of an indexed one"))
    Entry.objects.create(id=freed, chat=other, seq=2, type="turn_end", frame="{}")
    assert list(chats_of(fork.author_id, "medlar")) == [fork]


def test_a_search_uses_the_index(db):
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # whose plan follows the table's size
            cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(f"{connection.ops.explain_prefix} {SAID[connection.vendor]}", ["a"])
        plan = str(cursor.fetchall())
    assert "chat_search" in plan and "SCAN chat_entry" not in plan
