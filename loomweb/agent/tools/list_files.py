from collections.abc import Iterator
from itertools import groupby

from pydantic import Field

from loomweb.agent.files.globs import fitting
from loomweb.agent.files.listing import MOST_RESULTS, files_under, ignored_note, links_note
from loomweb.agent.tool import Input, Output, Tool
from loomweb.sandbox.stopping import stoppable
from loomweb.sandbox.workspace import Workspace


class ListFiles(Input):
    path: str | None = None
    glob: str | None = Field(None, max_length=200, description="such as *.py or src/**/*.{js,ts}")


def list_files(arguments: ListFiles, workspace: Workspace) -> Output:
    with stoppable(workspace.stopped):
        return result_of(arguments, workspace)


def result_of(arguments: ListFiles, workspace: Workspace) -> Output:
    found = files_under(arguments.path or ".", workspace)
    paths, notes = fitting(arguments.glob, found, workspace), []
    if not paths:
        notes = links_note(found.paths, workspace) + ignored_note(found, workspace)
    lines = list(map(workspace.shown, paths))
    if len(paths) > MOST_RESULTS:
        notes = [f"{len(paths):,} files in all: give a path or a glob to see more"]
        lines = lines if arguments.glob else list(by_folder(paths, found.base, workspace))
    return found.output(lines[:MOST_RESULTS], paths, notes, workspace.room)


def by_folder(paths: list[str], base: str, workspace: Workspace) -> Iterator[str]:
    tops = (path.removeprefix(f"{base}/").partition("/")[:2] for path in paths)
    for (name, slash), files in groupby(tops):
        yield workspace.shown(f"{base}/{name}") + (
            f"/ ({len(list(files)):,} files)" if slash else ""
        )


LIST_FILES = Tool("list_files", "List the files under a folder.", ListFiles, list_files, safe=True)
