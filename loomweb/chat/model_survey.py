"""The models that can be chosen, and the state of each source."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from loomweb.base.errors import Refusal
from loomweb.chat.model_choice import models_folder, route_to
from loomweb.chat.model_servers import Offered, all_offered
from loomweb.providers import downloads, ollama
from loomweb.providers.credentials import server_credentials
from loomweb.providers.gguf_names import shards_of
from loomweb.providers.protocol import Abilities, ModelError
from loomweb.providers.servers import WhoseKey
from loomweb.server.database import in_database

ON_KEY = {"own": " on your own key", "server": " on the server's key", "none": ""}


@dataclass(frozen=True)
class Source:
    title: str
    sizes: dict[str, int] = field(default_factory=dict)  # in bytes, by the model's full name
    error: str = ""
    key: WhoseKey = "none"


@dataclass(frozen=True)
class ModelState:
    name: str
    abilities: Abilities | None = None
    trouble: str = ""  # an error, under the name that the API has released
    key: WhoseKey = "none"

    @property
    def on_key(self) -> str:
        return ON_KEY[self.key]


async def state_of(name: str, user_id: int | None = None) -> ModelState:
    """It starts no embedded model, which can take a minute."""
    key: WhoseKey = "none"
    try:
        route = await route_to(name, user_id)
        name, key = route.model.name, route.whose_key
        if name.startswith("local:"):
            downloads.file_for(name.removeprefix("local:"), models_folder())
            return ModelState(name)
        return ModelState(name, await route.model.abilities(fresh=True), key=key)
    except (ModelError, Refusal) as error:
        return ModelState(name, trouble=str(error), key=key)


async def sources(user_id: int | None = None) -> list[Source]:
    listed = [source_at(offered, user_id) for offered in await in_database(all_offered)]
    found = await asyncio.gather(ollama_source(), *listed)
    return [*filter(None, found), embedded_source()]


async def ollama_source() -> Source:
    credentials = server_credentials("ollama")
    key: WhoseKey = "server" if credentials.key else "none"
    try:
        sizes = await ollama.installed(ollama.endpoint(credentials))
    except ModelError as error:
        return Source("Ollama", error=str(error), key=key)
    return Source("Ollama", {f"ollama:{name}": size for name, size in sizes.items()}, key=key)


async def source_at(offered: Offered, user_id: int | None) -> Source | None:
    """None for a service that neither the environment nor the person has set up."""
    server = offered.server
    try:
        server = offered.to_anyone() if user_id is None else await in_database(offered.to, user_id)
        if not server.credentials:
            return None
        sizes = {f"{server.name}:{name}": 0 for name in await server.listed()}
    except ModelError as error:
        return Source(server.title, error=str(error), key=server.whose_key)
    except Refusal as unreadable_key:
        return Source(server.title, error=str(unreadable_key))
    return Source(server.title, sizes, key=server.whose_key)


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
