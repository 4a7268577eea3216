"""A chat as a download. A large one goes through a temporary file, to spare the memory."""

from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

from django.contrib.auth.models import User
from django.http import StreamingHttpResponse

from loomweb.base.errors import Conflict
from loomweb.chat import bundles
from loomweb.chat.access import as_seen_by, chat_for
from loomweb.chat.eventlog import archive, log
from loomweb.chat.eventlog.transcript import markdown_pieces
from loomweb.chat.models import Chat
from loomweb.chat.web.files_api import pieces_of

Format = Literal["md", "jsonl", "zip"]

MOST_IN_MEMORY = 16 * 1024 * 1024


def exported(user: User, chat_id: str, format: Format) -> StreamingHttpResponse:
    chat = chat_for(user, chat_id, write=format != "md")
    try:
        with ExitStack() as on_failure:
            file = on_failure.enter_context(SpooledTemporaryFile(MOST_IN_MEMORY))
            write(chat, user, format, file)
            chat_for(user, chat_id)  # if it was deleted meanwhile, events are missing
            size = file.tell()
            file.seek(0)
            on_failure.pop_all()
    except OSError as error:
        raise Conflict(f"The export could not be written: {error.strerror}.") from error
    headers = {
        "Content-Type": "application/zip" if format == "zip" else "text/plain; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{chat.id}.{format}"',
        "Content-Length": str(size),
    }
    return StreamingHttpResponse(pieces_of(file, size), headers=headers)


def write(chat: Chat, user: User, format: Format, file: IO[bytes]) -> None:
    if format == "zip":
        bundles.write_bundle(chat, file)
        return
    seen = as_seen_by(user, chat, log.all_after(chat.id))
    for piece in archive.lines(chat) if format == "jsonl" else markdown_pieces(chat.title, seen):
        file.write(piece.encode())  # `writelines` would not move on to a file until its end
