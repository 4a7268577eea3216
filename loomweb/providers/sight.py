"""Whether a model sees pictures. None means that only a try can tell."""

import re
from typing import Any

BLIND = re.compile(r"gpt-(3\.5|oss)|gpt-4(-0\d+)?$|o[13]-mini|deepseek-(chat|reasoner)|codestral")
SEEING = re.compile(r"claude-|gemini-|gpt-(4o|4\.|[5-9])|o[134]\b")


def known_to_see(model: str) -> bool | None:
    name = model.lower().rpartition("/")[2]
    return False if BLIND.match(name) else True if SEEING.match(name) else None


def said_to_see(facts: dict[str, Any], otherwise: bool | None) -> bool | None:
    """From a server's description of a model."""
    match facts:
        case {"modalities": {"vision": bool(sees)}} | {"capabilities": {"vision": bool(sees)}}:
            return sees  # llama.cpp, Mistral
        case {"architecture": {"input_modalities": list(kinds)}}:  # OpenRouter
            return "image" in kinds
        case {"type": "vlm" | "llm" as kind}:  # LM Studio
            return bool(kind == "vlm")
    return otherwise
