"""Runs an allowed command, between its snapshots and inside its network and guard."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path

from loomweb.agent.tool import Output
from loomweb.changes import recording
from loomweb.changes.snapshots import Snapshot
from loomweb.sandbox import launching, shell, stragglers
from loomweb.sandbox.breaches import stopped_on_a_breach
from loomweb.sandbox.guard import Guard
from loomweb.sandbox.jobs import Running
from loomweb.sandbox.network.private import joined
from loomweb.sandbox.skill_variables import skill_variables
from loomweb.sandbox.stopping import Stopped
from loomweb.sandbox.workspace import ToolError, Workspace

TRIPPED = re.compile("read-only file system|resource busy", re.IGNORECASE)
UNWATCHED = "/undo will not cover this command"


@dataclass(frozen=True)
class Command:
    text: str
    folder: Path
    seconds: float
    confined: bool
    network: bool  # the whole network, in place of the chat's own
    hosts: tuple[str, ...]  # allowed for this command alone


async def run_command(command: Command, workspace: Workspace, job: Running | None = None) -> Output:
    """A job keeps its own output, so its text is only the notes."""
    confined, seconds = command.confined, command.seconds
    notes: list[str] = []
    try:
        # Over a job's life, its changes cannot be told from everyone else's.
        before = None if job else await asyncio.to_thread(snapshot, workspace, notes)
    except Stopped:
        text = f"exit status {shell.STOPPED}{shell.WHY_STOPPED}"
        return Output(text=text, failed=True, status=shell.STOPPED)
    guard = await asyncio.to_thread(guard_for, workspace) if confined else None
    launch = await asyncio.to_thread(
        launching.launch, workspace, command.folder, confined, command.network
    )
    launch.environment.update(skill_variables(command.text, command.folder, workspace.instructions))
    private = confined and not command.network
    async with (
        joined(workspace.reach, command.hosts, private) as link,
        stopped_on_a_breach(job, guard),
    ):
        if job:
            job.notes = link.notes
        ended = await shell.run(link.around(launch), command.text, seconds, workspace, job)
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
    if (shelf := workspace.instructions.shelf) and str(shelf) in errors:
        return ["a library's skill is read-only: write to the project or /tmp, or copy it there"]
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
    except Stopped:
        raise
    except (ToolError, OSError) as error:
        notes.append(f"{UNWATCHED}: {error}")
        return None


def edits_since(before: Snapshot, workspace: Workspace, notes: list[str]) -> str:
    try:
        return recording.after_command(before, workspace)
    except (ToolError, OSError) as error:
        notes.append(f"{UNWATCHED}: {error}")
        return ""
