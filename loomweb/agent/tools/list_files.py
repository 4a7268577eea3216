from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import groupby

from pydantic import Field

from loomweb.agent.listing import MOST_RESULTS, files_under
from loomweb.agent.tool import Input, Output, Tool
from loomweb.agent.workspace import Workspace


class ListFiles(Input):
    path: str | None = None
    glob: str | None = Field(None, max_length=200, description="such as *.py or src/**/*.{js,ts}")


def list_files(arguments: ListFiles, workspace: Workspace) -> Output:
    found = files_under(arguments.path or ".", workspace)
    paths, notes = found.paths, []
    if arguments.glob:
        patterns = list(spellings(arguments.glob.removeprefix("./")))
        paths = [path for path in paths if fits(path.removeprefix(f"{found.base}/"), patterns)]
    lines = list(map(workspace.shown, paths))
    if len(paths) > MOST_RESULTS:
        notes = [f"{len(paths):,} files in all: give a path or a glob to see more"]
        lines = lines if arguments.glob else list(by_folder(paths, found.base, workspace))
    return found.output(lines[:MOST_RESULTS], paths, notes, workspace.room)


def spellings(glob: str) -> Iterator[str]:
    """For fnmatch, in which a star crosses slashes."""
    head, brace, rest = glob.partition("{")
    choices, closing, tail = rest.partition("}")
    for spelt in [head + c + tail for c in choices.split(",")] if brace and closing else [glob]:
        yield from {spelt, spelt.replace("**/", "")}


def fits(path: str, patterns: list[str]) -> bool:
    name = path.rpartition("/")[2]
    return any(fnmatchcase(path if "/" in pattern else name, pattern) for pattern in patterns)


def by_folder(paths: list[str], base: str, workspace: Workspace) -> Iterator[str]:
    tops = (path.removeprefix(f"{base}/").partition("/")[:2] for path in paths)
    for (name, slash), files in groupby(tops):
        yield workspace.shown(f"{base}/{name}") + (
            f"/ ({len(list(files)):,} files)" if slash else ""
        )


LIST_FILES = Tool("list_files", "List the files under a folder.", ListFiles, list_files, safe=True)
