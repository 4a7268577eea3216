import io
import json
import zipfile
import zlib
from datetime import date

import psutil
import pytest
from django.db import connection

from loomweb.base.errors import NotFound
from loomweb.chat import actions
from loomweb.chat.web.exporting import exported, write
from tests.support.cast import Cast
from tests.support.logs import import_log, numbered

END = {"type": "turn_end", "reason": "done"}


def test_a_large_chat_is_exported_whole_or_the_cause_is_named(start_server, root):
    server = start_server()
    results = [{"type": "tool_result", "call": "c", "text": f"{n}é" * 5000} for n in range(900)]
    large = import_log(server, root, [*results, END])
    small = import_log(server, root, [results[0], END])

    def export(chat, format):
        return server.owner.http.get(f"/api/chats/{chat}/export?format={format}")

    lines, text = export(large, "jsonl").text, export(large, "md").text
    assert list(map(json.loads, lines.splitlines()[1:])) == server.owner.events(large)
    assert text == "# Imported\n" + "".join(f"\n```\n{r['text']}\n```\n" for r in results)
    with zipfile.ZipFile(io.BytesIO(export(large, "zip").content)) as bundle:
        assert [bundle.read(name).decode() for name in bundle.namelist()] == [lines, text]
        assert bundle.getinfo("chat.md").date_time[0] >= date.today().year - 1

    psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    assert "export could not be written" in export(large, "md").json()["detail"]
    assert results[0]["text"] in export(small, "md").text


def test_a_zip_file_is_packed_for_speed(db, root, loom_home):
    cast, text = Cast(root, loom_home), " ".join(f"word{n * n % 1009}" for n in range(20_000))
    events = numbered([{"type": "assistant_message", "text": text}, END])
    chat = actions.import_chat(cast.member, cast.id, "", events)
    write(chat, cast.member, "zip", file := io.BytesIO())
    with zipfile.ZipFile(file) as bundle:
        for member in bundle.infolist():
            quick, usual = (len(zlib.compress(bundle.read(member), level)) for level in (1, 6))
            assert abs(member.compress_size - quick) < abs(member.compress_size - usual)


def test_a_reader_gets_no_private_notice(db, root, loom_home):
    cast, notice = Cast(root, loom_home), {"type": "notice", "kind": "private", "text": "medlar"}
    chat = actions.import_chat(cast.member, cast.id, "", numbered([notice, END]))
    write(chat, cast.member, "md", own := io.BytesIO())
    write(chat, cast.approver, "md", shared := io.BytesIO())
    assert b"medlar" in own.getvalue() and b"medlar" not in shared.getvalue()


@pytest.mark.parametrize("format", ["md", "jsonl", "zip"])
def test_a_chat_that_is_deleted_meanwhile_is_not_exported_in_part(db, root, loom_home, format):
    cast = Cast(root, loom_home)
    chat, pages = actions.import_chat(cast.member, cast.id, "", numbered([END] * 600)), []

    def deleting_before_the_second_page(execute, sql, *rest):
        if 'FROM "chat_entry"' in sql:
            pages.append(sql)
            if len(pages) == 2:
                actions.delete_chat(cast.member, chat.id)
        return execute(sql, *rest)

    with connection.execute_wrapper(deleting_before_the_second_page), pytest.raises(NotFound):
        exported(cast.member, str(chat.id), format)
