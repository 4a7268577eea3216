from loomweb.agent.tool import Input, Output, Tool
from loomweb.base.wording import counted
from loomweb.instructions.prompt import menu_line, skill_message
from loomweb.instructions.skill_file import skill_name
from loomweb.sandbox.workspace import ToolError, Workspace


class SkillList(Input):
    pass


def skill_list(arguments: SkillList, workspace: Workspace) -> Output:
    skills = workspace.instructions.skills.values()
    # Every name is given; descriptions are shortened to fit.
    share = workspace.room // max(len(skills), 1)
    lines = [menu_line(skill)[: max(share, len(skill.name) + 2)] for skill in skills]
    if withheld := sum(item.kind == "skill" for item in workspace.instructions.withheld):
        lines.append(f"[not approved: {counted(withheld, 'more skill')}]")
    digests = workspace.instructions.digests.intersection(skill.digest for skill in skills)
    return Output(text="\n".join(lines) or "(no skills)", digests=tuple(sorted(digests)))


class SkillGet(Input):
    name: str


def skill_get(arguments: SkillGet, workspace: Workspace) -> Output:
    instructions = workspace.instructions
    if (skill := instructions.skills.get(skill_name(arguments.name.strip()))) is None:
        raise ToolError("no such skill is loaded: see skill_list")
    if not skill.model_invocable:
        raise ToolError(f"only the user can load this skill: ask them for /skill:{skill.name}")
    digests = tuple(instructions.digests & {skill.digest})
    return Output(text=skill_message(skill), digests=digests, skill=skill.name)


SKILL_LIST = Tool("skill_list", "List all skills.", SkillList, skill_list, safe=True)
SKILL_GET = Tool("skill_get", "Load a skill's instructions.", SkillGet, skill_get, safe=True)
