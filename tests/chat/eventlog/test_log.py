import json

from loomweb.agent.events import Attached, Changes, ToolResult, TurnEnd, UserMessage
from loomweb.chat import actions
from loomweb.chat.eventlog import log
from tests.support.cast import Cast


def test_a_list_that_is_changed_in_place_is_saved(db, root, loom_home):
    cast = Cast(root, loom_home)
    chat = actions.create_chat(cast.member, cast.id)
    with log.lock_chat(chat.id) as locked:
        locked.grants.append("bash")
    chat.refresh_from_db()
    assert chat.grants == ["bash"]


def chat_with(events, root, loom_home):
    cast = Cast(root, loom_home)
    chat = actions.create_chat(cast.member, cast.id)
    with log.lock_chat(chat.id) as locked:
        log.append(locked, events)
    return chat


def numbers(events):
    return sorted(logged.seq for logged in events)


def test_the_open_turn_is_that_of_the_moment_asked_for(db, root, loom_home):
    said, end = UserMessage(text="hello"), TurnEnd(reason="done")
    chat = chat_with([said, end, said, said, end], root, loom_home)
    turns = [numbers(log.open_turn(chat.id, through)) for through in range(6)]
    assert turns == [[], [1], [], [3], [3, 4], []]


def test_events_that_name_files_are_found_however_their_json_is_spaced(db, root, loom_home):
    record, decoy = "a" * 40, '"attachments": [] "picture": "" "edits": ""'
    events = [
        UserMessage(text=decoy, attachments=[Attached(id="a" * 12, name="a.txt", size=1)]),
        ToolResult(call="1", text=decoy, picture=f"{'a' * 12}.png"),
        ToolResult(call="2", text=decoy, edits=record),
        Changes(files=(), edits=record),
        UserMessage(text='"attachments": [{'),
        ToolResult(call="3", text=f'"edits": "{record}"'),
    ]
    chat = chat_with(events, root, loom_home)
    assert numbers(log.naming_files(chat.id, 6)) == [1, 2, 3, 4]
    assert numbers(log.naming_files(chat.id, 2)) == [1, 2]
    for entry in chat.entries.all():  # as an import may hold them
        entry.frame = json.dumps(json.loads(entry.frame), separators=(",", ":"))
        entry.save()
    assert numbers(log.naming_files(chat.id, 4)) == [1, 2, 3, 4]
