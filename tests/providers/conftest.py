import pytest

from loomweb.providers import transport
from loomweb.providers.catalog import model_named
from loomweb.providers.protocol import Message, Request

HELLO = Request("Be brief.", (Message("user", "hello"),))


@pytest.fixture
async def provider(model, monkeypatch, tmp_path):
    """Gives a provider's model, on the scripted server."""
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "sk-very-secret")
    monkeypatch.setattr(transport.random, "uniform", lambda least, most: 0.01)
    return lambda name, context=None: model_named(f"{name}:m", context, tmp_path)


@pytest.fixture
def ask(provider):
    async def parts(name, request=HELLO):
        return [part async for part in provider(name).stream(request)]

    return parts
