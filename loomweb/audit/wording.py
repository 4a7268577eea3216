"""A record's details in words. Records are sealed, so every shape ever stored must read well."""

from typing import Any

LABELS = {"skill_dirs": "skill folders", "by_admin": "as an admin", "user": "about"}
# The details that a list of records shows first, and without a label.
TELLING = (
    *("comment", "answer", "summary", "user", "role", "email", "label", "rule"),
    *("path", "folder", "url", "branch", "chat", "model"),
)


def part(details: dict[str, Any], key: str) -> dict[str, Any]:
    """An altered record may hold anything in place of an object."""
    value = details.get(key)
    return value if isinstance(value, dict) else {}


def label_of(key: str) -> str:
    return LABELS.get(key, key.replace("_", " "))


def in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(in_words, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{label_of(key)}: {in_words(value[key])}" for key in value) or "none"
    return "none" if value in (None, "") else str(value)


def facts_of(details: dict[str, Any]) -> dict[str, str]:
    """By key. A value whose old one is under `was` reads "old → new"."""
    plain = {k: v for k, v in details.items() if k not in ("previous", "settings", "was")}
    was, facts = part(details, "was"), {}
    for key, value in (plain | part(details, "settings")).items():
        if key in was:
            facts[key] = f"{in_words(was[key])} → {in_words(value)}"
        elif value != "":
            facts[key] = in_words(value)
    return facts


def note_of(details: dict[str, Any]) -> str:
    facts = facts_of(details)
    settings = [
        f"{label_of(key)}: {facts[key]}" for key in part(details, "settings") if key in facts
    ]
    if "chat" in facts:
        facts["chat"] = f"chat {facts['chat'][:8]}"
    telling = [facts[key] for key in TELLING if key in facts]
    return " · ".join(settings + telling)
