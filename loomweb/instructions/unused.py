"""Tells by its path that a file is meant for an agent, and why Loomweb does not use it."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from loomweb.base.nofollow import open_file

SETTINGS_BYTES = 1024 * 1024


class Kind(NamedTuple):
    noun: str
    fate: str


KINDS = {
    "hooks": Kind("hook file", "Loomweb runs no hooks"),
    "settings": Kind("settings file", "a repository sets no permission or option here"),
    "agents": Kind("sub-agent", "Loomweb has no sub-agents"),
    "other": Kind("other file", "Loomweb does not read them as instructions"),
}


class Unused(NamedTuple):
    path: str
    source: str  # one of `KINDS`
    reason: str


TOOLS = (
    "agents?|aider|amazonq|amp|augment|claude|cline|codebuddy|codex|continue|copilot|cursor|devin"
    "|factory|gemini|goose|junie|kilocode|kiro|loom|opencode|openhands|pi|qwen|roo|trae|windsurf"
)
HOME = rf"(^|/)\.({TOOLS})/"  # an agent's own folder
ENDINGS = (".md", ".mdc", ".json", ".jsonc")  # of all that `PATTERNS` finds outside dotted names
SETTINGS_WITH_HOOKS = re.compile(r"(^|/)\.(claude|gemini)/settings(\.local)?\.json$", re.I)
PLUGIN = re.compile(r"(^|/)(\.[a-z]+-plugin|\.github/plugin)/[^/]+$", re.I)
PLUGIN_PARTS = {"agents": "agents", "hooks": "hooks", "commands": "other", "rules": "other"}
IN_A_PLUGIN = "it belongs to a plugin, and Loomweb reads only a plugin’s skills"

# The first that fits counts. Without a reason, the kind's fate is the reason.
PATTERNS = [
    (re.compile(pattern, re.I), source, reason or KINDS[source].fate)
    for pattern, source, reason in (
        (rf"({HOME}|^\.github/)hooks/|(^|/)hooks\.json$", "hooks", ""),
        (rf"({HOME}|^\.github/)(agents?|chatmodes|droids)/|\.(agent|chatmode)\.md$", "agents", ""),
        (
            r"(^|/)(\.?mcp|mcp[-_](config|servers|settings))\.jsonc?$",
            "other",
            "Loomweb takes MCP servers only from the .mcp.json at the project’s top",
        ),
        (
            rf"{HOME}(settings|config|environment|cli)\.\w+$|(^|/)opencode\.jsonc?$"
            r"|^\.github/workflows/copilot-setup-steps\.ya?ml$"
            rf"|(^|/)\.(aider\.conf\.yml|roomodes|({TOOLS}|ai|codeium)(indexing)?ignore)$",
            "settings",
            "",
        ),
        (
            r"/\.(claude|cursor)/(commands|rules)/|/\.github/(copilot-instructions\.md|instructions/)",
            "other",
            "commands and rules are read only at the project’s top: add this folder as a project",
        ),
        (
            r"^\.(claude|cursor)/(commands|rules)/|^\.github/instructions/",
            "other",
            "only Markdown files there are commands or rules",
        ),
        (
            r"(^|/)(\.(cursor|windsurf|cline|roo|)rules(/|$)|\.goosehints$|copilot-instructions\.md$)"
            r"|(^|/)(?-i:AGENT|GEMINI|QWEN|WARP|CRUSH|(AGENTS|CLAUDE)\.(local|override))\.md$",
            "other",
            "these are notes for another agent: put them in an AGENTS.md, or import them by @path",
        ),
        (
            r"^\.github/prompts/|\.prompt\.md$",
            "other",
            "it is a Copilot prompt: Loomweb reads commands in .claude and .cursor",
        ),
        (r"\.instructions\.md$|\.mdc$", "other", "it lies outside the folders for rules"),
        (rf"(^|/)\.[a-z]+-plugin/|{PLUGIN.pattern}", "other", IN_A_PLUGIN),
        (r"(^|/)(agents|claude)\.md$", "other", "Loomweb does not read notes from there"),
        (rf"{HOME}|^\.github/skills/", "other", "it is no source that Loomweb knows"),
    )
]


def plugins_in(files: list[str]) -> set[str]:
    """The folders that hold a plugin's manifest; the project's top is the empty one."""
    manifests = (PLUGIN.search(path) for path in files if "plugin/" in path)
    return {found.string[: found.start()] for found in manifests if found}


def classified(root: Path, path: str, plugins: set[str]) -> list[Unused]:
    """Empty for an ordinary file. One file can hold both hooks and settings."""
    if "/." not in f"/{path}" and not path.lower().endswith(ENDINGS):
        return in_a_plugin(path, plugins)  # most of a large tree is spared the patterns
    if SETTINGS_WITH_HOOKS.search(path):
        keys = keys_in(root / path) - {"$schema"}
        holds = {"hooks": "hooks" in keys, "settings": keys != {"hooks"}}
        return [Unused(path, source, KINDS[source].fate) for source in holds if holds[source]]
    for pattern, source, reason in PATTERNS:
        if pattern.search(path):
            return [Unused(path, source, reason)]
    return in_a_plugin(path, plugins)


def in_a_plugin(path: str, plugins: set[str]) -> list[Unused]:
    parts = path.split("/") if plugins else []
    for depth, part in enumerate(parts[:-1]):
        if (source := PLUGIN_PARTS.get(part)) and "/".join(parts[:depth]) in plugins:
            return [Unused(path, source, IN_A_PLUGIN if source == "other" else KINDS[source].fate)]
    return []


def keys_in(path: Path) -> set[str]:
    try:
        with open_file(path) as file:
            settings = json.loads(file.read(SETTINGS_BYTES))
    except (OSError, ValueError, RecursionError):
        return set()
    return set(settings) if isinstance(settings, dict) else set()
