"""Which files git would show in a folder. Listing, search and undo all ask here."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

from loomweb.base.names import names_in
from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.changes.git import Git, joined, split
from loomweb.changes.repository import SMALL_BYTES, Repository
from loomweb.sandbox.excludes import global_excludes
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.stopping import raise_if_stopped
from loomweb.sandbox.workspace import ToolError


@dataclass(frozen=True)
class Rules:
    """What decides a folder's files, apart from `.gitignore` files."""

    top: Path
    users: bytes
    excludes: bytes  # the user's, and the repository's
    tracked: frozenset[str]


@dataclass
class Grounds:
    """What a listing depended on, beyond the folders that git walked."""

    rules: dict[Path, Rules] = field(default_factory=dict)  # for each repository that it met
    paths: list[str] = field(default_factory=list)  # absolute


def rules_for(start: Path, reach: Reach) -> Rules:
    if real(start) != start:
        raise ToolError(f"{start.name} has been replaced by a link")
    repository, users = Repository(start, reach), users_rules(reach)
    return Rules(repository.top, users, users + b"\n" + repository.excludes(), repository.tracked())


def visible_files(
    start: Path, reach: Reach, by_name: bool = False, grounds: Grounds | None = None
) -> set[str]:
    """Relative to `start`: what is tracked, or is not ignored. Links are never followed.

    If `start` is itself ignored, or with `by_name`, the rules of the folders above do not count.
    """
    rules = rules_for(start, reach)
    prefix = "" if start == rules.top else f"{start.relative_to(rules.top)}/"
    listing = "--literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--"
    if by_name or (prefix and ignored_among([start], rules, reach)):
        found = set(git(reach, start, b"" if by_name else rules.users, *listing))
    else:
        found = inside(prefix, git(reach, rules.top, rules.excludes, *listing, prefix or "."))
    unlisted = (inside(prefix, rules.tracked) if prefix else rules.tracked) - found
    found.update(present(unlisted, start))
    if grounds:
        grounds.rules[start] = rules
        grounds.paths += [f"{start}/{path}" for path in unlisted]
        grounds.paths += [f"{p}/.gitignore" for p in start.parents if p.is_relative_to(rules.top)]
    # Git gives a repository inside the folder with a closing slash, and does not enter it.
    for inner in [path for path in found if path[-1] == "/"]:
        found.remove(inner)
        if not reach.out_of_reach.cover(start / inner):
            files = visible_files(start / inner, reach, grounds=grounds)
            found.update(inner + path for path in files)
    return found


def ignored_among(folders: Iterable[Path], rules: Rules, reach: Reach) -> set[Path]:
    asked = joined(f"./{folder.relative_to(rules.top)}" for folder in folders)
    answers = git(reach, rules.top, rules.excludes, "check-ignore", "-z", "--stdin", input=asked)
    return {rules.top / answer for answer in answers}


def git(reach: Reach, tree: Path, excludes: bytes, *words: str, input: bytes = b"") -> list[str]:
    with NamedTemporaryFile(prefix="loom-") as file:
        file.write(excludes)
        file.flush()
        setting = "-c", f"core.excludesFile={file.name}"
        return split(Git(reach.snapshots).run(*setting, *words, tree=tree, input=input))


def users_rules(reach: Reach) -> bytes:
    if path := global_excludes(reach):
        with suppress(OSError), open_file(path) as file:
            return file.read(SMALL_BYTES)
    return b""


def inside(prefix: str, paths: Iterable[str]) -> set[str]:
    if not prefix:
        return set(paths)
    return {path[len(prefix) :] for path in paths if path.startswith(prefix) and path != prefix}


def present(tracked: Iterable[str], start: Path) -> Iterator[str]:
    """Those that are on disk. An index can claim any path, so none may lead out or into `.git`."""
    for path in tracked:
        raise_if_stopped()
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
    for path in {file[: file.rfind("/", 0, -1) + 1] for file in files}:
        while path and path not in folders:
            folders.add(path)
            path = path[: path.rfind("/", 0, -1) + 1]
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
    others: list[str] = []
    for folder in ("", *folders):
        raise_if_stopped()
        # Names alone are quicker to read, and most folders hold nothing else.
        if not files.issuperset(map(folder.__add__, names_in(start / folder))):
            others += [e for e in entries_in(start, folder) if e not in files and e not in folders]
    return others
