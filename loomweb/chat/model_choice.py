"""Which model a chat uses."""

from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User

from loomweb.accounts.credentials import require_admin
from loomweb.chat import queries
from loomweb.chat.models import Chat, Preference
from loomweb.providers import downloads, ollama
from loomweb.providers.catalog import model_named, split_name
from loomweb.providers.protocol import Model, ModelError

NO_MODEL = "No model is set up. Open Models to download the embedded one, or start Ollama."


def models_folder() -> Path:
    return Path(settings.DATA, "models")


def preferred(user_id: int) -> str:
    """Empty if neither the user nor the server has named one."""
    return next(iter(queries.preferred_model(user_id, settings.MODEL)), settings.MODEL)


def name_for(chat: Chat) -> str:
    return chat.model or preferred(chat.author_id)


async def resolved(name: str) -> Model:
    return model_named(name or await found_here(), settings.CONTEXT, models_folder())


async def found_here() -> str:
    with suppress(ModelError):
        if name := await ollama.default_model():
            return f"ollama:{name}"
    for source in downloads.downloaded(models_folder()):
        return f"local:{source}"
    raise ModelError(NO_MODEL)


def check_choice(user: User, typed: str) -> str:
    provider, model = split_name(typed)
    name = f"{provider}:{model}"
    is_offered = name == settings.MODEL or model in downloads.downloaded(models_folder())
    if provider == "local" and not is_offered:
        require_admin(user, "load another model file into the server")
    return name


def prefer(user: User, typed: str) -> None:
    choice = {"model": check_choice(user, typed), "instead_of": settings.MODEL}
    Preference.objects.update_or_create(user=user, defaults=choice)
