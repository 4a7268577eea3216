"""A PDF's text. A child process reads it, since a small file can keep a parser busy for hours."""

import json
import subprocess
import sys
from pathlib import Path

from loomweb.base.errors import BadInput
from loomweb.base.text import storable
from loomweb.base.wording import counted

READER = Path(__file__).with_name("pdf_reader.py")
READING_SECONDS = 5  # no further page is begun after this
LONGEST_SECONDS = 10


def is_pdf(content: bytes) -> bool:
    return content.lstrip()[:5] == b"%PDF-"


def text_of_pdf(content: bytes, name: str) -> tuple[str, str]:
    """The text, and a remark on how much of the file that is."""
    command = [sys.executable, "-P", str(READER), str(READING_SECONDS)]
    try:
        ran = subprocess.run(command, input=content, capture_output=True, timeout=LONGEST_SECONDS)
    except subprocess.TimeoutExpired:
        raise BadInput(f"{name} takes over {LONGEST_SECONDS} seconds to read.") from None
    read = {"fault": "it needs too much memory"} if ran.returncode else json.loads(ran.stdout)
    if "fault" in read:
        raise BadInput(f"{name} cannot be read as a PDF: {storable(read['fault'])}.")
    pages, remark = read["pages"], counted(int(read["total"]), "page")
    if len(pages) < int(read["total"]):
        remark += f", of which {len(pages):,} were read"
    if not any(map(str.strip, pages)):
        return "", f"{remark}, with no text: it may be a scan"
    return storable("\n\n".join(f"[page {n}]\n{text}" for n, text in enumerate(pages, 1))), remark
