"""Where a path leads, and paths as people type and paste them."""

import os
from pathlib import Path, PurePosixPath

from loomweb.base.errors import BadInput
from loomweb.base.text import storable

PATH_BYTES = 2000
QUOTES = {'""', "''", "“”", "‘’"}


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def tidied(typed: str) -> str:
    text = typed.strip()
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in QUOTES else text


def typed_path(typed: str, base: Path | None = None) -> Path:
    """Absolute and real. A relative path needs a `base`."""
    text = tidied(typed)
    if not text:
        raise BadInput("give the path of a directory")
    if storable(text) != text or len(text.encode()) > PATH_BYTES:
        raise BadInput(f"{text[:80]!r} is not a path of at most {PATH_BYTES} bytes of UTF-8")
    # A terminal escapes the spaces of a folder that is dropped on it.
    spellings = [os.path.expanduser(spelling) for spelling in (text, text.replace("\\ ", " "))]
    if base is None and not os.path.isabs(spellings[0]):
        raise BadInput(f"{text} is not a full path: start it with / or ~/")
    paths = [os.path.realpath(os.path.join(base or "/", spelling)) for spelling in spellings]
    path = next(filter(os.path.exists, paths), paths[0])
    if storable(path) != path:
        raise BadInput(f"{text} leads to a folder whose name is not UTF-8: rename it")
    return Path(path)


def require_directory(path: Path) -> Path:
    if not os.path.exists(path):
        raise BadInput(f"{path} does not exist: check the spelling")
    if not os.path.isdir(path):
        raise BadInput(f"{path} is not a directory: give the folder that holds it")
    if not os.access(path, os.R_OK | os.X_OK):
        raise BadInput(f"{path} cannot be read: permission denied")
    return path


def typed_skill_dir(typed: str) -> str:
    path = PurePosixPath(tidied(typed).replace("\\", "/"))
    fits = storable(typed) == typed and len(typed) <= 200
    if not fits or path.is_absolute() or not path.parts or ".." in path.parts:
        raise BadInput(f"{typed[:80]!r} is not a folder inside the project, such as .claude/skills")
    return str(path)
