"""What the bus carries. Any of it may be lost: the database has the last word."""

from typing import Literal, NamedTuple

from loomweb.agent.host import Stream

What = Literal["chat", "trust", "activity", "access"]


class Appended(NamedTuple):
    """An event, already committed."""

    seq: int
    type: str
    frame: str


class Delta(NamedTuple):
    """A piece of live text, which starts `offset` characters into all that follows `after`."""

    after: int
    stream: Stream
    offset: int
    text: str


class Recap(NamedTuple):
    """Asks the running turn for its live text so far."""


class CatchUp(NamedTuple):
    """The log holds events that may not have been announced."""


class Changed(NamedTuple):
    what: What


class Working(NamedTuple):
    """Someone has begun or ended a turn in a project."""

    user_id: int


class Failure(NamedTuple):
    """A failure that could not be logged."""

    text: str


News = Appended | Delta | Recap | CatchUp | Changed | Working | Failure
