"""A checklist that the page shows, and that outlasts a summary."""

from collections.abc import Sequence

from pydantic import Field

from loomweb.agent.events import Event, Plan, Step, ToolCall, ToolResult
from loomweb.agent.tool import Input, Output, Tool
from loomweb.sandbox.workspace import Workspace

MOST_STEPS = 30


class UpdatePlan(Input):
    plan: tuple[Step, ...] = Field(max_length=MOST_STEPS)


async def update_plan(arguments: UpdatePlan, workspace: Workspace) -> Output:
    plan = Plan(steps=arguments.plan)
    return Output(text=f"{plan.done} of {len(plan.steps)} steps are completed.")


def plan_after(call: ToolCall, events: Sequence[Event]) -> list[Event]:
    result = events[-1]
    if call.name != UPDATE_PLAN.name or type(result) is not ToolResult or result.failed:
        return []
    return [Plan(steps=UpdatePlan.model_validate(call.arguments).plan)]


UPDATE_PLAN = Tool(
    "update_plan", "Set the whole checklist of a long task.", UpdatePlan, update_plan, safe=True
)
