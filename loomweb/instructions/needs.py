"""What a skill or command expects of another agent, and Loomweb lacks."""

import re
from collections.abc import Iterator

from loomweb.instructions.hidden import made_visible
from loomweb.instructions.imports import mentions
from loomweb.instructions.items import Skill
from loomweb.instructions.skill_file import FENCE

NO_SUB_AGENTS = "Loomweb has none, so the work is done in the chat"
SUB_AGENTS = re.compile(
    r"\bsubagent_type\b|\b(?:Task|Agent)`? tool\b|(?<!\S)@agent-\w|\bSubagent \("
    r"|(?i:(?<!not )(?<!n't )(?<!never )"
    r"\b(?:(?:dispatch|spawn|launch|invoke|delegate|use|run|start)\b"
    r"[^.:;\n]{0,40}?(?<!for )(?<!not a )\bsub-?agents?"
    r"|(?:dispatch|spawn|launch) (?:[\w-]{1,30} ){0,4}agents?)\b(?!-))"
)
TOOLS = re.compile(
    r"(?<![\w./-])(?:AskUserQuestion|Task(?:Create|Update)|WebFetch|WebSearch"
    r"|NotebookEdit|E(?:nter|xit)PlanMode)\b"
)
UNFILLED = re.compile(r"\$\{(?:CLAUDE_(?:SESSION_ID|EFFORT|PLUGIN_DATA)|user_config\.\w{1,60})\}")
PLUGIN_FILE = re.compile(r"\$\{?CLAUDE_PLUGIN_ROOT\}?\"?/([\w./-]{1,200}+)")
FILE_NAME = re.compile(r"^\$|/$|(?:^|/)[^/]*\.[a-zA-Z]\w{0,4}$")


def needs_of(skill: Skill, keys: dict[str, str], text: str) -> Iterator[tuple[int, str]]:
    """Each is said once, with its first line. `text` is the main file, and `keys` its head."""

    def line_at(position: int) -> int:
        return text.count("\n", 0, position) + 1

    def line_of(key: str) -> int:
        found = re.search(rf"""^[ \t"']*+{key}\b""", text, re.M | re.I)
        return line_at(found.start()) if found else 1

    opening = FENCE.match(text)
    closing = opening and FENCE.search(text, opening.end() + 1)
    start = len(text) - len(text[closing.end() if closing else 0 :].lstrip())
    text = text[: start + len(skill.body)]  # the model never sees what is cut
    if keys.get("context", "").lower() == "fork" or keys.get("agent"):
        key = "agent" if keys.get("agent") else "context"
        yield line_of(key), f"needs a sub-agent to run in; {NO_SUB_AGENTS}"
    elif found := SUB_AGENTS.search(text, start):
        yield line_at(found.start()), f"needs sub-agents; {NO_SUB_AGENTS}"
    if keys.get("hooks", "") not in ("", "{}", "[]"):
        yield line_of("hooks"), "needs hooks; Loomweb runs none, so what they enforce is not done"
    if (model := keys.get("model", "")).lower() not in ("", "inherit"):
        yield line_of("model"), f"needs the model {made_visible(model[:80])}; the chat's is used"
    if found := TOOLS.search(text, start):
        yield line_at(found.start()), f"needs tools that Loomweb lacks: {listed(TOOLS, skill)}"
    if found := UNFILLED.search(text, start):
        yield line_at(found.start()), f"needs {listed(UNFILLED, skill)}, which is not filled in"
    for found in PLUGIN_FILE.finditer(text, start):
        if not f"{found[1]}/".startswith(f"skills/{skill.directory.name}/"):
            message = f"needs its plugin's {found[1]}, which is no part of what you approve here"
            yield line_at(found.start()), message
            break
    named = mentions(skill.body) if skill.source == "commands" else ()
    if name := next(filter(FILE_NAME.search, named), None):
        message = f"needs @{made_visible(name[:200])} attached; the model must read it by itself"
        yield line_at(max(text.find(f"@{name}", start), 0)), message


def listed(pattern: re.Pattern[str], skill: Skill) -> str:
    return made_visible(", ".join(dict.fromkeys(pattern.findall(skill.body)))[:200])
