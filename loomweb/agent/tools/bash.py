import asyncio
import math
import re
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from loomweb.agent.tool import Input, Output, Preview, Tool
from loomweb.agent.tools.jobs import jobs_of
from loomweb.base.errors import BadInput
from loomweb.changes import recording
from loomweb.changes.snapshots import Snapshot
from loomweb.sandbox import hosts, launching, shell, stragglers
from loomweb.sandbox.breaches import stopped_on_a_breach
from loomweb.sandbox.guard import Guard
from loomweb.sandbox.jobs import Outcome, Running
from loomweb.sandbox.network.private import joined
from loomweb.sandbox.workspace import ToolError, Workspace

USUAL_SECONDS = 120
MOST_SECONDS = 3600
UNCONFINED = "bash without a sandbox"  # a grant of its own
UNWATCHED = "/undo will not cover this command"
JOB_STARTED = " started. Use job_output and job_stop."
TRIPPED = re.compile("read-only file system|resource busy", re.IGNORECASE)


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
    if not (confined := is_confined(arguments, workspace)):
        why = (
            f"No sandbox works here ({launching.why_unavailable()})"
            if launching.why_unavailable()
            else "Outside the sandbox"
        )
        cautions.append(f"{why}: it can read and change all that the server's user can.")
    if arguments.network:
        cautions.append("It asks for the network, this machine's own services included.")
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
        hosts=hosts_in(arguments) if confined and not arguments.network else (),
    )


def hosts_in(arguments: Bash) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(map(hosts.checked, arguments.hosts or ())))
    except BadInput as error:
        raise ToolError(str(error)) from error


async def bash(arguments: Bash, workspace: Workspace) -> Output:
    folder = workspace.readable(arguments.cwd or ".")
    if not folder.is_dir():
        return Output(
            text=f"exit status 126\n{arguments.cwd} is not a directory", failed=True, status=126
        )
    if not arguments.background:
        return await run(arguments, workspace, folder)

    async def work(job: Running) -> Outcome:
        ended = await run(arguments, replace(workspace, stopped=job.stopped), folder, job)
        return Outcome(ended.status, ended.text, ended.reached, ended.refused)

    number = await jobs_of(workspace).start(arguments.command, work, workspace.reach)
    return Output(text=f"job {number}{JOB_STARTED}", unwatched=True)


async def run(
    arguments: Bash, workspace: Workspace, folder: Path, job: Running | None = None
) -> Output:
    """A job keeps its own output, so its text is only the notes."""
    confined = is_confined(arguments, workspace)
    seconds = min(arguments.timeout or USUAL_SECONDS, MOST_SECONDS)
    if job:
        seconds = arguments.timeout or math.inf
    notes: list[str] = []
    # Over a job's life, its changes cannot be told from everyone else's.
    before = None if job else await asyncio.to_thread(snapshot, workspace, notes)
    guard = await asyncio.to_thread(guard_for, workspace) if confined else None
    launch = await asyncio.to_thread(
        launching.launch, workspace, folder, confined, bool(arguments.network)
    )
    private = confined and not arguments.network
    async with (
        joined(workspace.reach, hosts_in(arguments) if private else (), private) as link,
        stopped_on_a_breach(job, guard),
    ):
        if job:
            job.notes = link.notes
        ended = await shell.run(link.around(launch), arguments.command, seconds, workspace, job)
    notes += link.notes()
    if ended.left_running:
        notes.append(stragglers.NOTE)
    if job and ended.why.startswith(shell.WHY_TIMED_OUT):
        job.stop(f"its timeout of {seconds:g} s passed")
    if ended.status:
        notes += workspace.reach.limits.notes_on(ended.output)
    if confined and TRIPPED.search(ended.output):
        notes += why_read_only(ended.output, workspace)
    if guard:
        notes += await asyncio.to_thread(guard.put_back)
    edits = await asyncio.to_thread(edits_since, before, workspace, notes) if before else ""
    lines = [] if job else [f"exit status {ended.status}{ended.why}", ended.output]
    lines += [f"[{note}]" for note in notes]
    return Output(
        text="\n".join(filter(None, lines)),
        failed=ended.status != 0,
        status=ended.status,
        edits=edits,
        unwatched=any(note.startswith(UNWATCHED) for note in notes),
        reached=link.reached,
        refused=link.refused,
    )


def guard_for(workspace: Workspace) -> Guard | None:
    reach = workspace.reach
    if reach.checkout:
        return None
    guard = Guard(reach.root, reach.team, reach.private, also=workspace.own_paths)
    # The mounts and the guard must go by the same look at the disk.
    workspace.git_paths = tuple(guard.git.protected)
    return guard


def why_read_only(output: str, workspace: Workspace) -> list[str]:
    errors = "\n".join(filter(TRIPPED.search, output.splitlines()))
    notes = []
    if workspace.reach.repository:
        notes.append(
            "the project is one package of a repository, and the sandbox protects the rest: git "
            "can read but not write. Leave commits to the user, or ask for a chat with a checkout"
        )
    elif workspace.git_paths:
        notes.append(
            "the sandbox protects git's hooks, configuration and .git files, which the user's own "
            "git obeys, and the folders that hold them cannot be moved or removed. Use `git -c "
            "key=value` for a setting. For the rest, ask the user, or for a chat with a checkout"
        )
    if any(path.name in errors for path in workspace.own_paths):
        notes.append("the sandbox protects what the user's global files link to: use edit_file")
    return notes or ["the sandbox protects what is outside the project: use the project, ~ or /tmp"]


def snapshot(workspace: Workspace, notes: list[str]) -> Snapshot | None:
    try:
        return recording.before_command(workspace)
    except (ToolError, OSError) as error:
        notes.append(f"{UNWATCHED}: {error}")
        return None


def edits_since(before: Snapshot, workspace: Workspace, notes: list[str]) -> str:
    try:
        return recording.after_command(before, workspace)
    except (ToolError, OSError) as error:
        notes.append(f"{UNWATCHED}: {error}")
        return ""


BASH = Tool(
    "bash",
    "Run a command in a new shell, with no stdin. Installs, ~ and /tmp last for the chat.",
    Bash,
    bash,
    preview=preview,
    runs_commands=True,
)
