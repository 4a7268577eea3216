"""The server's log holds no secret and no chat text."""

import logging
import re
import traceback
from typing import Any

LINK = re.compile(r"/(sign-in|welcome)/[\w-]{20,}")


class Discreet(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # another handler may have written it out in full
        return LINK.sub(r"/\1/…", super().format(record))

    def formatException(self, details: Any) -> str:
        """Where it happened and its type. An exception's own text may quote anything."""
        error: BaseException | None = details[1]
        told: dict[int, str] = {}
        while error is not None and id(error) not in told:
            frames = "".join(traceback.format_tb(error.__traceback__))
            reason = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
            told[id(error)] = f"Traceback:\n{frames}{type(error).__qualname__}{reason}"
            error = error.__cause__ or error.__context__
        return "\nwhich followed from:\n".join(told.values())
