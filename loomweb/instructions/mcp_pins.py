"""The project files that an MCP server's command line names, which its digest covers."""

import os
import posixpath
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from loomweb.instructions.disk import Unusable
from loomweb.instructions.imports import in_git
from loomweb.instructions.items import File, McpServer
from loomweb.instructions.mcp_entry import with_defaults
from loomweb.instructions.reading import ITEM_BYTES, Reading, item_digest, reason
from loomweb.instructions.tree import all_ignored, top_of, tracked

MOST_PATHS = 500
UNPINNED_FILE = "not shown"
WORD = re.compile(r"""[^\s"'`;&|<>()=,:]+""")
QUOTED = re.compile(r""""([^"]++)"|'([^']++)'""")
FOLDER_VARIABLE = re.compile(r"^\$(?:\{\w+\}|\w+)/")
MODULE = re.compile(r"\w+(?:\.\w+){0,9}")
CODE = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua", ".jar")
ENTERING = ("cd", "-C", "--directory", "--cwd", "--prefix", "--project")


def with_pins(reading: Reading, server: McpServer) -> McpServer:
    """What cannot be shown is listed in a file of the item, so its coming and going counts too."""
    found, unpinned = list[File](), dict[str, str]()
    sources, linked = set(reading.sources), set(reading.disk.linked)
    try:
        for path in named_paths(server, str(reading.root)):
            try:
                found += file_at(reading, path, found)
            except (Unusable, OSError) as error:
                unpinned[path] = f"is not pinned: {reason(error)}"
    finally:
        reading.sources, reading.disk.linked = sources, linked
    if any(file.path.startswith(server.path) for file in found):  # it would hide the entry's diff
        raise Unusable("it names a file that is called like the entry itself")
    unshown = untracked_and_ignored(reading, found)
    unpinned |= {file.path: why_unshown(reading, file) for file in unshown}
    files = [file for file in found if file not in unshown]
    reading.count(server.path, files)
    for file in files:
        reading.locate(file.path)  # only these become sources
    if lines := tuple(f"{path} {why}" for path, why in sorted(unpinned.items())):
        files.append(list_of_unpinned(server, lines))
    whole = (*server.files, *files)
    return replace(server, files=whole, digest=item_digest(whole), unpinned=lines)


def list_of_unpinned(server: McpServer, lines: Sequence[str]) -> File:
    listed = "".join(f"{line}\n" for line in lines).encode()
    return File(f"{server.path}/{UNPINNED_FILE}", listed, origin=server.files[0].origin)


def named_paths(server: McpServer, root: str) -> list[str]:
    """Whatever could be a path in the project. Most words are none, and nothing is found there."""
    texts = [with_defaults(text) for text in (*server.command, *server.environment.values())]
    if texts and WORD.fullmatch(texts[0]) and "/" not in texts[0]:
        del texts[0]  # a program on PATH
    words = [FOLDER_VARIABLE.sub("", word) for text in texts for word in WORD.findall(text)]
    names = {*words, *(name for text in texts for name in with_spaces(text)), *modules(words)}
    folders = {"", *(folder for option, folder in pairwise(words) if option in ENTERING)}
    if len(names) * len(folders) > MOST_PATHS:
        raise Unusable(f"its command line may name {MOST_PATHS} paths")
    paths = {posixpath.normpath(posixpath.join(root, f, name)) for f in folders for name in names}
    return sorted(path.removeprefix(f"{root}/") for path in paths if path.startswith(f"{root}/"))


def with_spaces(text: str) -> list[str]:
    quoted = (double or single for double, single in QUOTED.findall(text))
    names = (text, text.partition("=")[2], *quoted)
    return [FOLDER_VARIABLE.sub("", name) for name in names if name]


def modules(words: list[str]) -> Iterator[str]:
    """What `python -m a.b` runs."""
    for option, name in pairwise(words):
        if option == "-m" and MODULE.fullmatch(name):
            for folder in ("", "src/"):
                for part in name.split("."):
                    folder += f"{part}/"
                    yield f"{folder}__init__.py"
                yield from (f"{folder}__main__.py", f"{folder[:-1]}.py")


def file_at(reading: Reading, path: str, earlier: list[File]) -> list[File]:
    place = reading.locate(path)
    if place is None or place.path != path:  # a program finds no file of another letter case
        return []
    if in_git(path) or in_git(str(place.real.relative_to(reading.root))):
        raise Unusable("it lies in .git")
    if reading.disk.note(os.path.isdir, str(place.real)):
        raise Unusable("it is a folder")
    if not stat.S_ISREG(reading.disk.stamp(place.real).mode):
        raise Unusable("it is not a regular file")
    return [reading.file(*place, room=ITEM_BYTES - sum(len(file.content) for file in earlier))]


def untracked_and_ignored(reading: Reading, files: list[File]) -> list[File]:
    """Such a file may hold secrets, as `.env` does."""
    if not (ignored := all_ignored(reading.root, files, reading.disk)):
        return []
    top = top_of(reading.root)
    if reading.disk.note(os.path.lexists, str(top / ".git/index")):
        reading.disk.stamp(top / ".git/index")
    in_index = set(tracked(top))
    return [file for file in files if file.path in ignored and file.origin not in in_index]


def why_unshown(reading: Reading, file: File) -> str:
    """Code is pinned by its hash. Data is not: it changes in use, and a hash can betray it."""
    is_code = file.path.lower().endswith(CODE) or file.content.startswith((b"#!", b"\x7fELF"))
    if is_code and file.origin == str(reading.root / file.path):
        return f"is pinned unread, since git ignores it (SHA-256 {file.sha256})"
    return "is not pinned: git ignores it"
