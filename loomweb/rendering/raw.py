from collections.abc import Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from loomweb.base.errors import NotFound
from loomweb.instructions.hidden import made_visible
from loomweb.instructions.items import File


def download(files: Sequence[File], path: str) -> HttpResponse:
    """An item's file, byte for byte, in a form that no browser will run or render."""
    for file in files:
        if file.path == path:
            name = made_visible(path.rpartition("/")[2]).replace("\r", "")
            headers = {"Content-Disposition": content_disposition_header(True, name)}
            return HttpResponse(file.content, "application/octet-stream", headers=headers)
    raise NotFound("this version has no such file")
