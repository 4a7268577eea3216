"""What a model's server needs back with a reply: signed thinking, signatures and the like.

It is filed under a hash of the request that it answered. So it is found again only for the same
model, prompt, tools and earlier messages, and leaves with any instructions that it may quote.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from loomweb.agent.events import Carried, Event, Usage
from loomweb.providers.protocol import Message, Request


class Prefix:
    """A running hash of a request, message by message."""

    def __init__(self, request: Request, recipient: str) -> None:
        self.hash = hashlib.sha256()
        self.take(recipient, request.system, [vars(tool) for tool in request.tools])

    def take(self, *values: object) -> None:
        self.hash.update(json.dumps(values, default=dict).encode())

    def add(self, message: Message) -> None:
        calls = [(call.id, call.name, call.arguments) for call in message.calls]
        pictures = (picture.name for picture in message.pictures)
        self.take(message.role, message.text, calls, bool(message.signed_reasoning), *pictures)


def basis_of(request: Request, recipient: str) -> str:
    prefix = Prefix(request, recipient)
    for message in request.messages:
        prefix.add(message)
    return prefix.hash.hexdigest()


def can_be_logged(carried: Carried) -> bool:
    try:
        json.dumps(carried.value)
    except TypeError:
        return False
    return True


def with_carried(
    request: Request, events: Sequence[Event], recipient: str, unlogged: Sequence[Carried] = ()
) -> Request:
    """Gives each reply what still fits it."""
    logged = (event.carried for event in events if type(event) is Usage)
    by_basis = {each.basis: each.value for each in (*logged, *unlogged) if each}
    if not by_basis:
        return request
    prefix, messages = Prefix(request, recipient), []
    for message in request.messages:
        if message.role == "assistant" and (value := by_basis.get(prefix.hash.hexdigest())):
            message = replace(message, signed_reasoning=value)
        prefix.add(message)
        messages.append(message)
    return replace(request, messages=tuple(messages))
