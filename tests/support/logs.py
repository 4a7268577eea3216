"""Chats whose logs are written by hand."""

import json

from loomweb.chat.logged import Logged


def numbered(events):
    return [
        Logged(seq, event["type"], json.dumps({"seq": seq, **event}))
        for seq, event in enumerate(events, 1)
    ]


def import_log(server, root, events):
    header = json.dumps({"version": 1, "project": str(root), "title": "Imported"})
    lines = [header, *(logged.frame for logged in numbered(events))]
    (file := root.parent / "chat.jsonl").write_text("\n".join(lines))
    return server.run("importchat", file).stdout.strip().removeprefix("/chats/")
