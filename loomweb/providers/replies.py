"""What the protocols share in reading a streamed reply. None of it does I/O."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from loomweb.providers.protocol import LONGEST_REPLY, Call, Finished, ModelError, Overlong, Part

T = TypeVar("T")

LONGEST_LINE = 16 * 1024 * 1024
DEEPEST_ARGUMENTS = 64
PASSING = re.compile(r'overloaded|rate.?limit|"(server|api)_error"|"code": "?(429|50[023])', re.I)
DELAY = re.compile(
    r'(?:"retryDelay": *"|(?:retry|try again) (?:in|after) )'
    r"(?:(\d{1,4})m)?(\d{1,6}(?:\.\d+)?) ?(m?)s",
    re.I,
)


class Busy(ModelError):
    """Worth another try."""

    def __init__(self, message: str, seconds: float = 0, status: int = 503) -> None:
        super().__init__(message)
        self.seconds, self.status = seconds, status


class Lines:
    """Splits at CR and LF alone: JSON may hold other line separators as they are."""

    def __init__(self) -> None:
        self.pending = bytearray()
        self.after_return = False

    def take(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        halved, self.after_return = self.after_return, chunk.endswith(b"\r")
        chunk = chunk.removeprefix(b"\n") if halved else chunk
        *lines, rest = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if lines and self.pending:
            lines[0] = bytes(self.pending) + lines[0]
            self.pending.clear()
        self.pending += rest
        if len(self.pending) > LONGEST_LINE:
            raise ModelError(f"The model server sent a line of over {LONGEST_LINE >> 20} MiB.")
        return lines


class ReplyReader(ABC):
    def __init__(self) -> None:
        self.lines = Lines()
        self.finished = False
        self.cut_off = False
        self.has_begun = False  # something of a reply has been read
        self.refusal = ""
        self.argument_characters = 0
        self.input_tokens = self.output_tokens = self.cached_tokens = 0
        self.cache_written_tokens = 0

    @abstractmethod
    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        """It need not check shapes: `parse` turns a misfit into a ModelError."""

    @abstractmethod
    def calls(self) -> tuple[Call, ...]: ...

    def carried(self) -> tuple[Mapping[str, Any], ...]:
        """What the server needs back with this reply."""
        return ()

    def counted(self, arguments: str) -> str:
        """For each piece of any call's arguments."""
        self.argument_characters += len(arguments)
        if self.argument_characters > LONGEST_REPLY:
            raise Overlong(f"Stopped: the model's calls passed {LONGEST_REPLY:,} characters.")
        return arguments

    def take_error(self, data: dict[str, Any]) -> Sequence[Part]:
        error = json.dumps(data["error"])
        passes = PASSING.search(error) and "insufficient_quota" not in error
        message = f"The model server failed: {words_of(data)}"
        if not passes:
            raise ModelError(message)
        raise Busy(message, delay_in(error), 429 if re.search("rate.?limit|429", error) else 503)

    def read(self, chunk: bytes) -> Iterator[Part]:
        for line in self.lines.take(chunk):
            if line.strip():
                yield from self.parse(line)

    def parse(self, payload: bytes) -> Sequence[Part]:
        try:
            data = loaded(payload)
            data = data[0] if isinstance(data, list) else data  # Gemini's errors come in a list
            self.has_begun = True
            if data.get("error"):
                return self.take_error(data)
            return self.take(data)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise ModelError(
                f"The model server sent something unreadable: {payload[:200]!r}"
            ) from error

    def finish(self) -> Finished:
        if not self.finished:
            raise ModelError("The reply broke off before the model had finished.")
        return Finished(
            () if self.cut_off or self.refusal else self.calls(),
            self.cut_off,
            self.input_tokens,
            self.output_tokens,
            self.carried(),
            self.cached_tokens,
            self.refusal,
            self.cache_written_tokens,
        )


class EventReader(ReplyReader):
    """For server-sent events."""

    def __init__(self) -> None:
        super().__init__()
        self.data: list[bytes] = []

    def take_done(self) -> None:
        """The stream's last event, where the protocol has `[DONE]`."""

    def read(self, chunk: bytes) -> Iterator[Part]:
        for line in self.lines.take(chunk):
            if not line:
                payload, self.data = b"\n".join(self.data).strip(), []
                if payload == b"[DONE]":
                    self.take_done()
                elif payload:
                    yield from self.parse(payload)
            elif line.startswith((b"data:", b"\xef\xbb\xbfdata:")):
                self.data.append(line.partition(b":")[2])
            elif line.startswith(b'{"error"'):  # a plain error under status 200
                yield from self.parse(line)


def loaded(payload: bytes) -> Any:
    return json.loads(payload.decode(errors="replace").lstrip("\ufeff"))


def typed(value: object, kind: type[T]) -> T:
    """Null counts as empty."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise TypeError(f"not a {kind.__name__}")
    return value


def count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 <= value < 10**9 else 0


def delay_in(error: str) -> float:
    """The seconds that an error's own text asks to wait; 0 if it does not say."""
    waits = (
        int(minutes or 0) * 60 + float(number) / (1000 if milli else 1)
        for minutes, number, milli in DELAY.findall(error)
    )
    return max(waits, default=0)


def words_of(data: object) -> str:
    match data:
        case [{"error": error}, *_]:
            return words_of(error)
        case {"message": message, "metadata": {"raw": reason}}:  # OpenRouter passes one on
            return f"{message}: {reason}"[:1000]
    for key in ("error", "message", "detail"):
        if isinstance(data, dict) and data.get(key):
            return words_of(data[key])
    return (data if isinstance(data, str) else json.dumps(data))[:1000]


def call_from(id: str, name: str, arguments: object) -> Call:
    """The arguments as JSON text, or already parsed."""
    try:
        while isinstance(arguments, str):  # some models encode them twice
            arguments = json.loads(arguments, strict=False) if arguments.strip() else {}
        if not isinstance(arguments := {} if arguments is None else arguments, dict):
            raise ValueError("they are not an object")
        if depth_of(arguments) > DEEPEST_ARGUMENTS:
            raise ValueError("they are nested too deeply")
        json.dumps(arguments, allow_nan=False)  # or no client could parse the event
    except (ValueError, RecursionError) as error:
        return Call(id, name, {}, malformed=f"the arguments are not valid JSON: {error}")
    return Call(id, name, arguments)


def depth_of(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(depth_of, inner), default=0)
