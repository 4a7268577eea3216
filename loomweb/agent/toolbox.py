"""The tools that the model is given. A new tool is added here."""

from collections.abc import Mapping
from typing import Any

from loomweb.agent.tool import Tool
from loomweb.agent.tools import bash, jobs, list_files, plan, read, search, skills, submit, write

Tools = Mapping[str, Tool[Any, Any]]

STANDARD: list[Tool[Any, Any]] = [
    read.READ_FILE,
    list_files.LIST_FILES,
    search.SEARCH,
    skills.SKILL_LIST,
    skills.SKILL_GET,
    write.WRITE_FILE,
    write.EDIT_FILE,
    bash.BASH,
    plan.UPDATE_PLAN,
]
FOR_JOBS: Tools = {tool.name: tool for tool in (jobs.JOB_OUTPUT, jobs.JOB_STOP)}


def tools_for(output_schema: Mapping[str, Any] | None = None) -> Tools:
    extra = [] if output_schema is None else [submit.submit_tool(output_schema)]
    return {tool.name: tool for tool in (*STANDARD, *extra)}
