"""From a name such as `ollama:qwen3` to a model. A new provider is one line here."""

from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path

from loomweb.base.errors import BadInput
from loomweb.providers import anthropic, ollama, openai
from loomweb.providers.anthropic import Anthropic
from loomweb.providers.credentials import server_credentials
from loomweb.providers.embedded import Embedded
from loomweb.providers.ollama import Ollama
from loomweb.providers.openai import OpenAI, Responses
from loomweb.providers.protocol import Model

# Each is given the model's name, LOOMWEB_CONTEXT, and a folder for its files.
PROVIDERS: dict[str, Callable[[str, int | None, Path], Model]] = {
    "ollama": lambda model, context, folder: Ollama(
        model, context, ollama.endpoint(server_credentials("ollama"), model)
    ),
    "openai": lambda model, context, folder: OpenAI(
        model, context, openai.endpoint(server_credentials("openai"))
    ),
    "responses": lambda model, context, folder: Responses(
        model, context, openai.endpoint(server_credentials("openai"))
    ),
    "anthropic": lambda model, context, folder: Anthropic(
        model, context, anthropic.endpoint(server_credentials("anthropic"))
    ),
    "local": Embedded,
}


def split_name(name: str, servers: Collection[str] = ()) -> tuple[str, str]:
    """`servers` are further prefixes."""
    provider, _, model = name.strip().partition(":")
    if (
        provider.lower() not in (*PROVIDERS, *servers)
        or not model.strip()
        or not name.strip().isprintable()
        or len(name) > 500
    ):
        forms = "ollama:NAME, openai:NAME, responses:NAME, anthropic:NAME or local:REPO_OR_PATH"
        named = "".join(f"{server}:NAME, " for server in servers)
        raise BadInput(f"{name[:80]!r} is not a model: write {named}{forms}")
    return provider.lower(), model.strip()


@lru_cache(maxsize=64)
def model_named(name: str, context: int | None, folder: Path) -> Model:
    provider, model = split_name(name)
    return PROVIDERS[provider](model, context, folder)
