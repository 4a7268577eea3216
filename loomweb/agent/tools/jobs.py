"""Offered only in a chat that has had a job, since every schema delays a reply's first word."""

from pydantic import Field

from loomweb.agent.tool import Input, Output, Tool
from loomweb.sandbox.jobs import Jobs
from loomweb.sandbox.workspace import ToolError, Workspace


class OfJob(Input):
    job: int = Field(ge=1, lt=2**31)


def jobs_of(workspace: Workspace) -> Jobs:
    if workspace.jobs is None:
        raise ToolError("no background job can run here")
    return workspace.jobs


async def job_output(arguments: OfJob, workspace: Workspace) -> Output:
    return Output(text=await jobs_of(workspace).read(arguments.job, workspace.room))


async def job_stop(arguments: OfJob, workspace: Workspace) -> Output:
    return Output(text=await jobs_of(workspace).stop(arguments.job, workspace.room))


JOB_OUTPUT = Tool("job_output", "Read a job's new output.", OfJob, job_output, safe=True)
JOB_STOP = Tool("job_stop", "Stop a job.", OfJob, job_stop, safe=True)
