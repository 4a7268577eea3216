"""HTTP to a model server: connecting, retrying, and reading its errors."""

import asyncio
import json
import random
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any
from weakref import WeakKeyDictionary

import httpx

from loomweb.addresses import is_loopback
from loomweb.providers.protocol import ContextOverflow, ModelError, Part, Retrying
from loomweb.providers.replies import Busy, ReplyReader, words_of

ATTEMPTS = 4
LONGEST_WAIT = 120
ERROR_BYTES = 64 * 1024
# A laptop's model may read a long prompt for minutes before its first word.
TIMEOUT = httpx.Timeout(900, connect=10)
QUICK = 10
OVERFLOW = re.compile(
    r"context[ _](length|size|window)|prompt is too long|input is too long|maximum context"
    r"|too many (input )?tokens|exceeds the maximum number of tokens|reduce the length",
    re.I,
)

clients: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[bool, httpx.AsyncClient]]
clients = WeakKeyDictionary()


class Refused(ModelError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def client_for(url: httpx.URL) -> httpx.AsyncClient:
    """A proxy named in the environment is not for this machine's own servers."""
    ours, remote = clients.setdefault(asyncio.get_running_loop(), {}), not is_loopback(url.host)
    if remote not in ours:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        ours[remote] = httpx.AsyncClient(timeout=TIMEOUT, limits=limits, trust_env=remote)
    return ours[remote]


@dataclass(frozen=True)
class Endpoint:
    label: str  # "Ollama"
    url: str
    if_down: str  # what to do about each kind of failure
    if_unknown: str = "Check the model's name, or choose another on the Models page."
    if_denied: str = "Check the server's key."
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secret: str = field(default="", repr=False)

    async def ask(self, path: str, body: object = None) -> dict[str, Any]:
        """A small question with a JSON object for an answer."""
        response = await self.open(path, body, QUICK)
        try:
            if response.is_success:
                with suppress(ValueError, RecursionError):
                    if isinstance(answer := json.loads(await response.aread()), dict):
                        return answer
                raise Refused(f"{self.where} did not answer in JSON. {self.if_down}", 502)
            raise await self.refusal(response)
        except httpx.HTTPError as error:
            raise self.unreachable(error) from error
        finally:
            await response.aclose()

    async def stream(
        self, path: str, body: object, new_reader: Callable[[], ReplyReader]
    ) -> AsyncGenerator[Part, None]:
        """Tries again only while nothing has been shown."""
        for attempt in range(1, ATTEMPTS + 1):
            shown = False
            try:
                async with aclosing(self.attempt(path, body, new_reader())) as parts:
                    async for part in parts:
                        shown = True
                        yield part
                return
            except Busy as busy:
                seconds = busy.seconds or 2 ** (attempt - 1) * random.uniform(0.5, 0.75)
                if shown or attempt == ATTEMPTS or seconds > LONGEST_WAIT:
                    raise
                due = time.monotonic() + seconds
                yield Retrying(seconds, str(busy))
                await asyncio.sleep(due - time.monotonic())  # the caller may have waited already

    async def attempt(
        self, path: str, body: object, reader: ReplyReader
    ) -> AsyncGenerator[Part, None]:
        response = await self.open(path, body, TIMEOUT)
        try:
            if not response.is_success:
                raise await self.refusal(response)
            async for chunk in chunks_of(response):
                for part in reader.read(chunk):
                    yield part
            for part in reader.read(b"\n\n"):
                yield part
            yield reader.finish()
        except httpx.HTTPError as error:
            raise ModelError(f"The reply broke off: {described(error)}.") from error
        except ModelError as error:
            error.args = (self.redacted(str(error)),)
            if OVERFLOW.search(str(error)) and getattr(error, "status", 400) != 429:
                raise ContextOverflow(str(error)) from error
            raise
        finally:
            await response.aclose()

    async def open(self, path: str, body: object, timeout: httpx.Timeout | float) -> httpx.Response:
        try:
            url = httpx.URL(self.url + path)
            client = client_for(url)
            request = client.build_request(
                "GET" if body is None else "POST",
                url,
                content=None if body is None else json.dumps(body).encode(),
                headers={"Content-Type": "application/json", **self.headers},
                timeout=timeout,
            )
            return await client.send(request, stream=True)
        except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError) as error:
            raise Busy(f"{self.where} closed the connection.") from error
        except (httpx.HTTPError, httpx.InvalidURL, OverflowError, UnicodeError) as error:
            raise self.unreachable(error) from error

    async def refusal(self, response: httpx.Response) -> ModelError:
        status, content = response.status_code, b""
        async for chunk in response.aiter_bytes():
            if len(content := content + chunk) > ERROR_BYTES:
                break
        words = content.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            words = words_of(json.loads(words))
        message = self.redacted(f"{self.label} answered {status}: {words[:1000].strip()}")
        hopeless = "Failed to parse tool call" in words or "quota" in words
        if (status in (408, 409, 429) or status >= 500) and not hopeless:
            return Busy(message, retry_after(response.headers), status)
        fix = {401: self.if_denied, 403: self.if_denied, 404: self.if_unknown}.get(status, "")
        return Refused(f"{message.rstrip('.')}. {fix}".strip(), status)

    def unreachable(self, error: Exception) -> ModelError:
        cause = "" if isinstance(error, httpx.ConnectError) else f" ({described(error)})"
        if "SSL" in str(error):
            cause = f" ({error})"
        where = re.sub("^The ", "the ", self.where)
        return ModelError(self.redacted(f"Cannot reach {where}{cause}. {self.if_down}"))

    @property
    def where(self) -> str:
        return f"{self.label} at {re.sub('//[^/]*@', '//', self.url)}"

    def redacted(self, text: str) -> str:
        return text.replace(self.secret, "[key]") if len(self.secret) >= 8 else text


def chunks_of(response: httpx.Response) -> AsyncIterator[bytes]:
    # Each layer of decoding costs time for every token, and a stream is seldom compressed.
    if "Content-Encoding" in response.headers or not isinstance(
        response.stream, httpx.AsyncByteStream
    ):
        return response.aiter_bytes()
    return aiter(response.stream)


def described(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__


def retry_after(headers: httpx.Headers) -> float:
    """In seconds; 0 if the server does not say."""
    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for reading in readings:
        with suppress(KeyError, ValueError, OverflowError):
            return max(0.0, reading())
    return 0
