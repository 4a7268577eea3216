"""An item's content: the same for two items whose files match, whatever their folder."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from loomweb.instructions.items import File, Item
from loomweb.instructions.reading import digest_of

REMEMBERED = 100_000

by_digest: dict[str, str] = {}


def content_of(item: Item) -> str:
    if (content := by_digest.get(item.digest)) is None:
        content = content_of_files(item.files)
        if len(by_digest) >= REMEMBERED:
            by_digest.clear()
        by_digest[item.digest] = content
    return content


def content_of_files(files: Sequence[File]) -> str:
    return content_from([(file.path, file.sha256) for file in files])


def content_from(hashed: Sequence[tuple[str, str]]) -> str:
    """From each file's path and SHA-256. It is stored, so the formula must never change.

    A copy may have another name for its first file, and may have lost its executable bits.
    """
    (first, main), *others = hashed
    folder = "/" + posixpath.dirname(first)
    listed = sorted((posixpath.relpath(f"/{name}", folder), sha256) for name, sha256 in others)
    return digest_of(main.encode(), *(part.encode() for file in listed for part in file))


def without_folder(files: Sequence[File]) -> list[File]:
    """Each file under its path from the first one's folder."""
    folder = "/" + posixpath.dirname(files[0].path)
    return [replace(file, path=posixpath.relpath(f"/{file.path}", folder)) for file in files]
