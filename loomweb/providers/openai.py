"""OpenAI, and servers that are compatible with it: which API they speak, and what they can do."""

import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx

from loomweb.providers import completions, responses
from loomweb.providers.completions import Reader as Reader
from loomweb.providers.completions import function_tools as function_tools
from loomweb.providers.context_sizes import tabled_context
from loomweb.providers.credentials import Credentials, server_credentials
from loomweb.providers.demands import Demand, Demands, Plan
from loomweb.providers.protocol import Abilities, Message, ModelError, Part, Request
from loomweb.providers.remembered import Remembered
from loomweb.providers.replies import Busy, count
from loomweb.providers.sight import known_to_see, said_to_see
from loomweb.providers.transport import Endpoint, Refused

HOSTED = "https://api.openai.com/v1"
AT_OPENAI = re.compile(r"https://(\w+\.)?api\.openai\.com(:443)?(/|$)", re.I)
AT_AZURE = re.compile(r"https://[^/]*\.azure\.com(:443)?(/|$)", re.I)
UNKNOWN_CONTEXT = 32768
CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")
RESPONSES = Demand(r"/responses\b|responses (api|endpoint)|chatCompletion operation", lasts=True)


def endpoint(credentials: Credentials) -> Endpoint:
    key, url = credentials.key, (credentials.url or HOSTED).rstrip("/")
    return Endpoint(
        "OpenAI" if AT_OPENAI.match(url) else "The OpenAI-compatible server",
        url,
        if_down="Check that it is running and can be reached, and check OPENAI_BASE_URL.",
        if_unknown="Check the model's name and OPENAI_BASE_URL, which most often ends in /v1.",
        if_denied="Check OPENAI_API_KEY.",
        headers={"Authorization": f"Bearer {key}"} if key else {},
        secret=key,
    )


def plain_name(model: str) -> str:
    """Gemini lists `models/NAME`, and takes the name with or without that."""
    return model.removeprefix("models/")


async def listed(server: Endpoint, path: str = "/models") -> dict[str, dict[str, Any]]:
    models = (await server.ask(path)).get("data")
    entries = models if isinstance(models, list) else []
    return {plain_name(str(entry.get("id"))): entry for entry in entries if isinstance(entry, dict)}


async def check_listed(server: Endpoint, path: str, model: str) -> None:
    """A server need not list its models, and one that has a single model ignores the name."""
    try:
        names = list(await listed(server, path))
    except Refused as refusal:
        if refusal.status == httpx.codes.UNAUTHORIZED or "api key" in refusal.words.lower():
            raise
        return
    # OpenRouter takes unlisted variants after a colon, and Azure lists no deployment.
    wanted = plain_name(model).removesuffix("-latest")
    is_listed = wanted.rpartition(":")[0] in names or any(n.startswith(wanted) for n in names)
    if len(names) > 1 and not (is_listed or AT_AZURE.match(server.url)):
        raise ModelError(f"{server.where} does not list {model}. {server.if_unknown}")


def wire(message: Message) -> dict[str, Any]:
    """A message in the chat completions format, for providers from other packages."""
    return completions.wire([message], set())[0]


class OpenAI:
    def __init__(self, model: str, context: int | None, server: Endpoint | None = None) -> None:
        self.name, self.model, self.context = f"openai:{model}", model, context
        self.endpoint = server or endpoint(server_credentials("openai"))
        self.sees: bool | None = None
        self.known = Remembered(self.ask_abilities)
        self.demands = Demands(RESPONSES, *completions.DEMANDS, *responses.DEMANDS)
        if AT_OPENAI.match(self.endpoint.url):
            self.demands.known.add(RESPONSES)

    async def abilities(self, fresh: bool = False) -> Abilities:
        if fresh:
            await check_listed(self.endpoint, "/models", self.model)
        return await self.known.get(fresh)

    async def ask_abilities(self) -> Abilities:
        url = self.endpoint.url
        self.sees = known_to_see(plain_name(self.model))
        length, tools = (0, True) if AT_OPENAI.match(url) else await self.reported()
        context = (
            self.context
            or length
            or await tabled_context(plain_name(self.model), url)
            or UNKNOWN_CONTEXT
        )
        return Abilities(min(context, length or context), tools, url, self.sees)

    async def reported(self) -> tuple[int, bool]:
        """The context's size, or 0, and whether tools work."""
        root = replace(self.endpoint, url=self.endpoint.url.removesuffix("/v1"))
        length, tools = 0, True
        with suppress(Refused, Busy, AttributeError):  # only llama.cpp has this page
            props = await root.ask("/props")
            length = count(props.get("default_generation_settings", {}).get("n_ctx"))
            tools = props.get("chat_template_caps", {}).get("supports_tools") is not False
            self.sees = said_to_see(props, self.sees)
        if not (length or self.context):
            with suppress(Refused, Busy):
                entry = (await listed(self.endpoint)).get(plain_name(self.model), {})
                length = max(count(entry.get(key)) for key in CONTEXT_FIELDS)
                if entry.get("owned_by") == "organization_owner":  # LM Studio
                    entry = (await listed(root, "/api/v0/models")).get(self.model, {})
                    length = count(entry.get("loaded_context_length")) or UNKNOWN_CONTEXT
                self.sees = said_to_see(entry, self.sees)
        return length, tools

    def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        return self.demands.stream(self.endpoint, request, self.plan)

    def plan(self, request: Request, met: set[Demand]) -> Plan:
        plan = responses.plan if RESPONSES in met else completions.plan
        return plan(self.model, request, met)


class Responses(OpenAI):
    """The Responses API, whatever the server."""

    def __init__(self, model: str, context: int | None, server: Endpoint) -> None:
        fix = "Check the model's name. If the server has no Responses API, choose openai:NAME."
        super().__init__(model, context, replace(server, if_unknown=fix))
        self.name = f"responses:{model}"
        self.demands.known.add(RESPONSES)
