import json
import os
import pickle
import signal
from collections import defaultdict
from itertools import filterfalse
from subprocess import TimeoutExpired
from typing import Any

from pydantic import Field

from loomweb.agent.files.globs import fitting
from loomweb.agent.files.listing import (
    MOST_RESULTS,
    NAMED,
    files_under,
    ignored_note,
    left_out,
    links_note,
)
from loomweb.agent.files.matching import Task
from loomweb.agent.tool import Input, Output, Tool
from loomweb.base.wording import counted
from loomweb.sandbox.apart import python_running
from loomweb.sandbox.stopping import run_child, stoppable
from loomweb.sandbox.workspace import LARGEST_FILE, ToolError, Workspace

LARGEST_SEARCHED = 4 * 1024 * 1024
SEARCH_SECONDS = 20
START = "from loomweb.agent.files.matching import main; main()"


class Search(Input):
    pattern: str = Field(min_length=1, max_length=2000, description="regular expression")
    path: str | None = None
    glob: str | None = Field(None, max_length=200)
    context: int | None = Field(None, ge=0, description="lines around each match")
    ignore_case: bool | None = None


def search(arguments: Search, workspace: Workspace) -> Output:
    with stoppable(workspace.stopped):
        return result_of(arguments, workspace)


def result_of(arguments: Search, workspace: Workspace) -> Output:
    found = files_under(arguments.path or ".", workspace)
    paths = fitting(arguments.glob, found, workspace)
    fits = found.served.keys() & paths if arguments.glob else found.served
    served = {path: found.served[path].file.content for path in sorted(fits)}
    task = Task(
        pattern=arguments.pattern,
        ignore_case=bool(arguments.ignore_case),
        context=arguments.context or 0,
        served=served,
        paths=list(filterfalse(served.__contains__, paths)) if served else paths,
        root=str(workspace.root),
        largest=LARGEST_FILE if paths == [found.base] else LARGEST_SEARCHED,
        most=MOST_RESULTS,
        room=workspace.room,
        seconds=SEARCH_SECONDS,
    )
    told, is_late = findings(task)
    lines = [line for _, shown, _ in told["match"] for line in shown]
    notes = ["there are more matches: narrow the search"] if told["more"] else []
    if is_late:
        notes.append(f"stopped after {SEARCH_SECONDS} seconds: narrow the search")
    encodings = [
        f"{workspace.shown(path)} is read as {label}" for path, _, label in told["match"] if label
    ]
    notes += encodings[:NAMED]
    if encodings[NAMED:]:
        notes.append(f"{len(encodings) - NAMED} more of these files are not UTF-8")
    too_large = (
        f", over {LARGEST_SEARCHED >> 20} MiB or, if given as path, {LARGEST_FILE >> 20} MiB"
    )
    notes += left_out("large file", told["large"], workspace, too_large)
    if not lines:
        if arguments.glob:
            notes.append(f"the glob fits {len(paths):,} of {counted(len(found.paths), 'file')}")
        unreadable = [path for path in told["unreadable"] if not os.path.islink(path)]
        notes += left_out("binary file", told["binary"], workspace)
        notes += left_out("unreadable file", unreadable, workspace)
        # A link cannot be opened, so only what was not tried needs another look.
        untried = set(found.paths).difference(paths, found.served) if arguments.glob else ()
        links = sorted([*told["unreadable"], *untried])
        notes += links_note(links, workspace)
        notes += ignored_note(found, workspace)
    return found.output(lines, [path for path, _, _ in told["match"]], notes, workspace.room)


def findings(task: Task) -> tuple[dict[str, list[Any]], bool]:
    """By kind, and whether the time ran out."""
    try:
        done = run_child(python_running(START), pickle.dumps(tuple(task)), 2 * task.seconds)
    except TimeoutExpired:
        return defaultdict(list), True
    is_late = done.returncode == -signal.SIGALRM
    if done.returncode and not is_late:
        raise ToolError(f"the search failed with status {done.returncode}: try a simpler pattern")
    told: dict[str, list[Any]] = defaultdict(list)
    # The alarm may have cut the last line.
    for kind, about in map(json.loads, done.stdout.split(b"\n")[:-1]):
        told[kind].append(about)
    if told["fault"]:
        raise ToolError(told["fault"][0])
    return told, is_late


SEARCH = Tool("search", "Find lines in files.", Search, search, safe=True)
