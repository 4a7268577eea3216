"""Web addresses, and what may be a project's file. The page asks which of those exist."""

import re
from collections.abc import Callable
from html import escape

ANCHOR = '<a href="{}" target="_blank" rel="noopener noreferrer">'
IN_A_URL = r"""[^\s<>"'()\u2013-\u2026\u3000-\u303f\uff00-\uff65]"""
BARE_URL = re.compile(
    r"(?<![A-Za-z\d])https?://(?:[A-Za-z\d\u00c0-\u052f.:@%_\[\]-]{1,300})"
    rf"(?:[/?#](?:{IN_A_URL}|\({IN_A_URL}{{0,100}}+\)){{0,2000}})?(?<=[\w/=)])"
)
LINE = r"(?:(?::|\#L)(?P<line>\d{1,9})(?:[:C-]L?\d{1,9}){0,2})?"
IN_A_NAME = r"[\w\u00c0-\u024f./@+~-]"
BARE_PATH = re.compile(
    rf"(?<!{IN_A_NAME})(?P<path>{IN_A_NAME}{{2,300}}\.[A-Za-z]\w{{0,9}})(?![\w/]){LINE}", re.ASCII
)
PLACE = re.compile(rf"(?P<path>[^\n]{{1,300}}?){LINE}")
LIKE_A_FILE = re.compile(r"/[^/\s]+\Z|\.[A-Za-z][\w-]{0,15}\Z|\A[A-Z](?:[a-z]+file|[A-Z]{5,})\Z")


def file_attributes(place: re.Match[str]) -> str:
    line = f' data-line="{place["line"]}"' if place["line"] else ""
    return f' data-file="{escape(place["path"])}"{line}'


def as_a_file(text: str) -> str:
    """The attributes of a link to `path`, `path:12` or `path#L12`. Empty for other text."""
    place = PLACE.fullmatch(text)
    if not place or "://" in text or not LIKE_A_FILE.search(place["path"]):
        return ""
    return file_attributes(place)


def with_links(text: str) -> str:
    if "." not in text and "://" not in text:
        return escape(text)

    def with_files(rest: str) -> str:
        return linked(rest, BARE_PATH, lambda place: f"<a{file_attributes(place)}>", escape)

    return linked(text, BARE_URL, lambda url: ANCHOR.format(escape(url[0])), with_files)


def linked(
    text: str,
    pattern: re.Pattern[str],
    opening: Callable[[re.Match[str]], str],
    between: Callable[[str], str],
) -> str:
    parts, position = [], 0
    for found in pattern.finditer(text):
        parts += [between(text[position : found.start()]), opening(found), escape(found[0]), "</a>"]
        position = found.end()
    return "".join([*parts, between(text[position:])])
