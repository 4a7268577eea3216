"""The models that can be chosen, and the state of each source."""

import asyncio
import os
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from loomweb.base.errors import Refusal
from loomweb.chat.model_choice import models_folder, resolved
from loomweb.providers import anthropic, downloads, ollama, openai
from loomweb.providers.credentials import server_credentials
from loomweb.providers.gguf_names import shards_of
from loomweb.providers.protocol import Abilities, ModelError


@dataclass(frozen=True)
class Source:
    title: str
    sizes: dict[str, int] = field(default_factory=dict)  # in bytes, by the model's full name
    error: str = ""


@dataclass(frozen=True)
class ModelState:
    name: str
    abilities: Abilities | None = None
    trouble: str = ""  # an error, under the name that the API has released


async def state_of(name: str) -> ModelState:
    """It starts no embedded model, which can take a minute."""
    try:
        model = await resolved(name)
        name = model.name
        if name.startswith("local:"):
            downloads.file_for(name.removeprefix("local:"), models_folder())
            return ModelState(name)
        return ModelState(name, await model.abilities(fresh=True))
    except (ModelError, Refusal) as error:
        return ModelState(name, trouble=str(error))


async def sources() -> list[Source]:
    installed = ollama.installed(ollama.endpoint(server_credentials("ollama")))
    asked = [source("Ollama", "ollama", installed)]
    if credentials := server_credentials("openai"):
        listed = openai.listed(openai.endpoint(credentials))
        asked.append(source("OpenAI-compatible", "openai", listed))
    if credentials := server_credentials("anthropic"):
        listed = openai.listed(anthropic.endpoint(credentials), anthropic.MODELS)
        asked.append(source("Anthropic", "anthropic", listed))
    return [*await asyncio.gather(*asked), embedded_source()]


async def source(title: str, provider: str, listing: Awaitable[Mapping[str, object]]) -> Source:
    try:
        found = await listing
    except ModelError as error:
        return Source(title, error=str(error))
    sizes = {
        f"{provider}:{name}": size if isinstance(size, int) else 0 for name, size in found.items()
    }
    return Source(title, sizes)


def embedded_source() -> Source:
    provider, _, model = settings.MODEL.partition(":")
    named = [model] if provider == "local" else []
    folder = models_folder()
    files = {
        source: downloads.place_of(source, folder)
        for source in named + downloads.downloaded(folder)
    }
    return Source("Embedded", {f"local:{s}": size_of(f) for s, f in files.items() if f.is_file()})


def size_of(model: Path) -> int:
    return sum(os.path.getsize(shard) for shard in shards_of(str(model)) if os.path.isfile(shard))
