"""The entries of a `.mcp.json`, and the `${NAME}` placeholders in them."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from loomweb.base.errors import BadInput
from loomweb.base.text import decode, storable
from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import File, Item, McpServer
from loomweb.instructions.reading import item_digest

FILE_BYTES = 1024 * 1024
ENTRY_BYTES = 64 * 1024
MOST_SERVERS = 50
MOST_SECRETS = 50  # of one server
DEEPEST = 20
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
PLACEHOLDER = re.compile(rf"\$\{{({VARIABLE.pattern})(?::-([^{{}}]*+))?\}}")
HEADER = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.S)
HOST = re.compile(r"(\w++://)(?:[^/?#]*@)?([^/?#]*+)")
HTTP_TYPES = ("http", "streamable-http", "streamableHttp")


class MissingSecrets(BadInput):
    pass


@dataclass(frozen=True)
class Flaw:
    """Stands for a value that cannot be used, so that it costs only the entry that holds it."""

    why: str


def entries_in(content: bytes) -> dict[str, Any]:
    """By name. Each is still to be checked."""
    try:
        whole = json.loads(
            shallow(decode(content)),
            object_pairs_hook=without_duplicates,
            parse_int=lambda digits: (
                int(digits) if len(digits) < 100 else Flaw("a number is too long")
            ),
            parse_constant=lambda _: Flaw(f"it holds NaN or Infinity, or is {DEEPEST} levels deep"),
        )
    except json.JSONDecodeError as error:
        raise Unusable(f"it is not valid JSON ({error.msg}, line {error.lineno})") from error
    entries = whole.get("mcpServers") if isinstance(whole, dict) else None
    if isinstance(entries, Flaw):
        refuse(entries)
    if not isinstance(entries, dict):
        raise Unusable('it needs an object "mcpServers", with an entry for each server')
    if len(entries) > MOST_SERVERS:
        raise Unusable(f"it may hold {MOST_SERVERS} servers")
    return entries


def shallow(text: str) -> str:
    """With NaN for whatever is nested too deeply, since the parser would give up the whole file."""
    pieces, depth, kept_from = [], 0, 0
    for token in STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            if (depth := depth + 1) == DEEPEST:
                pieces.append(text[kept_from : token.start()] + "NaN")
        elif token[0] in "]}" and (depth := depth - 1) == DEEPEST - 1:
            kept_from = token.end()
    return "".join(pieces) + (text[kept_from:] if depth < DEEPEST else "")


def without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    counts = Counter(key for key, _ in pairs)
    return {k: v if counts[k] == 1 else Flaw(f"{k[:80]!r} is given twice") for k, v in pairs}


def refuse(flaw: Flaw) -> NoReturn:
    raise Unusable(flaw.why)


def server_from(name: str, entry: Any, path: str, origin: str) -> McpServer:
    """Its one file is the entry in a fixed form, so that reformatting changes no digest."""
    if not NAME.fullmatch(name):
        raise Unusable("a server's name has up to 64 letters, digits, - and _")
    body = json.dumps(entry, indent=2, sort_keys=True, ensure_ascii=False, default=refuse)
    if storable(body) != body:
        raise Unusable("it holds an escape that is no character")
    if len(body.encode()) > ENTRY_BYTES:
        raise Unusable(f"an entry may hold {ENTRY_BYTES >> 10} KiB")
    if not isinstance(entry, dict):
        raise Unusable('it must be an object with a "command" or a "url"')
    file = File(path, f"{body}\n".encode(), origin=origin)
    server = with_transport(McpServer(path, item_digest([file]), (file,), body, name), entry)
    if any("\0" in text for text in texts_of(server)):
        raise Unusable("it holds a NUL character")
    secrets = {found[1] for text in texts_of(server) for found in PLACEHOLDER.finditer(text)}
    if len(secrets) > MOST_SECRETS:
        raise Unusable(f"it may ask for {MOST_SECRETS} secrets")
    return replace(server, secrets=tuple(sorted(secrets)))


def with_transport(server: McpServer, entry: dict[str, Any]) -> McpServer:
    kind = entry.get("type", "http" if "url" in entry else "stdio")
    if entry.get("disabled") is True:
        raise Unusable('it says "disabled": true')
    if kind == "sse":
        raise Unusable('the old type "sse" is not supported: most servers also have "http"')
    if "command" in entry and "url" in entry:
        raise Unusable('it has both a "command" and a "url"')
    if kind == "stdio":
        arguments = entry.get("args", [])
        if not isinstance(arguments, list) or not all(isinstance(a, str) for a in arguments):
            raise Unusable('"args" must be a list of strings')
        command = (text_at(entry, "command"), *arguments)
        return replace(server, command=command, environment=strings_at(entry, "env", VARIABLE))
    if kind not in HTTP_TYPES:
        raise Unusable('"type" must be "stdio" or "http"')
    url, headers = text_at(entry, "url"), strings_at(entry, "headers", HEADER)
    if not url.lower().startswith(("http://", "https://", "${")):
        raise Unusable('"url" must start with https:// or http://')
    if not all(text.isprintable() for text in (url, *headers.values())):
        raise Unusable("its address or a header holds a line break or a hidden character")
    return replace(server, url=url, headers=headers)


def text_at(entry: dict[str, Any], key: str) -> str:
    if not isinstance(text := entry.get(key), str) or not text.strip():
        raise Unusable(f'it needs a "{key}" that is a string')
    return text


def strings_at(entry: dict[str, Any], key: str, names: re.Pattern[str]) -> dict[str, str]:
    given = entry.get(key, {})
    if not isinstance(given, dict) or not all(isinstance(v, str) for v in given.values()):
        raise Unusable(f'"{key}" must be an object of strings')
    for name in given:
        if not names.fullmatch(name):
            raise Unusable(f'{name[:80]!r} cannot be a name in "{key}"')
    return dict(sorted(given.items()))


def texts_of(server: McpServer) -> list[str]:
    """Wherever a placeholder may stand."""
    return [*server.command, *server.environment.values(), server.url, *server.headers.values()]


def outline_of(server: McpServer) -> McpServer:
    """For others' eyes. Any argument, value or part of an address may be a literal token."""
    if server.url:
        host = HOST.match(server.url)
        entry = {"url": f"{host[1]}{host[2]}" if host else "${…}", "headers": list(server.headers)}
    else:
        entry = {"command": server.command[0].split()[0], "env": list(server.environment)}
    body = json.dumps(entry, indent=2, ensure_ascii=False)
    file = File(server.path, f"{body}\n".encode())
    outline = McpServer(server.path, item_digest([file]), (file,), body, server.name)
    if server.url:
        return replace(outline, url=str(entry["url"]))
    return replace(outline, command=(str(entry["command"]),))


def as_audited(own: Item) -> Item:
    """A global item as the audit keeps it, and so as a recall names it."""
    return outline_of(own) if isinstance(own, McpServer) else own


def required_secrets(server: McpServer) -> list[str]:
    """Those that have no default."""
    found = (each for text in texts_of(server) for each in PLACEHOLDER.finditer(text))
    return sorted({each[1] for each in found if each[2] is None})


def with_defaults(text: str) -> str:
    return PLACEHOLDER.sub(lambda found: found[0] if found[2] is None else found[2], text)


def filled(server: McpServer, values: Mapping[str, str]) -> McpServer:
    """From `values` alone, never from this process's environment. Do not log the result."""
    if missing := [name for name in required_secrets(server) if not values.get(name)]:
        raise MissingSecrets(
            f"it needs {', '.join(missing)}, which you have not given it: "
            "see the project's Secrets page"
        )

    def fill(text: str) -> str:
        return PLACEHOLDER.sub(lambda found: values.get(found[1]) or found[2], text)

    return replace(
        server,
        command=tuple(map(fill, server.command)),
        environment={name: fill(text) for name, text in server.environment.items()},
        url=fill(server.url),
        headers={name: fill(text) for name, text in server.headers.items()},
    )
