"""A model server that takes a person's own key: one of the environment's, or a named one."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from loomweb.providers import anthropic, openai
from loomweb.providers.connections import without_password
from loomweb.providers.credentials import Credentials
from loomweb.providers.protocol import Model
from loomweb.providers.transport import Endpoint

WhoseKey = Literal["own", "server", "none"]
# By the prefix of a model's name: the server that the environment names for it.
BUILT_IN = {"openai": "openai", "responses": "openai", "anthropic": "anthropic"}
TITLES = {"openai": "OpenAI-compatible", "anthropic": "Anthropic"}


@dataclass(frozen=True)
class Server:
    name: str
    credentials: Credentials
    holder: int | None = None  # the person whose own key that is

    @property
    def is_named(self) -> bool:
        return self.name not in BUILT_IN

    @property
    def title(self) -> str:
        return TITLES.get(self.name, self.name)

    @property
    def address(self) -> str:
        """What a person's key is bound to."""
        return without_password(self.endpoint.url)

    @property
    def whose_key(self) -> WhoseKey:
        if self.holder is not None:
            return "own"
        given = self.credentials
        return "server" if given.key or given.token or "@" in given.url else "none"

    def with_key_of(self, holder: int, key: str) -> "Server":
        """Nothing of the server's own credentials stays, not even a password in its address."""
        return Server(self.name, Credentials(self.address, key), holder)

    @property
    def endpoint(self) -> Endpoint:
        endpoint_for = anthropic.endpoint if self.name == "anthropic" else openai.endpoint
        plain = endpoint_for(self.credentials)
        if self.is_named:
            plain = replace(
                plain,
                label=f"The server {self.name}",
                if_down="Check that it is running, or ask an admin to check its address.",
                if_unknown="Check the model's name, or ask an admin whether the address lacks /v1.",
                if_denied="Add your own key on the Keys page, or ask an admin for a new one.",
            )
        if self.holder is not None:
            return replace(plain, if_denied="Replace or remove your own key on the Keys page.")
        return plain

    async def listed(self) -> list[str]:
        path = anthropic.MODELS if self.name == "anthropic" else "/models"
        return list(await openai.listed(self.endpoint, path))


@lru_cache(maxsize=256)
def model_at(server: Server, provider: str, name: str, context: int | None) -> Model:
    """The key and its holder are a part of `server`, so no two people share what is cached."""
    if provider == "anthropic":
        return anthropic.Anthropic(name, context, server.endpoint)
    protocol = openai.Responses if provider == "responses" else openai.OpenAI
    model = protocol(name, context, server.endpoint)
    model.name = f"{provider}:{name}"
    return model
