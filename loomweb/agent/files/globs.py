"""Which files a glob means. A star crosses slashes, and a glob with no slash fits a file's name."""

import fnmatch
import re

from loomweb.agent.files.listing import Found
from loomweb.base.names import composed
from loomweb.sandbox.stopping import raise_if_stopped
from loomweb.sandbox.workspace import ToolError, Workspace

CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}|\*\*/")
MOST_SPELLINGS = 256


def fitting(glob: str | None, found: Found, workspace: Workspace) -> list[str]:
    """A glob starts at the folder that was asked for or, if nothing fits so, at the project."""
    if not glob:
        return found.paths
    glob = composed(glob).removeprefix(composed(f"{workspace.root}/")).removeprefix("./")
    globs = spellings(f"{glob}**" if glob.endswith("/") else glob)
    for base in dict.fromkeys([found.base, str(workspace.root)]):
        raise_if_stopped()
        relative = [composed(path.removeprefix(f"{base}/")) for path in found.paths]
        names = {name for path in relative for name in path.split("/") if "[" in name}
        whole = matcher([with_brackets(g, names) for g in globs if "/" in g])
        last = matcher([with_brackets(g, names) for g in globs if "/" not in g])
        if paths := [
            path
            for path, short in zip(found.paths, relative, strict=True)
            if last.match(short.rpartition("/")[2]) or whole.match(short)
        ]:
            return paths
    return []


def spellings(glob: str) -> list[str]:
    """The plain globs that this one stands for, with each `{a,b}` and `**/` written out."""
    done, pending = list[str](), [glob]
    while pending:
        if len(done) + len(pending) > MOST_SPELLINGS:
            raise ToolError(f"the glob has over {MOST_SPELLINGS} alternatives: use fewer")
        glob = pending.pop()
        if not (choice := CHOICE.search(glob)):
            done.append(glob)
            continue
        # A NUL stands for the slash, so that `**/` is not written out again.
        options = choice[1].split(",") if choice[1] else ["", "*\0"]
        pending += [glob[: choice.start()] + o + glob[choice.end() :] for o in options]
    return [glob.replace("\0", "/") for glob in done]


def with_brackets(glob: str, names: set[str]) -> str:
    """`[sku]` is itself where a file or folder is so named, and otherwise one of three letters."""
    parts = []
    for part in glob.split("/"):
        literal = re.sub(r"\\(\W)", r"\1", part).replace("[", "[[]")
        is_literal = "\\" in part or any(fnmatch.fnmatchcase(name, literal) for name in names)
        parts.append(literal if is_literal else part)
    return "/".join(parts)


def matcher(globs: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")
