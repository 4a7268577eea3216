"""Keeps the secrets that a server was given out of all that comes back from it."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from loomweb.agent.mcp.limits import LOG_CHARACTERS
from loomweb.base.text import storable
from loomweb.sandbox.terminal import Terminal

SHORTEST = 4  # masking a value such as `1` would ruin every text, and so give the value away
KEPT_BYTES = 8 * LOG_CHARACTERS


class Mask:
    def __init__(self, values: Mapping[str, str]) -> None:
        self.names = {
            spelling: name
            for name, value in values.items()
            if len(value) >= SHORTEST
            for spelling in spellings_of(value)
        }
        self.longest = max((len(spelling.encode()) for spelling in self.names), default=0)
        ordered = sorted(self.names, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, ordered)) or "(?!)")

    def text(self, text: str) -> str:
        """Call it before any cut, which could leave half of a value."""
        return storable(self.pattern.sub(lambda found: f"[secret {self.names[found[0]]}]", text))

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(self.json, value))
        return self.text(value) if isinstance(value, str) else value


def spellings_of(value: str) -> set[str]:
    in_json = (json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False))
    return {value, *in_json, quote(value), quote(value, safe=""), quote_plus(value)}


class Log:
    """The end of what a server wrote beside the protocol, and Loomweb's notes on it."""

    def __init__(self, mask: Mask) -> None:
        self.mask, self.kept, self.size = mask, b"", 0
        self.shown = 0, ""  # at which size

    def add(self, chunk: bytes) -> None:
        self.kept, self.size = (self.kept + chunk)[-KEPT_BYTES:], self.size + len(chunk)

    def note(self, text: str) -> None:
        self.add(f"[{self.mask.text(text)}]\n".encode())

    def text(self) -> str:
        size, kept = self.size, self.kept
        if size != self.shown[0]:
            masked = self.mask.text(kept.decode(errors="replace")).encode()
            terminal = Terminal(LOG_CHARACTERS)
            # Where the start was cut, it may be the second half of a value.
            terminal.feed(masked[self.mask.longest if size > len(kept) else 0 :])
            self.shown = size, self.mask.text(terminal.tail(LOG_CHARACTERS).text).strip("\n")
        return self.shown[1]
