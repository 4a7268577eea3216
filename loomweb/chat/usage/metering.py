"""The model that a turn is given: it checks the budget before each request, and counts it after."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from loomweb.agent.context.compaction import undercount
from loomweb.agent.context.history import request_tokens
from loomweb.agent.events import Notice, Usage
from loomweb.agent.host import Host
from loomweb.base.errors import NotAllowed
from loomweb.base.text import tokens
from loomweb.chat import model_choice
from loomweb.chat.model_choice import Route
from loomweb.chat.models import Chat
from loomweb.chat.usage import ledger
from loomweb.chat.usage.budgets import WARNING_PERCENT, Standing, standing_of
from loomweb.providers.prices import Tokens
from loomweb.providers.protocol import Abilities, Finished, Part, Request, Retrying
from loomweb.server.database import in_database


class Metered:
    def __init__(self, route: Route, chat: Chat, host: Host) -> None:
        self.route, self.chat, self.host = route, chat, host
        self.name = route.model.name
        self.has_no_budget = False  # as just read, which spares the first request a second look

    @classmethod
    async def named(cls, name: str, chat: Chat, host: Host) -> "Metered":
        if not model_choice.is_at_a_server(name):
            return cls(await model_choice.route_to(name, chat.author_id), chat, host)
        route, standing = await in_database(
            lambda: (model_choice.keyed_route(name, chat.author_id), standing_of(chat.author_id))
        )
        metered = cls(route, chat, host)
        metered.has_no_budget = standing is None
        return metered

    async def abilities(self, fresh: bool = False) -> Abilities:
        return await self.route.model.abilities(fresh)

    async def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        await self.check_budget()
        said, finished = list[str](), None
        try:
            async with aclosing(self.route.model.stream(request)) as parts:
                async for part in parts:
                    if isinstance(part, Finished):
                        finished = part
                    elif not isinstance(part, Retrying):
                        said.append(part.text)
                    yield part
        finally:
            if finished or said:
                used = self.tokens_of(request, finished or Finished(), said)
                await asyncio.shield(in_database(ledger.count, self.chat, self.route, used))

    def tokens_of(self, request: Request, reply: Finished, said: list[str]) -> Tokens:
        """A reply that broke off is billed too, though its server never says for how much."""
        if reply.input_tokens:
            cache = reply.cached_tokens, reply.cache_written_tokens
            return Tokens(reply.input_tokens, reply.output_tokens, *cache)
        events = self.host.events
        sent = round(request_tokens(request) * undercount(events))
        cached = next((event.cached for event in reversed(events) if type(event) is Usage), 0)
        written = "".join([*said, *(str(call.arguments) for call in reply.calls)])
        output = reply.output_tokens or tokens(written)
        return Tokens(sent, output, min(cached, sent), is_estimate=True)

    async def check_budget(self) -> None:
        is_known, self.has_no_budget = self.has_no_budget, False
        if is_known or self.route.server is None or self.route.whose_key == "own":
            return
        if not (standing := await in_database(self.standing_if_low)):
            return
        if standing.is_spent:
            raise NotAllowed(
                f"Your budget for {standing.month} is used up: {standing.in_words} on the "
                f"server's keys. It starts again on 1 {standing.month.next}. Until then, add your "
                "own key on the Keys page, choose a local model, or ask an admin to raise it."
            )
        told = f"You have used {WARNING_PERCENT}% or more of your budget for {standing.month}"
        if not any(type(e) is Notice and e.text.startswith(told) for e in self.host.events):
            text = (
                f"{told}: {standing.in_words}. At its end the server's keys stop working for you."
            )
            await self.host.emit(Notice(text=text, kind="warning"))

    def standing_if_low(self) -> Standing | None:
        """A model that needs no key and has no price is outside the budget."""
        standing = standing_of(self.chat.author_id)
        if standing is None or not standing.is_low:
            return None
        is_paid = self.route.whose_key == "server" or ledger.cost_of(Tokens(1000, 1000), self.route)
        return standing if is_paid else None
