"""What an uploaded file is, and what of it a model can be sent."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from loomweb.agent.attachments.pdfs import is_pdf, text_of_pdf
from loomweb.agent.attachments.pictures import scaled
from loomweb.agent.events import Attached
from loomweb.base.errors import BadInput
from loomweb.base.text import cut, decode, is_binary, one_line, storable

EXCERPT = 24_000  # characters
NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f"<>\u202a-\u202e\u2066-\u2069]')
OTHER_KIND = "is not a text file, a PDF, or a picture (PNG, JPEG, GIF, WebP, AVIF), or it is broken"


@dataclass(frozen=True)
class Upload:
    about: Attached
    files: dict[str, bytes] = field(repr=False)  # for the tools, by name
    picture: bytes = field(default=b"", repr=False)


def file_name(given: str) -> str:
    name = one_line(NOT_IN_A_NAME.sub("_", re.split(r"[/\\]", storable(given))[-1]))
    suffix = cut(PurePosixPath(name).suffix, 20)
    return cut(name.removesuffix(suffix), 150) + suffix if name.strip(".") else "file"


def read_upload(id: str, given_name: str, content: bytes) -> Upload:
    name = file_name(given_name)
    if not content:
        raise BadInput(f"{name} is empty.")
    about, files = Attached(id=id, name=name, size=len(content)), {name: content}
    if is_pdf(content):
        text, remark = text_of_pdf(content, name)
        about = about.model_copy(update={"kind": "pdf", "remark": remark})
        files[about.text_file] = text.encode()
    elif not is_binary(content):
        text = storable(decode(content))
    elif picture := scaled(content, name):
        facts = {"kind": "picture", "picture": f"{id}.{picture.suffix}", "remark": picture.remark}
        return Upload(about.model_copy(update=facts), files, picture.content)
    else:
        raise BadInput(f"{name} {OTHER_KIND}.")
    ends = text if len(text) <= EXCERPT else text[: EXCERPT // 2] + text[-EXCERPT // 2 :]
    return Upload(about.model_copy(update={"text": ends, "length": len(text)}), files)
