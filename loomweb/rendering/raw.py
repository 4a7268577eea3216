from collections.abc import Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from loomweb.base.errors import NotFound
from loomweb.instructions.hidden import made_visible
from loomweb.instructions.items import File


def as_a_download(path: str) -> dict[str, str]:
    """Headers with which no browser will run or render a file."""
    name = made_visible(path.rpartition("/")[2]).replace("\r", "")
    return {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": content_disposition_header(True, name) or "attachment",
    }


def download(files: Sequence[File], path: str) -> HttpResponse:
    """An item's file, byte for byte."""
    for file in files:
        if file.path == path:
            return HttpResponse(file.content, headers=as_a_download(path))
    raise NotFound("this version has no such file")
