"""What the user is told of a chat's instructions. What is not approved is counted, never named."""

from collections import Counter

from loomweb.base.wording import counted
from loomweb.instructions.approved import Instructions
from loomweb.instructions.reading import BODY_BYTES
from loomweb.instructions.sources.catalog import ADDABLE, how_many, summary_of

REASONS = {
    "untrusted": "this directory is not trusted",
    "changed": "changed since approval",
    "barred": "barred by an admin's rule",
    "recalled": "recalled by an admin",
}


def context_line(instructions: Instructions) -> str:
    parts = ["user AGENTS.md"] if instructions.user_notes else []
    if instructions.project_notes:
        parts.append("project AGENTS.md (trusted)")
    elif any(item.source == "notes" for item in instructions.withheld):
        parts.append("project AGENTS.md (not loaded — untrusted)")
    added = [item for item in instructions.project if item.source in ADDABLE]
    if named := [item for item in added if item.kind != "skill"]:
        parts.append(f"{summary_of(named)} (trusted)")
    sources = Counter(map(instructions.source, instructions.skills.values()))
    parts.append(f"skills: {sources['global']} global, {sources['project']} repo")
    if sources["library"]:
        parts[-1] += f", {sources['library']} library"
    return "context: " + " · ".join(parts)


def warnings_for(instructions: Instructions) -> list[str]:
    warnings = []
    skills: Counter[tuple[str, str]] = Counter()
    others: Counter[tuple[str, str]] = Counter()
    for item in instructions.withheld:
        if item.source != "skills":
            others["mcp_tools" if item.kind == "mcp_tools" else item.source, item.reason] += 1
        else:
            skills[folder_of(item.path, instructions.skill_dirs), item.reason] += 1
    for (source, reason), count in others.items():
        is_tools = source == "mcp_tools"
        these = counted(count, "MCP tool list") if is_tools else how_many(count, source)
        # A list appears only after its server was approved, so the directory is not the cause.
        why = "not approved" if is_tools and reason == "untrusted" else REASONS[reason]
        warnings.append(f"{these} {'was' if count == 1 else 'were'} not loaded: {why}")
    for (folder, reason), count in sorted(skills.items()):
        these = f"1 skill in {folder} was" if count == 1 else f"{count} skills in {folder} were"
        warnings.append(f"{these} not loaded: {REASONS[reason]}")
    if count := instructions.held:
        held = f"{counted(count, 'item')} changed while a command ran"
        warnings.append(f"{held}: following does not cover that, so it takes a review")
    if instructions.error:
        warnings.append(instructions.error)
    if count := instructions.problems:
        warnings.append(f"{counted(count, 'item')} could not be read: the review page says why")
    warnings += instructions.own_problems
    warnings += [f"your {item.path} was recalled by an admin" for item in instructions.recalled]
    for notes in (instructions.user_notes, instructions.project_notes):
        if notes and notes.cut:
            whose = "your" if notes is instructions.user_notes else "the project's"
            warnings.append(f"{whose} AGENTS.md was cut at {BODY_BYTES // 1024} KiB")
    for notes in instructions.all_notes:
        if notes.cut and notes is not instructions.project_notes:
            warnings.append(f"{notes.path} was cut at {BODY_BYTES // 1024} KiB")
    return warnings


def folder_of(path: str, skill_dirs: tuple[str, ...]) -> str:
    """The path as the project's settings spell it: a repository must not word a notice."""
    folder = path.rpartition("/")[0].lower()
    return next((named for named in skill_dirs if named.lower() == folder), "this project")
