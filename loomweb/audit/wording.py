"""A record's details in words. Records are sealed, so every shape ever stored must read well."""

from typing import Any

from loomweb.audit import kinds

LABELS = {
    "skill_dirs": "skill folders",
    "sources": "added sources",
    "by_admin": "as an admin",
    "user": "about",
    "allows_auto": "auto mode allowed",
    "diff": "diff’s SHA-256",
    "network": "the whole network",
    "hosts": "hosts asked for",
    "reached": "hosts reached",
    "refused": "hosts refused",
    "started": "its call’s record",
    "status": "exit status",
    "changed": "paths changed",
}
# Lists of up to 200 entries, of which a change shows only what came and went.
LONG_LISTS = ("allowed_hosts", "command_rules")
# The details that a list of records shows first, and without a label.
TELLING = (
    *("comment", "answer", "error", "skill", "how", "mode", "summary", "command"),
    *("allowed_by", "refused_by", "user", "role", "email", "label", "rule"),
    *("path", "folder", "url", "remote", "branch", "commit", "chat", "model"),
    "server",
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
    if isinstance(value, dict) and value.keys() == {"command", "effect"}:
        return f"{value['effect']} `{value['command']}`"
    if isinstance(value, dict):
        return ", ".join(f"{label_of(key)}: {in_words(value[key])}" for key in value) or "none"
    return "none" if value in (None, "") else str(value)


def difference(old: list[object], new: list[object]) -> str:
    added, removed = [e for e in new if e not in old], [e for e in old if e not in new]
    changes = {"added": added, "removed": removed}
    said = [f"{verb} {in_words(entries)}" for verb, entries in changes.items() if entries]
    return "; ".join(said) or "reordered"


def facts_of(details: dict[str, Any]) -> dict[str, str]:
    """By key. A value whose old one is under `was` reads "old → new"."""
    plain = {k: v for k, v in details.items() if k not in ("previous", "settings", "was")}
    was, facts = part(details, "was"), {}
    for key, value in (plain | part(details, "settings")).items():
        if key in LONG_LISTS and isinstance(value, list) and isinstance(was.get(key), list):
            facts[key] = difference(was[key], value)
        elif key == "changed" and value is None:
            facts[key] = "not known"
        elif key in was:
            facts[key] = f"{in_words(was[key])} → {in_words(value)}"
        elif value != "":
            facts[key] = in_words(value)
    return facts


def note_of(details: dict[str, Any]) -> str:
    facts = facts_of(details)
    settings = [
        f"{label_of(key)}: {facts[key]}" for key in part(details, "settings") if key in facts
    ]
    if "command" in facts:
        facts.pop("summary", "")
    if "allowed_by" in facts:
        facts.pop("folder", "")
    if "chat" in facts:
        facts["chat"] = f"chat {facts['chat'][:8]}"
    if "commit" in facts:
        facts["commit"] = " → ".join(commit[:8] for commit in facts["commit"].split(" → "))
    for key in facts.keys() & {"mode", "allowed_by", "refused_by"}:
        facts[key] = f"{label_of(key)} {facts[key]}"
    if "every_project" in facts:
        facts["skill"] = subscription_in(details)
    telling = [facts[key] for key in TELLING if key in facts]
    return " · ".join(settings + telling)


def subscription_in(details: dict[str, Any]) -> str:
    library = str(details.get("library")).rpartition("/")[2]
    what = f"{details['skill']} from" if details.get("skill") else "all of"
    whom = ", for every project" if details.get("every_project") else ""
    return f"{what} the library {library}{whom}"


def outcome_of(kind: str, details: dict[str, Any]) -> str:
    if kind == kinds.CUT_OFF:
        return "cut off: outcome unknown"
    if kind == kinds.NOT_RUN:
        return "not run: the turn ended first"
    status, why = details.get("status"), str(details.get("why") or "")
    said = [why, "" if status is None else f"exit status {status}"]
    # A command that succeeds with no exit status has become a job.
    success = "started" if (kind, details.get("tool")) == (kinds.ENDED, "bash") else "done"
    return ", ".join(filter(None, said)) or ("failed" if details.get("failed") else success)


def effects_of(details: dict[str, Any]) -> list[tuple[str, str]]:
    """What a call or a job changed and reached, by label."""
    effects, count, paths = [], details.get("changed", 0), details.get("paths")
    if not isinstance(count, int):
        effects.append(("changed", "not known"))
    elif count and isinstance(paths, list) and paths:
        more = f" and {count - len(paths):,} more" if count > len(paths) else ""
        effects.append(("changed", f"{in_words(paths)}{more}"))
    elif count:
        effects.append(("changed", f"{count:,} awaiting review"))
    hosts = (key for key in ("reached", "refused", "more_hosts") if details.get(key))
    return effects + [(label_of(key), in_words(details[key])) for key in hosts]
