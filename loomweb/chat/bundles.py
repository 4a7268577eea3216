"""A chat with its attachments, as one zip file."""

import re
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO
from uuid import UUID

from loomweb.agent.attachments.store import paths_in
from loomweb.base.errors import BadInput
from loomweb.base.writing import replace_file
from loomweb.chat import limits
from loomweb.chat.eventlog import archive, log
from loomweb.chat.eventlog.transcript import markdown_pieces
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat
from loomweb.chat.turns.attached import store_of

LOG = "chat.jsonl"
HAS_FILES = re.compile(r'"attachments": ?\[\{|"picture": ?"\w')  # it spares parsing the others


def paths_of_log(events: Iterable[Logged]) -> set[str]:
    return set(paths_in(logged.event() for logged in events if HAS_FILES.search(logged.frame)))


def write_bundle(chat: Chat, file: IO[bytes]) -> None:
    folder = store_of(chat.id).folder
    texts = {
        LOG: archive.lines(chat),
        "chat.md": markdown_pieces(chat.title, log.all_after(chat.id)),
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, pieces in texts.items():
            about = zipfile.ZipInfo(name, time.localtime()[:6])
            about.compress_type = zipfile.ZIP_DEFLATED
            # `open` does not pass on the file's level, which has no public name before Python 3.13.
            about._compresslevel = bundle.compresslevel  # type: ignore[attr-defined]
            with bundle.open(about, "w", force_zip64=True) as member:
                member.writelines(map(str.encode, pieces))
        for path in sorted(paths_of_log(log.naming_files(chat.id, chat.last_seq))):
            if (folder / path).is_file():
                bundle.write(folder / path, path)


def log_in(file: Path) -> bytes:
    """Of a bundle, or of a JSONL file."""
    if not zipfile.is_zipfile(file):
        return file.read_bytes()
    try:
        with zipfile.ZipFile(file) as bundle:
            if bundle.testzip():
                raise zipfile.BadZipFile("a checksum is wrong")
            return bundle.read(LOG)
    except (zipfile.BadZipFile, KeyError) as error:
        raise BadInput(f"{file} is not a whole Loomweb chat: {error}") from error


def unpack(file: Path, events: Iterable[Logged], chat_id: UUID) -> None:
    """Only what the events refer to, so that the zip file chooses no path."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as bundle:
            for path in paths_of_log(events) & set(bundle.namelist()):
                if bundle.getinfo(path).file_size <= limits.ATTACHED_BYTES:
                    replace_file(store_of(chat_id).folder / path, bundle.read(path))
