"""Servers of one protocol differ. A refusal says how, and the request is then made to suit."""

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import NamedTuple

from loomweb.providers.protocol import Part, Request
from loomweb.providers.replies import ReplyReader
from loomweb.providers.shaping import without_carried
from loomweb.providers.transport import Endpoint, Refused

ABOUT_THE_REQUEST = (400, 404, 422)
ABOUT_EFFORT = re.compile("effort|think|reasoning", re.I)
ABOUT_PICTURES = re.compile("image|vision|multi-?modal|content.{0,30}must be a string", re.I)


def is_about_pictures(refusal: Refused) -> bool:
    return refusal.status in ABOUT_THE_REQUEST and bool(ABOUT_PICTURES.search(refusal.words))


@dataclass(frozen=True)
class Demand:
    sign: str  # a pattern for the refusal's words
    lasts: bool = False  # it is a trait of the server, and not of this history


# If a server refuses the reasoning that is sent back, the request is made again without any.
NOTHING_CARRIED = Demand(
    r"(invalid|corrupted).{0,20}signature|signature.{0,20}(not valid|invalid)|encrypted.content"
    r"|item .{0,80}(reasoning|not found)|thinking.{0,40}cannot be modified"
    r"|\b(reasoning(_content|_details)?|extra_content)\b.{0,40}(unsupported|not permitted)"
)


class Plan(NamedTuple):
    path: str
    body: dict[str, object]
    new_reader: Callable[[], ReplyReader]


Planner = Callable[[Request, set[Demand]], Plan]


class Demands:
    """The demands that a model's server may make, and the lasting ones that it has made."""

    def __init__(self, *possible: Demand) -> None:
        self.possible = {NOTHING_CARRIED, *possible}
        self.known: set[Demand] = set()

    async def stream(
        self, endpoint: Endpoint, request: Request, plan_for: Planner
    ) -> AsyncGenerator[Part, None]:
        met = set(self.known)
        plan = plan_for(request, met)
        while True:
            try:
                async with aclosing(endpoint.stream(*plan)) as parts:
                    async for part in parts:
                        yield part
                self.known |= {demand for demand in met if demand.lasts}
                return
            except Refused as refusal:
                if refusal.status not in ABOUT_THE_REQUEST:
                    raise
                met |= {d for d in self.possible if re.search(d.sign, refusal.words, re.I | re.S)}
                suited = without_carried(request) if NOTHING_CARRIED in met else request
                refused, plan = plan, plan_for(suited, met)
                if plan != refused:
                    continue
                if request.effort and ABOUT_EFFORT.search(refusal.words):
                    fix = f"It may not take the effort {request.effort}: type /effort default."
                    raise Refused(
                        endpoint.answered(refusal.status, refusal.words, fix), refusal.status
                    ) from refusal
                raise
