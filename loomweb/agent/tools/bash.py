import math
from dataclasses import replace

from pydantic import Field

from loomweb.agent.running import Command, run_command
from loomweb.agent.tool import Input, Output, Preview, Tool
from loomweb.agent.tools.jobs import jobs_of
from loomweb.base.errors import BadInput
from loomweb.sandbox import hosts, launching
from loomweb.sandbox.jobs import Outcome, Running
from loomweb.sandbox.skill_variables import names_or_runs_in
from loomweb.sandbox.workspace import ToolError, Workspace

USUAL_SECONDS = 120
MOST_SECONDS = 3600
UNCONFINED = "bash without a sandbox"  # a grant of its own
RECALLED = "not run: it uses a skill that an admin has recalled. Do not use its files another way"
JOB_STARTED = " started. Use job_output and job_stop."


class Bash(Input):
    command: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    cwd: str | None = None
    timeout: float | None = Field(None, gt=0, description=f"seconds, default {USUAL_SECONDS}")
    background: bool | None = Field(None, description="true to keep a server running")
    network: bool | None = Field(None, description="true if it needs the network")
    hosts: list[str] | None = Field(None, max_length=20, description="hosts that were refused")
    unsandboxed: bool | None = Field(None, description="true only if the sandbox prevented it")


def is_confined(arguments: Bash, workspace: Workspace) -> bool:
    reach, error = workspace.reach, launching.why_unavailable()
    if arguments.unsandboxed and reach.team and not error:
        raise ToolError("a team server runs no command outside the sandbox")
    if error and not reach.unsandboxed:
        raise ToolError(
            f"commands are off, since no sandbox works ({error}); an admin can fix that"
        )
    return not (error or arguments.unsandboxed)


def preview(arguments: Bash, workspace: Workspace) -> Preview:
    folder, cautions = workspace.readable(arguments.cwd or "."), []
    for recalled in workspace.instructions.recalled_folders:
        if names_or_runs_in(arguments.command, folder, recalled, workspace.root):
            raise ToolError(RECALLED)
    if not (confined := is_confined(arguments, workspace)):
        why = (
            f"No sandbox works here ({launching.why_unavailable()})"
            if launching.why_unavailable()
            else "Outside the sandbox"
        )
        cautions.append(f"{why}: it can read and change all that the server's user can.")
    if arguments.network:
        cautions.append("It asks for the network, this machine's own services included.")
    asked = hosts_in(arguments) if confined and not arguments.network else ()
    if local := ", ".join(filter(hosts.is_local, asked)):
        cautions.append(f"On the server's own machine or network, not the chat's: {local}.")
    return Preview(
        summary=("Start a background job" if arguments.background else "Run a command")
        + (f" in {workspace.shown(folder)}" if folder != workspace.root else ""),
        command=arguments.command,
        folder=str(folder),
        cautions=tuple(cautions),
        always_asks=bool(arguments.network or arguments.unsandboxed),
        approver_only=bool(arguments.unsandboxed),
        grant=UNCONFINED if launching.why_unavailable() else "",
        confined=confined,
        network=bool(arguments.network),
        hosts=asked,
    )


def hosts_in(arguments: Bash) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(map(hosts.checked, arguments.hosts or ())))
    except BadInput as error:
        raise ToolError(str(error)) from error


def seconds_for(arguments: Bash) -> float:
    if arguments.background:
        return arguments.timeout or math.inf
    return min(arguments.timeout or USUAL_SECONDS, MOST_SECONDS)


async def bash(arguments: Bash, workspace: Workspace) -> Output:
    folder = workspace.readable(arguments.cwd or ".")
    if not folder.is_dir():
        return Output(
            text=f"exit status 126\n{arguments.cwd} is not a directory", failed=True, status=126
        )
    confined, network = is_confined(arguments, workspace), bool(arguments.network)
    asked = hosts_in(arguments) if confined and not network else ()
    command = Command(arguments.command, folder, seconds_for(arguments), confined, network, asked)
    if not arguments.background:
        return await run_command(command, workspace)

    async def work(job: Running) -> Outcome:
        ended = await run_command(command, replace(workspace, stopped=job.stopped), job)
        return Outcome(ended.status, ended.text, ended.reached, ended.refused)

    number = await jobs_of(workspace).start(arguments.command, work, workspace.reach)
    return Output(text=f"job {number}{JOB_STARTED}", unwatched=True)


BASH = Tool(
    "bash",
    "Run a command in a new shell, with no stdin. Installs, ~ and /tmp last for the chat.",
    Bash,
    bash,
    preview=preview,
    runs_commands=True,
)
