"""Which files git would show in a folder. Listing, search and undo all ask here."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.changes.git import Git, joined, split
from loomweb.changes.repository import SMALL_BYTES, Repository
from loomweb.sandbox.excludes import global_excludes
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import ToolError


def visible_files(start: Path, reach: Reach, by_name: bool = False) -> set[str]:
    """Relative to `start`: what is tracked, or is not ignored. Links are never followed.

    If `start` is itself ignored, or with `by_name`, the rules of the folders above do not count.
    """
    if real(start) != start:
        raise ToolError(f"{start.name} has been replaced by a link")
    repository = Repository(start, reach)
    prefix = "" if start == repository.top else f"{start.relative_to(repository.top)}/"
    own_rules = users_rules(reach)
    rules = own_rules + b"\n" + repository.excludes()

    def git(*arguments: str, tree: Path, rules: bytes, input: bytes = b"") -> list[str]:
        with NamedTemporaryFile(prefix="loom-") as file:
            file.write(rules)
            file.flush()
            setting = "-c", f"core.excludesFile={file.name}"
            return split(Git(reach.snapshots).run(*setting, *arguments, tree=tree, input=input))

    listing = "--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--"
    asking, itself = ("check-ignore", "-z", "--stdin"), joined([f"./{prefix.rstrip('/')}"])
    if by_name or (prefix and git(*asking, tree=repository.top, rules=rules, input=itself)):
        found = set(git(*listing, tree=start, rules=b"" if by_name else own_rules))
    else:
        listed = git(*listing, prefix or ".", tree=repository.top, rules=rules)
        found = set(inside(prefix, listed))
    found.update(present(set(inside(prefix, repository.tracked())) - found, start))
    # Git gives a repository inside the folder with a closing slash, and does not enter it.
    for inner in [path for path in found if path.endswith("/")]:
        found.remove(inner)
        if not reach.out_of_reach.cover(start / inner):
            found.update(inner + path for path in visible_files(start / inner, reach))
    return found


def users_rules(reach: Reach) -> bytes:
    if path := global_excludes(reach):
        with suppress(OSError), open_file(path) as file:
            return file.read(SMALL_BYTES)
    return b""


def inside(prefix: str, paths: Iterable[str]) -> Iterator[str]:
    return (path[len(prefix) :] for path in paths if path.startswith(prefix) and path != prefix)


def present(tracked: Iterable[str], start: Path) -> Iterator[str]:
    """Those that are on disk. An index can claim any path, so none may lead out or into `.git`."""
    for path in tracked:
        whole = f"{start}/{path}"
        if not os.path.lexists(whole) or {"", ".", "..", ".git"} & {*path.lower().split("/")}:
            continue
        if os.path.realpath(folder := os.path.dirname(whole)) != folder:
            continue
        if os.path.islink(whole) or os.path.isfile(whole):
            yield path
        elif os.path.lexists(f"{whole}/.git"):
            yield f"{path}/"


def folders_of(files: Iterable[str]) -> set[str]:
    """Every folder above them, with a closing slash."""
    folders: set[str] = set()
    for path in files:
        while (path := path[: path.rfind("/", 0, -1) + 1]) and path not in folders:
            folders.add(path)
    return folders


def entries_in(start: Path, folder: str) -> list[str]:
    """Relative to `start`, and a folder with a closing slash. `.git` is passed over."""
    try:
        with os.scandir(f"{start}/{folder}") as entries:
            return [
                folder + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
                for entry in entries
                if entry.name != ".git"
            ]
    except OSError:
        return []


def beside(files: set[str], start: Path) -> list[str]:
    """The outermost paths that are not among these files, and hold none of them."""
    folders = folders_of(files)
    entries = (entry for folder in ("", *folders) for entry in entries_in(start, folder))
    return [entry for entry in entries if entry not in files and entry not in folders]
