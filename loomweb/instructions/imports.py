"""The files that a CLAUDE.md takes in by `@path`."""

import posixpath
import re
import stat
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from markdown_it import MarkdownIt

from loomweb.base.text import cut, is_binary
from loomweb.instructions.disk import Unusable
from loomweb.instructions.items import File, Notes
from loomweb.instructions.reading import (
    BODY_BYTES,
    ITEM_BYTES,
    Place,
    Reading,
    item_digest,
    reason,
    text_of,
)
from loomweb.instructions.tree import first_ignored

MOST_FILES = 200
MOST_MENTIONS = 1000
BLOCKS = MarkdownIt("commonmark").disable("inline")
CODE_SPAN = re.compile(r"(?<!`)(`{1,3}+)(?!`)[^`]{0,2000}+\1")
MENTION = re.compile(r"(?<![^\s(*\[])@((?:\\ |[^\s`<>()\[\]*]){1,1000}+)")


def with_imports(reading: Reading, notes: Notes) -> Notes:
    """Each file comes once, however often and by whichever name it is imported."""
    files, texts, unimported = [*notes.files], [notes.body], list[str]()
    room, is_cut, tried = BODY_BYTES - len(notes.body.encode()), notes.cut, set[str]()
    for importer, text in zip(files, texts, strict=True):  # both grow meanwhile
        for named in mentions(text):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(importer.path), named))
            if path in tried:
                continue
            tried.add(path)
            if len(tried) > MOST_MENTIONS or len(files) > MOST_FILES:
                raise Unusable(f"it may name {MOST_MENTIONS:,} paths, and import {MOST_FILES}")
            if named.startswith(("~", "/")) or path.partition("/")[0] == "..":
                unimported.append(f"@{named} is outside the project")
            elif (file := imported(reading, path, files)) and is_binary(file.content):
                unimported.append(f"@{named} is not text")
            elif file:
                whole = text_of(file)
                files.append(file)
                texts.append(cut(whole, room))
                room, is_cut = room - len(texts[-1].encode()), is_cut or texts[-1] != whole
    if ignored := first_ignored(reading.root, files[1:], reading.disk):
        raise Unusable(f"it imports {ignored}, which git ignores")
    reading.count(notes.path, files[1:])
    return replace(
        notes,
        digest=item_digest(files),
        files=tuple(files),
        cut=is_cut,
        imported=tuple(texts[1:]),
        unimported=tuple(unimported),
    )


def mentions(text: str) -> Iterator[str]:
    """Outside code and HTML blocks, and without the punctuation that follows them."""
    blocks = BLOCKS.parse(text) if "@" in text else []
    prose = (CODE_SPAN.sub(" ", block.content) for block in blocks if block.type == "inline")
    found = (match[1] for part in prose for match in MENTION.finditer(part))
    for mention in islice(found, MOST_MENTIONS * 10):
        if named := mention.partition("#")[0].rstrip(".,;:!?\"'").replace("\\ ", " "):
            yield named


def imported(reading: Reading, path: str, earlier: list[File]) -> File | None:
    """None for a folder, for a file that has come already, and for a mention that is no path."""
    sources, linked = set(reading.sources), set(reading.disk.linked)
    try:
        place = None if in_git(path) else reading.locate(path)
        if in_git(path) or (place and in_git(str(place.real.relative_to(reading.root)))):
            raise Unusable("it lies in .git")
        if place and stat.S_ISDIR(reading.disk.stamp(place.real).mode):
            reading.sources, reading.disk.linked = sources, linked
            return None
        return file_at(reading, place, earlier) if place else None
    except (Unusable, OSError) as error:
        raise Unusable(f"it imports {path}: {reason(error)}") from error


def file_at(reading: Reading, place: Place, earlier: list[File]) -> File | None:
    if any(file.origin == str(place.real) for file in earlier):
        return None
    return reading.file(*place, room=ITEM_BYTES - sum(len(file.content) for file in earlier))


def in_git(path: str) -> bool:
    return ".git" in path.lower().split("/")
