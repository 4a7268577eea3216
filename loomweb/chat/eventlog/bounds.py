"""Cuts an event's long texts. Earlier releases logged events of any size."""

import json
from typing import Any

from loomweb.instructions.abridging import abridged, ends_of


def parsed_within(frame: str, characters: int) -> dict[str, Any]:
    return dict(within(json.loads(frame), characters))


def within(value: Any, characters: int, is_diff: bool = False) -> Any:
    """Each string keeps about so many characters, and says what it lacks."""
    if isinstance(value, str):
        if is_diff:
            return abridged(value)
        return value if len(value) <= characters else ends_of(value, characters // 3)
    if isinstance(value, list | tuple):
        return [within(member, characters) for member in value]
    if isinstance(value, dict):
        diff = "text" if value.get("kind") == "diff" else "diff"
        return {key: within(member, characters, key == diff) for key, member in value.items()}
    return value
