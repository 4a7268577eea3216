"""HTTP to a model server: connecting, retrying, and reading its errors."""

import asyncio
import itertools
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
from socksio import SOCKSError

from loomweb.base.addresses import is_loopback
from loomweb.providers.connections import new_client, proxy_for, without_password
from loomweb.providers.protocol import (
    ContextOverflow,
    Finished,
    ModelError,
    Overlong,
    Part,
    Retrying,
)
from loomweb.providers.replies import Busy, ReplyReader, delay_in, words_of
from loomweb.providers.think_tags import ThinkTags

ATTEMPTS = 4
RATE_LIMITED_ATTEMPTS = 8  # their waits add up to over a minute, which most limits count by
LONGEST_WAIT = 120
LONGEST_STREAM = 128 * 1024 * 1024  # each token comes in a few hundred bytes
ERROR_BYTES = 64 * 1024
# A laptop's model may read a long prompt for minutes before its first word.
TIMEOUT = httpx.Timeout(900, connect=10)
QUICK = 10
# A stream that never has to wait pauses after so much work, and for as long, for the other chats.
PAUSE_SECONDS = 0.002
IF_REFUSED = "If it happens again, start afresh with /clear, or choose another model."
OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|maximum (context|prompt)"
    r"|too many (input )?tokens|exceeds the maximum number of tokens|reduce the length"
    r"|exceeded model token limit|answered 413",
    re.I,
)

# By event loop, and then by whether the server is on this machine and by its scheme.
clients: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[bool, str], httpx.AsyncClient]]
clients = WeakKeyDictionary()


class Refused(ModelError):
    def __init__(self, message: str, status: int, words: str = "") -> None:
        super().__init__(message)
        self.status, self.words = status, words  # the server's own


def client_for(url: httpx.URL) -> httpx.AsyncClient:
    ours = clients.setdefault(asyncio.get_running_loop(), {})
    if (kind := (is_loopback(url.host), url.scheme)) not in ours:
        ours[kind] = new_client(url, TIMEOUT)
    return ours[kind]


