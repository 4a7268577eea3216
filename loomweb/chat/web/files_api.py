"""A project's files for a chat's author. None is served as what it is, so none can run."""

import asyncio
from collections.abc import AsyncIterator
from typing import IO, Annotated

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.loader import render_to_string
from ninja import Field, Router, Schema

from loomweb.accounts.credentials import person
from loomweb.base.errors import BadInput
from loomweb.base.text import lines_of
from loomweb.chat.files import ChatFiles
from loomweb.rendering.raw import as_a_download
from loomweb.rendering.source import source_html

PIECE = 1024 * 1024
SHOWN_LINES = 5000
UNCACHED = {"Cache-Control": "private, no-store"}

router = Router(tags=["chats"])


class PathsIn(Schema):
    paths: list[Annotated[str, Field(max_length=4096)]] = Field(max_length=500)


class ViewOut(Schema):
    html: str


@router.get("/chats/{chat_id}/file")
def download_file(request: HttpRequest, chat_id: str, path: str) -> StreamingHttpResponse:
    """A file that the chat's tools could read, of any size."""
    file, size = ChatFiles(person(request), chat_id).open(path)
    headers = as_a_download(path) | UNCACHED | {"Content-Length": str(size)}
    return StreamingHttpResponse(pieces_of(file, size), headers=headers)


async def pieces_of(file: IO[bytes], left: int) -> AsyncIterator[bytes]:
    """Django would read all of an ordinary file into memory first."""
    with file:
        while left and (piece := await asyncio.to_thread(file.read, min(left, PIECE))):
            left -= len(piece)
            yield piece


@router.get("/chats/{chat_id}/file/picture")
def show_file_as_picture(request: HttpRequest, chat_id: str, path: str) -> HttpResponse:
    """Encoded anew, as the model would be shown it."""
    if not (picture := ChatFiles(person(request), chat_id).view(path).picture):
        raise BadInput("This file is not a picture that can be shown.")
    return HttpResponse(picture.content, f"image/{picture.suffix}", headers=UNCACHED)


@router.get("/chats/{chat_id}/file/view", response=ViewOut)
def view_file(request: HttpRequest, chat_id: str, path: str, line: int = 1) -> ViewOut:
    """What the page's viewer shows. Of a long text, that is the lines around `line`."""
    files = ChatFiles(person(request), chat_id)
    view, name = files.view(path), files.as_tools_spell(path)
    lines = lines_of(view.text or "")
    start = max(min(line - SHOWN_LINES // 2, len(lines) - SHOWN_LINES), 0)
    shown = lines[start : start + SHOWN_LINES]
    context = {
        "chat_id": chat_id,
        "path": path,
        "name": name,
        "view": view,
        "source": shown and source_html(name, "\n".join([*shown, ""]), first=start + 1),
        "lines": len(lines),
        "part": len(shown) < len(lines) and (start + 1, start + len(shown)),
        "is_past_the_end": bool(lines) and line > len(lines),
        "line": line,
    }
    return ViewOut(html=render_to_string("chat/file.html", context))


@router.post("/chats/{chat_id}/files/existing", response=list[str])
def existing_files(request: HttpRequest, chat_id: str, body: PathsIn) -> list[str]:
    """Those of the paths that name a file within the tools' reach."""
    return ChatFiles(person(request), chat_id).existing(body.paths)
