"""Tells from a file's bytes that a pattern cannot match, which spares decoding and backtracking.

In a file without NULs, ASCII has the same bytes in every encoding that is read.
"""

from collections.abc import Callable
from typing import cast

import re2
import regex

Sieve = Callable[[bytes], object]  # true, if the file passes

# The syntax to which RE2 gives the same meaning as `regex`, or which it refuses.
SHARED_SYNTAX = regex.compile(
    r"""(\(\?[is]+\))?
    ( \\[\WAbBdDnsStwW_]
    | \{ (0|[1-9]\d*) (,(0|[1-9]\d*)?)? \}
    | \{ (?![^}]*\})
    | \( (?!\?[^:])
    | \[ (?!:)
    | [^\\{(\[] )*+""",
    regex.X | regex.ASCII,
)
# The two differ on what these bytes are, as letters, as spaces or as line ends.
UNUSUAL_BYTE = r"[^\t\n -~]"


def sieve_for(pattern: str, ignore_case: bool) -> Sieve:
    """It passes each file that may match or be binary."""
    words = [word.lower() if ignore_case else word for word in needed_words(pattern)]
    automaton = automaton_for(pattern, ignore_case)

    def passes(content: bytes) -> object:
        # Beyond ASCII, a letter such as ß may match the word in another case.
        if words and (content.isascii() or not ignore_case):
            folded = content.lower() if ignore_case else content
            for word in words:
                if folded.find(word) >= 0:
                    break
            else:
                return 0 in content
        return automaton(content.replace(b"\r\n", b"\n") if 13 in content else content)

    return passes


def needed_words(pattern: str) -> list[bytes]:
    """Each match holds one of these."""
    if "(?" in pattern or ("|" in pattern and regex.search(r"[(\[{]|\\\|", pattern)):
        return []
    words = []
    for choice in pattern.split("|"):
        plain = regex.sub(r"\\[\WbBdDsSwW]", ".", choice)
        start = regex.split(r"[(\[\\]|\w*\{", plain)[0]
        words.append(max(regex.findall(r"[A-Za-z0-9_]+(?![*?])", start), key=len, default=""))
    return [word.encode() for word in words] if all(words) else []


def automaton_for(pattern: str, ignore_case: bool) -> Sieve:
    """RE2 reads each byte once, whatever the pattern. One that it lacks passes every file."""
    if not (pattern.isascii() and SHARED_SYNTAX.fullmatch(pattern)):
        return bool
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    options.case_sensitive, options.never_capture = not ignore_case, True
    try:
        return cast(Sieve, re2.compile(f"{UNUSUAL_BYTE}|(?m:{pattern})".encode(), options).search)
    except re2.error:
        return bool
