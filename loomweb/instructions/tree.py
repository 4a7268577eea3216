"""Which of a project's files git would show.

Git runs with an empty repository of its own, since the project's can name programs to run.
"""

import os
import stat
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from loomweb.base.git_index import INDEX_BYTES, index_entries
from loomweb.base.nofollow import open_file
from loomweb.base.programs import own_path
from loomweb.instructions.disk import DiskRecord, Unusable
from loomweb.instructions.items import File

SECONDS = 20
MOST_REPOSITORIES = 200  # inside one project
ENVIRONMENT = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C"}


def files_of(root: Path, private: Sequence[Path] = ()) -> list[str]:
    """Relative to the root. It walks the tree, so it has no place in a turn."""
    hidden = tuple(f"{path}/" for path in private)
    files, folders = set[str](), [(top_of(root), root)]
    for top, folder in folders:  # it grows by each repository that git does not enter
        listed = git(top, folder, "ls-files", "-z", "--others", "--exclude-standard")
        for path in (*(f"{folder}/{name}" for name in listed), *tracked(top)):
            if path.startswith(hidden) or not path.startswith(f"{root}/"):
                continue
            if not path.endswith("/"):
                files.add(path.removeprefix(f"{root}/"))
            elif len(folders) <= MOST_REPOSITORIES:
                folders.append((Path(path), Path(path)))
    return sorted(files)


def tracked(top: Path) -> list[str]:
    """A tracked file counts though a pattern fits it. The index may claim any path."""
    paths, _ = index_entries(content_of(top / ".git/index"), id_bytes=20)
    names = (os.fsdecode(path) for path in paths)
    return [f"{top}/{name}" for name in names if {"", ".", ".."}.isdisjoint(name.split("/"))]


def first_ignored(root: Path, files: Sequence[File], disk: DiskRecord) -> str | None:
    return next(iter(all_ignored(root, files, disk)), None)


def all_ignored(root: Path, files: Sequence[File], disk: DiskRecord) -> list[str]:
    """A file counts where it is named and where it really is."""
    if not files:
        return []
    top = top_of(root)
    places = {Path(file.origin): file.path for file in files}
    places |= {
        Path(os.path.realpath((root / f.path).parent), Path(f.path).name): f.path for f in files
    }
    folders = {folder for place in places for folder in place.parents if folder.is_relative_to(top)}
    for patterns in (top / ".git/info/exclude", *(folder / ".gitignore" for folder in folders)):
        if disk.note(os.path.lexists, str(patterns)) and stat.S_ISFIFO(disk.stamp(patterns).mode):
            raise Unusable("a .gitignore above a file that it names is not a regular file")
    return [places[path] for path in ignored(top, list(places))]


def top_of(root: Path) -> Path:
    """Where the patterns begin: at the repository's top, unless that ignores the whole project."""
    top = next((path for path in (root, *root.parents) if os.path.lexists(path / ".git")), root)
    return root if top == root or ignored(top, [root]) else top


def ignored(top: Path, paths: Sequence[Path]) -> list[Path]:
    asked = "".join(f"./{path.relative_to(top)}\0" for path in paths)
    found = git(top, top, "check-ignore", "-z", "--stdin", "--no-index", given=asked)
    return [top / path for path in found]


def content_of(path: Path) -> bytes:
    try:
        with open_file(path) as file:
            return file.read(INDEX_BYTES)
    except OSError:
        return b""


def git(top: Path, folder: Path, *arguments: str, given: str = "") -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        for name in ("objects", "refs", "info"):
            Path(empty, name).mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        Path(empty, "info/exclude").write_bytes(content_of(top / ".git/info/exclude"))
        try:
            done = subprocess.run(
                ["git", f"--git-dir={empty}", f"--work-tree={top}", *arguments],
                cwd=folder,
                env=ENVIRONMENT | {"PATH": own_path()},
                input=os.fsencode(given),
                capture_output=True,
                timeout=SECONDS,
            )
        except OSError as error:
            raise Unusable(f"git could not be run: {error.strerror}") from error
        except subprocess.TimeoutExpired as error:
            raise Unusable(f"git took over {SECONDS} seconds to list the files") from error
    if done.returncode > 1 or done.returncode < 0:  # 1 is how git answers no
        raise Unusable(f"git could not list the files (status {done.returncode})")
    return os.fsdecode(done.stdout).split("\0")[:-1]
