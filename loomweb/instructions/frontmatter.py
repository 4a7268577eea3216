"""Reads the top-level keys of a SKILL.md by scanning lines.

No YAML library is used: the file is parsed before anyone trusts it, and strict YAML refuses files
that people ship. Every value is wanted on one line, so YAML's rules for folding do not matter.
"""

import re
from collections.abc import Iterator

from loomweb.base.text import one_line

KEY = re.compile(r"""(["']?)(\w[\w.-]*+)\1[ \t]*+:(?!//)[ \t]*+""")
PROPERTIES = re.compile(r"(?:(?:!!?str|!|&[\w-]++)(?:[ \t\n]++|\Z)){1,2}")
BLOCK = re.compile(r"[|>](?:[+-]?([1-9])[+-]?|[+-])?(?:[ \t]++(?:#.*)?|$)")
QUOTED = {'"': re.compile(r'"((?:[^"\\]|\\.)*+)"', re.S), "'": re.compile(r"'((?:[^']|'')*+)'")}
END_OF_LINE = re.compile(r"[ \t]*+(?:#.*)?$", re.M)
COMMENT = re.compile(r"(?:^|[ \t])#.*", re.M)
BLANKS = re.compile(r"(?:[ \t\n]++|#.*)*+")
ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\n[ \t]*|.)", re.S)
ESCAPES = dict(
    zip('0abtnvfre "/\\N_LP\t', '\0\a\b\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029\t', strict=True)
)
BLANK = " \t\n"  # to YAML, a no-break space is text
NULL = {"~", "null", "Null", "NULL"}


def read_frontmatter(text: str) -> dict[str, str]:
    """Keys in lower case, and each value on one line."""
    first_key = re.search(r"^([ \t]*+)[^\s#]", text, re.M)
    margin = first_key[1] if first_key else ""
    text = "\n".join(line.removeprefix(margin) for line in text.split("\n"))
    return {key.lower().replace("_", "-"): one_line(value) for key, value in entries(text)}


def entries(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    while key := next_key(text, position):
        start = skip(BLANKS, text, key.end())
        start = skip(BLANKS, text, skip(PROPERTIES, text, start))
        following = next_key(text, key.end())
        end = following.start() if following else len(text)
        if start < end and (whole := well_quoted(text, start)):
            value, position = whole
        else:
            value, position = unquoted(text[start:end]), end
        yield key[2], value


def next_key(text: str, position: int) -> re.Match[str] | None:
    """The first that starts a line, at or after `position`."""
    if position and text[position - 1] != "\n":
        position = text.find("\n", position) + 1 or len(text)
    while position < len(text):
        if key := KEY.match(text, position):
            return key
        position = text.find("\n", position) + 1 or len(text)
    return None


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def well_quoted(text: str, start: int) -> tuple[str, int] | None:
    """A value that ends with its closing quote, which may be past lines that look like keys."""
    quote = text[start]
    match = QUOTED[quote].match(text, start) if quote in QUOTED else None
    if match and END_OF_LINE.match(text, match.end()):
        return unescaped(match[1], quote), match.end()
    return None


def unquoted(value: str) -> str:
    value = value.rstrip(BLANK)
    first_line, _, rest = value.partition("\n")
    if header := BLOCK.match(first_line):
        return f"{first_line[header.end() :]} {block(rest, int(header[1] or 0))}"
    if (quote := value[:1]) in QUOTED:
        if value.endswith(quote):  # with bare quotes inside
            return unescaped(value[1:-1], quote)
        return value if QUOTED[quote].match(value) else value[1:]
    value = COMMENT.sub("", value).strip(BLANK)
    return "" if value in NULL else value


def block(text: str, indent: int) -> str:
    """A `#` is text here, unless it stands to the left of the block."""
    kept, widest_blank = [], 1
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(" \t"))
        if not line.strip(BLANK):
            widest_blank = max(widest_blank, depth)
        elif not indent:
            indent = max(depth, widest_blank if line.startswith("#", depth) else 1)
        if depth >= indent or not line.startswith("#", depth):
            kept.append(line)
    return "\n".join(kept)


def unescaped(text: str, quote: str) -> str:
    if quote == "'":
        return text.replace("''", "'")
    # JSON writers spell an emoji as two escapes.
    paired = ESCAPE.sub(escaped_character, text).encode("utf-16", "surrogatepass")
    return paired.decode("utf-16", "replace")


def escaped_character(match: re.Match[str]) -> str:
    code = match[1]
    if code.startswith("\n"):
        return ""
    if len(code) > 1 and (number := int(code[1:], 16)) <= 0x10FFFF:
        return chr(number)
    return ESCAPES.get(code, match[0])
