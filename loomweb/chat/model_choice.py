"""Which model a chat uses."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from loomweb.accounts.credentials import require_admin
from loomweb.chat import model_servers, queries
from loomweb.chat.models import Chat, Preference
from loomweb.providers import downloads, ollama
from loomweb.providers.catalog import model_named, split_name
from loomweb.providers.credentials import server_credentials
from loomweb.providers.protocol import Model, ModelError
from loomweb.providers.servers import Server, WhoseKey, model_at
from loomweb.server.database import in_database

NO_MODEL = "No model is set up. Open Models to download the embedded one, or start Ollama."


@dataclass(frozen=True)
class Route:
    """A model, as one person reaches it."""

    model: Model
    server: Server | None = None  # None for Ollama, the embedded model and other packages'

    @property
    def whose_key(self) -> WhoseKey:
        if self.server:
            return self.server.whose_key
        has_key = self.model.name.startswith("ollama:") and server_credentials("ollama").key
        return "server" if has_key else "none"


def models_folder() -> Path:
    return Path(settings.DATA, "models")


def preferred(user_id: int) -> str:
    """Empty if neither the user nor the server has named one."""
    return next(iter(queries.preferred_model(user_id, settings.MODEL)), settings.MODEL)


def name_for(chat: Chat) -> str:
    return chat.model or preferred(chat.author_id)


async def resolved(name: str, user_id: int | None = None) -> Model:
    return (await route_to(name, user_id)).model


async def route_to(name: str, user_id: int | None) -> Route:
    """For nobody, only what the environment names is reached, and the database is not read."""
    if user_id is not None and is_at_a_server(name):
        return await in_database(keyed_route, name, user_id)
    return Route(model_named(name or await found_here(), settings.CONTEXT, models_folder()))


def provider_of(name: str) -> str:
    return name.strip().partition(":")[0].lower()


def is_at_a_server(name: str) -> bool:
    return ":" in name and model_servers.takes_keys(provider_of(name))


def keyed_route(name: str, user_id: int) -> Route:
    server = model_servers.server_for(user_id, provider_of(name))
    if server.holder is None and not server.is_named:
        return Route(model_named(name, settings.CONTEXT, models_folder()), server)
    return Route(model_at(server, *split_name(name, [server.name]), settings.CONTEXT), server)


async def found_here() -> str:
    with suppress(ModelError):
        if name := await ollama.default_model():
            return f"ollama:{name}"
    for source in downloads.downloaded(models_folder()):
        return f"local:{source}"
    raise ModelError(NO_MODEL)


def check_choice(user: User, typed: str) -> str:
    provider, model = split_name(typed, model_servers.names())
    name = f"{provider}:{model}"
    is_offered = name == settings.MODEL or model in downloads.downloaded(models_folder())
    if provider == "local" and not is_offered:
        require_admin(user, "load another model file into the server")
    return name


def prefer(user: User, typed: str) -> None:
    choice = {"model": check_choice(user, typed), "instead_of": settings.MODEL}
    Preference.objects.update_or_create(user=user, defaults=choice)
