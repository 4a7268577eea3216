"""Names that look the same. A Mac saves `é` as two characters, and a model types it as one."""

import os
import unicodedata
from pathlib import Path

MOST_SPELLINGS = 16


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def look_alikes(path: Path) -> list[Path]:
    """The spellings of an absolute path of which the most exists on disk. The exact one wins."""
    if str(path).isascii() or os.path.lexists(path):
        return [path]
    reached, rest = [Path(path.anchor)], list(path.parts[1:])
    while rest and (deeper := [p for folder in reached for p in entries_like(rest[0], folder)]):
        reached, rest = deeper[:MOST_SPELLINGS], rest[1:]
    spellings = [folder.joinpath(*rest) for folder in reached]
    return [path] if path in spellings else spellings


def entries_like(name: str, folder: Path) -> list[Path]:
    names, wanted = [name] if os.path.lexists(folder / name) else [], composed(name)
    if not name.isascii():
        names += [n for n in names_in(folder) if n != name and composed(n) == wanted]
    return [folder / found for found in names]


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