@dataclass(frozen=True)
class Endpoint:
    label: str  # "Ollama"
    url: str
    if_down: str  # what to do about each kind of failure
    if_unknown: str = "Check the model's name, or choose another on the Models page."
    if_denied: str = "Check the server's key."
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secret: str = field(default="", repr=False)  # several are separated by spaces
    if_failing: str = "The fault is the server's: send again in a while, or choose another model."

    async def ask(self, path: str, body: object = None) -> dict[str, Any]:
        """A small question with a JSON object for an answer."""
        try:
            return await self.answer_to(path, body)
        except Busy as busy:
            self.add_fix(busy)
            raise

    async def answer_to(self, path: str, body: object) -> dict[str, Any]:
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
        for attempt in itertools.count(1):
            shown = False
            try:
                async with aclosing(self.attempt(path, body, new_reader())) as parts:
                    async for part in parts:
                        shown = True
                        yield part
                return
            except Busy as busy:
                seconds = busy.seconds or 2 ** (attempt - 1) * random.uniform(0.5, 0.75)
                is_limited = busy.status == httpx.codes.TOO_MANY_REQUESTS
                attempts = RATE_LIMITED_ATTEMPTS if is_limited else ATTEMPTS
                if shown or attempt >= attempts or seconds > LONGEST_WAIT:
                    self.add_fix(busy)
                    raise
                due = time.monotonic() + seconds
                yield Retrying(seconds, str(busy))
                await asyncio.sleep(due - time.monotonic())  # the caller may have waited already

    def add_fix(self, busy: Busy) -> None:
        fix = self.if_failing
        if busy.status == httpx.codes.TOO_MANY_REQUESTS:
            when = f"in {busy.seconds / 60:.0f} minutes" if busy.seconds > LONGEST_WAIT else "later"
            fix = f"Send again {when}, or choose another model."
        busy.args = (with_fix(str(busy), fix),)

    async def attempt(
        self, path: str, body: object, reader: ReplyReader
    ) -> AsyncGenerator[Part, None]:
        response = await self.open(path, body, TIMEOUT)
        tags, received, busy_seconds = ThinkTags(), 0, 0.0
        try:
            if not response.is_success:
                raise await self.refusal(response)
            async for chunk in chunks_of(response):
                if (received := received + len(chunk)) > LONGEST_STREAM:
                    raise Overlong(
                        f"Stopped: the reply's stream passed {LONGEST_STREAM >> 20} MiB."
                    )
                began = time.monotonic()
                for part in reader.read(chunk):
                    for sorted_part in tags.sorted(part):
                        yield sorted_part
                if (busy_seconds := busy_seconds + time.monotonic() - began) > PAUSE_SECONDS:
                    busy_seconds = 0
                    await asyncio.sleep(PAUSE_SECONDS)
            last = [each for part in reader.read(b"\n\n") for each in tags.sorted(part)]
            for part in (*last, *tags.rest()):
                yield part
            yield self.end_of(reader)
        except httpx.HTTPError as error:
            how = "went silent" if isinstance(error, httpx.TimeoutException) else "hung up"
            message = f"The reply broke off: {self.in_a_sentence} {how}. {self.if_failing}"
            raise ModelError(message) from error
        except ModelError as error:
            message = self.redacted(str(error))
            if OVERFLOW.search(message) and getattr(error, "status", 400) != 429:
                raise ContextOverflow(message.removesuffix(f" {IF_REFUSED}")) from error
            has_fix = isinstance(error, Busy | Refused | Overlong)
            error.args = (message if has_fix else with_fix(message, self.if_failing),)
            raise
        finally:
            await response.aclose()

    def end_of(self, reader: ReplyReader) -> Finished:
        try:
            return reader.finish()
        except ModelError as error:
            if reader.has_begun:
                raise
            raise Refused(f"{self.where} did not stream a reply. {self.if_down}", 502) from error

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
        except (
            httpx.HTTPError,
            httpx.InvalidURL,
            SOCKSError,
            OverflowError,
            UnicodeError,
        ) as error:
            raise self.unreachable(error) from error

    async def refusal(self, response: httpx.Response) -> ModelError:
        status, content = response.status_code, b""
        async for chunk in response.aiter_bytes():
            if len(content := content + chunk) > ERROR_BYTES:
                break
        words = whole = self.redacted(content.decode(errors="replace"))
        if title := re.search(r"<title>([^<]*)</title>", whole[:2000], re.I):  # a gateway's page
            words = title[1]
        with suppress(ValueError, RecursionError):
            words = self.redacted(words_of(json.loads(whole)))
        words = words[:1000].strip() or response.reason_phrase
        if status == httpx.codes.PAYMENT_REQUIRED or "insufficient_quota" in whole:
            fix = "Add credit to the key's account, or choose another model."
        elif "Failed to parse tool call" in words:
            fix = "The model wrote a broken call: send again, or choose a larger model."
        elif status in (408, 409, 429) or status >= 500:
            seconds = retry_after(response.headers) or delay_in(whole)
            return Busy(self.answered(status, words), seconds, status)
        elif status in (401, 403) or re.search("api.key", words, re.I):
            fix = self.if_denied
        elif status == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
            fix = f"Check the proxy's name and password in {proxy_for(self.url)}."
        elif response.is_redirect:
            fix = f"It points to {response.headers.get('Location')}: correct its address."
        else:
            fix = self.if_unknown if status in (404, 405) else IF_REFUSED
        return Refused(self.answered(status, words, fix), status, words)

    def answered(self, status: int, words: str, fix: str = "") -> str:
        return with_fix(f"{self.label} answered {status}: {words}", fix)

    def unreachable(self, error: Exception) -> ModelError:
        is_plain = isinstance(error, httpx.ConnectError) and "SSL" not in str(error)
        reason, fix = "" if is_plain else f" ({described(error)})", self.if_down
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            fix = "If your company signs its certificates, name its CA file in SSL_CERT_FILE."
        elif isinstance(error, httpx.TransportError | SOCKSError) and (
            proxy := proxy_for(self.url)
        ):
            fix = f"It is reached through the proxy in {proxy}: check that, or list it in NO_PROXY."
        return ModelError(self.redacted(f"Cannot reach {self.in_a_sentence}{reason}. {fix}"))

    @property
    def where(self) -> str:
        return f"{self.label} at {without_password(self.url)}"

    @property
    def in_a_sentence(self) -> str:
        return re.sub("^The ", "the ", self.where)

    def redacted(self, text: str) -> str:
        for secret in self.secret.split():
            text = text.replace(secret, "[key]") if len(secret) >= 8 else text
        return text


def with_fix(message: str, fix: str) -> str:
    return f"{message.rstrip('.')}. {fix}".strip()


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
