"""Replies with a chosen count of tokens, and people who use the Keys and Usage pages."""

import csv
import io

from tests.support.model_formats import event, openai_delta
from tests.support.model_server import Reply
from tests.support.pages import Visitor

# Its list prices for a million tokens: $2.50 in, $1.25 cached, $10 out.
PRICED = "gpt-4o-2024-08-06"


def billed(input, output=0, cached=0, call=None):
    """In the format of chat completions. `call` names a tool that takes no arguments."""
    calls = [{"index": 0, "id": "a", "function": {"name": call, "arguments": "{}"}}]
    said = (
        openai_delta("tool_calls", tool_calls=calls) if call else openai_delta("stop", content="ok")
    )
    usage = {"prompt_tokens": input, "completion_tokens": output}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    return Reply(raw=f"{said}{event({'choices': [], 'usage': usage})}data: [DONE]\n\n".encode())


def person(server, name, *options):
    """A client of the API, with `pages` for the forms."""
    client = server.add_user(name, *options)
    client.pages = Visitor(server.url, follow_redirects=True).accept(client.invitation)
    return client


def exported(client, query=""):
    text = client.pages.get(f"/usage/export.csv{query}").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))
