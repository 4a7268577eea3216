from loomweb.agent.tool import Input, Output, Tool
from loomweb.base.wording import counted
from loomweb.instructions.items import Skill
from loomweb.instructions.prompt import menu_line, skill_message
from loomweb.instructions.skill_file import skill_name
from loomweb.instructions.skill_search import ranked
from loomweb.sandbox.workspace import ToolError, Workspace

MOST_FOUND = 10


class SkillList(Input):
    query: str | None = None


def skill_list(arguments: SkillList, workspace: Workspace) -> Output:
    skills = list(workspace.instructions.skills.values())
    if query := (arguments.query or "").strip():
        lines, skills = best_matches(ranked(skills, query), workspace.room)
    else:
        # Every name is given; descriptions are shortened to fit.
        share = workspace.room // max(len(skills), 1)
        lines = [menu_line(skill)[: max(share, len(skill.name) + 2)] for skill in skills]
    if withheld := sum(item.kind == "skill" for item in workspace.instructions.withheld):
        lines.append(f"[not approved: {counted(withheld, 'more skill')}]")
    digests = workspace.instructions.digests.intersection(skill.digest for skill in skills)
    return Output(
        text="\n".join(lines) or "(no skills)",
        digests=tuple(sorted(digests)),
        global_contents=workspace.instructions.global_contents(skills),
    )


def best_matches(found: list[Skill], room: int) -> tuple[list[str], list[Skill]]:
    """The lines, and the skills that they show. The first is shown whatever its length."""
    if not found:
        return ["No skill matches. Try other words, or no query for every name."], []
    shown = found[:MOST_FOUND]
    while shown[1:] and sum(len(menu_line(skill)) + 1 for skill in shown) > room:
        shown.pop()
    more = [f"[{len(found) - len(shown)} more match less well]"] if found[len(shown) :] else []
    return [*map(menu_line, shown), *more], shown


class SkillGet(Input):
    name: str


def skill_get(arguments: SkillGet, workspace: Workspace) -> Output:
    instructions = workspace.instructions
    if (skill := instructions.skills.get(skill_name(arguments.name.strip()))) is None:
        raise ToolError("no such skill is loaded: see skill_list")
    if not skill.model_invocable:
        raise ToolError(f"only the user can load this skill: ask them for /skill:{skill.name}")
    digests = tuple(instructions.digests & {skill.digest})
    text = skill_message(skill, project=instructions.root)
    own = instructions.global_contents([skill])
    return Output(text=text, digests=digests, global_contents=own, skill=skill.name)


SKILL_LIST = Tool(
    "skill_list",
    "List all skills, or find some by the words of a query.",
    SkillList,
    skill_list,
    safe=True,
)
SKILL_GET = Tool("skill_get", "Load a skill's instructions.", SkillGet, skill_get, safe=True)
