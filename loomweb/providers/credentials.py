"""Where a model server is, and the key for it. The catalog passes these to a provider."""

import os
from dataclasses import dataclass, field

# For each provider: the variables that its service's own client reads, as `Credentials` has them.
VARIABLES = {
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
}


@dataclass(frozen=True)
class Credentials:
    url: str = ""  # empty for the service's usual address
    key: str = field(default="", repr=False)
    token: str = field(default="", repr=False)  # Anthropic takes one beside or in place of a key

    def __bool__(self) -> bool:
        return any((self.url, self.key, self.token))


def server_credentials(provider: str) -> Credentials:
    return Credentials(*(os.environ.get(name, "").strip() for name in VARIABLES[provider]))
