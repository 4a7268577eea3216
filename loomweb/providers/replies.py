"""What the three protocols share in reading a streamed reply. None of it does I/O."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic_core import from_json

from loomweb.providers.protocol import Call, Finished, ModelError, Part

T = TypeVar("T")

LONGEST_LINE = 16 * 1024 * 1024
DEEPEST_ARGUMENTS = 64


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
        self.input_tokens = self.output_tokens = 0

    @abstractmethod
    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        """It need not check shapes: `parse` turns a misfit into a ModelError."""

    @abstractmethod
    def calls(self) -> tuple[Call, ...]: ...

    def read(self, chunk: bytes) -> Iterator[Part]:
        for line in self.lines.take(chunk):
            if line.strip():
                yield from self.parse(line)

    def parse(self, payload: bytes) -> Sequence[Part]:
        try:
            data = loaded(payload)
            if data.get("error"):
                is_busy = "overloaded" in str(data["error"]).lower()
                raise (Busy if is_busy else ModelError)(
                    f"The model server failed: {words_of(data)}"
                )
            return self.take(data)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise ModelError(
                f"The model server sent something unreadable: {payload[:200]!r}"
            ) from error

    def finish(self) -> Finished:
        if not self.finished:
            raise ModelError("The reply broke off before the model had finished.")
        calls = () if self.cut_off else self.calls()
        return Finished(calls, self.cut_off, self.input_tokens, self.output_tokens)


class EventReader(ReplyReader):
    """For server-sent events."""

    def __init__(self) -> None:
        super().__init__()
        self.data: list[bytes] = []

    def read(self, chunk: bytes) -> Iterator[Part]:
        for line in self.lines.take(chunk):
            if not line:
                payload, self.data = b"\n".join(self.data).strip(), []
                if payload not in (b"", b"[DONE]"):
                    yield from self.parse(payload)
            elif line.startswith((b"data:", b"\xef\xbb\xbfdata:")):
                self.data.append(line.partition(b":")[2])
            elif line.startswith(b'{"error"'):  # a plain error under status 200
                yield from self.parse(line)


def loaded(payload: bytes) -> Any:
    try:
        return from_json(payload)
    except ValueError:  # the slower parser takes what is not quite Unicode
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


def words_of(data: object) -> str:
    for key in ("error", "message", "detail"):
        if isinstance(data, dict) and data.get(key):
            return words_of(data[key])
    return (data if isinstance(data, str) else json.dumps(data))[:1000]


def call_from(id: str, name: str, arguments: object) -> Call:
    """The arguments as JSON text, or already parsed."""
    try:
        if isinstance(arguments, str):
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
