"""What the agent and a model exchange, whatever the protocol."""

from base64 import b64encode
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

EFFORTS = ("off", "low", "medium", "high")
PICTURE_TOKENS = 1500  # an estimate
LONGEST_REPLY = 1_000_000  # characters of text and reasoning, and as many of calls' arguments


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Mapping[str, Any]
    malformed: str = ""  # why the arguments could not be read; they are then empty


@dataclass(frozen=True)
class Picture:
    name: str  # it ends in .png or .jpeg
    content: bytes = field(default=b"", repr=False)

    @property
    def media_type(self) -> str:
        return f"image/{self.name.rpartition('.')[2]}"

    @property
    def base64(self) -> str:
        return b64encode(self.content).decode()

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[Call, ...] = ()  # an assistant's
    answers: Call | None = None  # the call that a tool message is the result of
    # What the server needs back with this reply, in its order. Only its provider reads it.
    signed_reasoning: tuple[Mapping[str, Any], ...] = ()
    pictures: tuple[Picture, ...] = ()  # a user's or a tool's


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSchema, ...] = ()
    effort: str = ""  # how much to reason: one of `EFFORTS`, or empty for the model's default


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Reasoning:
    text: str


@dataclass(frozen=True)
class Retrying:
    """The request failed before any text came, and is made again after `seconds`."""

    seconds: float
    cause: str


@dataclass(frozen=True)
class Finished:
    """The last part of every complete reply. Calls come only here, and only whole."""

    calls: tuple[Call, ...] = ()
    cut_off: bool = False  # by a length limit; there are then no calls
    input_tokens: int = 0
    output_tokens: int = 0
    signed_reasoning: tuple[Mapping[str, Any], ...] = ()  # as in `Message`
    cached_tokens: int = 0  # a part of the input
    refusal: str = ""  # why the model or its server declined; there are then no calls
    cache_written_tokens: int = field(default=0, compare=False)  # another part, with its own price


Part = Text | Reasoning | Retrying | Finished


@dataclass(frozen=True)
class Abilities:
    context: int  # tokens
    tools: bool = True
    server: str = field(default="", compare=False)  # tells apart models of the same name
    sees: bool | None = field(default=None, compare=False)  # pictures; None if nobody says


class ModelError(Exception):
    """Holds the model server's own words, and what to do about them."""


class ContextOverflow(ModelError):
    """The request does not fit the model's context."""


class Overlong(ModelError):
    """The reply has passed one of Loomweb's own limits."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """As in LOOMWEB_MODEL: `ollama:qwen3`."""

    async def abilities(self, fresh: bool = False) -> Abilities:
        """`fresh` asks the server again, and checks the key and the model's name too."""

    def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        """Ends with `Finished` or raises `ModelError`."""
