"""The child process of pdfs.py: a PDF on its input, and JSON on its output."""

import json
import resource
import sys
import time
from contextlib import suppress
from io import BytesIO

import pypdf
from pypdf.errors import FileNotDecryptedError, LimitReachedError

MEMORY_BYTES = 1024**3
STREAM_BYTES = 16 * 1024**2
MOST_CHARACTERS = 10_000_000


def pages_of(content: bytes, seconds: float) -> dict[str, object]:
    deadline, pages, size = time.monotonic() + seconds, list[str](), 0
    with pypdf.apply_configuration(zlib_maximum_output_length=STREAM_BYTES):
        reader = pypdf.PdfReader(BytesIO(content))
        for page in reader.pages:
            pages.append(page.extract_text()[:MOST_CHARACTERS])
            size += len(pages[-1])
            if time.monotonic() > deadline or size > MOST_CHARACTERS:
                break
        return {"pages": pages, "total": len(reader.pages)}


def answer() -> dict[str, object]:
    try:
        return pages_of(sys.stdin.buffer.read(), float(sys.argv[1]))
    except FileNotDecryptedError:
        return {"fault": "it needs a password"}
    except LimitReachedError:
        return {"fault": "it unpacks to too much"}
    except Exception as error:  # a broken file can raise anything
        return {"fault": f"it is broken ({str(error)[:200] or type(error).__name__})"}


if __name__ == "__main__":
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    json.dump(answer(), sys.stdout)
