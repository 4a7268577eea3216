"""A chat's attachments on disk. Only Loomweb writes here.

about/ID.json    what it is, as its message's event will say
uploads/ID/NAME  the file, until its message begins a turn
files/ID/NAME    the file from then on, where tools and commands can read it
pictures/        what the model is shown, from attachments and from `read_file`
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loomweb.agent.attachments.pictures import Scaled
from loomweb.agent.attachments.reading import Upload
from loomweb.agent.events import ATTACHMENT_ID, Attached, Event, ToolResult, UserMessage
from loomweb.base.writing import replace_file


@dataclass(frozen=True)
class Store:
    files: Path

    @property
    def folder(self) -> Path:
        return self.files.parent

    def add(self, upload: Upload) -> None:
        """Its description comes last, so that what has one is whole."""
        about = upload.about
        for name, content in upload.files.items():
            replace_file(self.folder / "uploads" / about.id / name, content)
        if about.picture:
            replace_file(self.picture(about.picture), upload.picture)
        replace_file(self.folder / f"about/{about.id}.json", about.model_dump_json().encode())

    def about(self, id: str) -> Attached | None:
        path = self.folder / f"about/{id}.json"
        is_there = re.fullmatch(ATTACHMENT_ID, id) and path.is_file()
        return Attached.model_validate_json(path.read_bytes()) if is_there else None

    def is_sent(self, id: str) -> bool:
        return (self.files / id).is_dir()

    def file(self, about: Attached) -> Path:
        place = self.files if self.is_sent(about.id) else self.folder / "uploads"
        return place / about.id / about.name

    def picture(self, name: str) -> Path:
        return self.folder / "pictures" / name

    def hand_over(self, id: str) -> Attached | None:
        if (about := self.about(id)) and not self.is_sent(id):
            self.files.mkdir(exist_ok=True)
            try:
                (self.folder / "uploads" / id).rename(self.files / id)
            except FileNotFoundError:  # another runner was quicker, or it was withdrawn
                return about if self.is_sent(id) else None
        return about

    def withdraw(self, id: str) -> None:
        """Only what was never sent."""
        if not self.is_sent(id):
            for path in (*self.folder.glob(f"about/{id}.*"), *self.folder.glob(f"pictures/{id}.*")):
                path.unlink(missing_ok=True)
            shutil.rmtree(self.folder / "uploads" / id, ignore_errors=True)

    def keep_picture(self, picture: Scaled) -> str:
        name = f"{hashlib.sha256(picture.content).hexdigest()[:32]}.{picture.suffix}"
        if not self.picture(name).exists():
            replace_file(self.picture(name), picture.content)
        return name

    def size(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(FileNotFoundError):  # another upload has just moved it
                    total += Path(folder, name).stat().st_size
        return total

    def share(self, paths: Iterable[str], other: "Store") -> None:
        """By hard links: no file here is ever changed."""
        for path in set(paths):
            places = (self.folder / path, self.folder / path.replace("files/", "uploads/", 1))
            if source := next(filter(Path.is_file, places), None):
                (other.folder / path).parent.mkdir(parents=True, exist_ok=True)
                os.link(source, other.folder / path)


def paths_of(about: Attached) -> Iterator[str]:
    """In a store's folder, once it is sent."""
    yield from (f"about/{about.id}.json", f"files/{about.id}/{about.name}")
    if about.kind == "pdf":
        yield f"files/{about.id}/{about.text_file}"
    if about.picture:
        yield f"pictures/{about.picture}"


def paths_in(events: Iterable[Event]) -> Iterator[str]:
    for event in events:
        if type(event) is UserMessage:
            yield from (path for about in event.attachments for path in paths_of(about))
        elif type(event) is ToolResult and event.picture:
            yield f"pictures/{event.picture}"
