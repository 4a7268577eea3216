"""A stream of output as a terminal would leave it, in memory that does not grow with it."""

import codecs
import re
from itertools import takewhile
from typing import NamedTuple

ROWS, COLUMNS = 60, 2000  # how far back a redraw reaches
# A code that holds text, such as a title. A newline ends it too, or it could hide all that follows.
STRING = r"\x1b[\]PX^_][^\x07\x1b\n]*"
UNFINISHED = re.compile(rf"(?:(?P<string>{STRING})|\x1b\[?[ -?]{{0,64}})\Z")
CODES = re.compile(
    r"\x1b\[(?P<numbers>[0-9;]{0,64})(?P<move>[A-HJKf])|\x1b(?P<short>[78Mc])|\x1b\[(?P<kept>[su])"
    r"|(?P<returns>\r+)|(?P<backspaces>\x08+)"
    rf"|{STRING}\x07?|\x1b\[[ -?]{{0,64}}[@-~]?|\x1b[ -/]{{0,64}}[0-~]?"
    r"|[\x01-\x07\x0e-\x1a\x1c-\x1f\x7f]+"
)


class Tail(NamedTuple):
    """The end of the output, which begins `start` characters into it."""

    start: int = 0
    text: str = ""

    def since(self, old: "Tail") -> "Change":
        start = max(old.start, self.start)
        before, now = old.text[start - old.start :], self.text[start - self.start :]
        if now.startswith(before):
            return Change(now[len(before) :], missed=max(start - old.start - len(old.text), 0))
        pairs = zip(before.split("\n")[:-1], now.split("\n")[:-1], strict=False)
        line = sum(len(same) + 1 for same, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        return Change(now[line:], replaces=before[line:])


class Change(NamedTuple):
    text: str
    replaces: str = ""  # the lines that were redrawn
    missed: int = 0  # characters before `text` that neither tail holds


class BothEnds:
    """The start and the end of a stream of any length."""

    def __init__(self, room: int) -> None:
        self.half = room // 2
        self.start = self.end = b""
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        wanted = self.half - len(self.start)
        self.start += chunk[:wanted]
        self.end = (self.end + chunk[wanted:])[-self.half :]

    def text(self) -> str:
        cut = self.size - len(self.start) - len(self.end)
        gap = f"\n[… {cut:,} bytes cut …]\n".encode() if cut else b""
        return (self.start + gap + self.end).decode(errors="replace").rstrip()


class Terminal:
    """Only its last rows can change. What scrolls out of them is settled."""

    def __init__(self, room: int) -> None:
        self.room, self.kept, self.settled = room, BothEnds(room), Tail()
        self.scrolled: list[str] = []  # during one `feed`
        self.rows = [""]
        self.row = self.column = 0
        self.saved = 0, 0
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.unfinished = ""  # the start of a code whose end is still to come

    def feed(self, chunk: bytes) -> None:
        text, self.unfinished = self.unfinished + self.decoder.decode(chunk), ""
        if found := UNFINISHED.match(text, max(text.rfind("\x1b"), 0)):
            text, self.unfinished = (
                text[: found.start()],
                found[0][: 2 if found["string"] else None],
            )
        position = 0
        for code in CODES.finditer(text):
            if code.start() > position:
                self.write(text[position : code.start()])
            position = code.end()
            if code.lastgroup:
                self.obey(code)
        self.write(text[position:])
        self.settle()

    def tail(self, characters: int) -> Tail:
        text = self.settled.text + "\n".join(self.rows)
        return last_of(Tail(self.settled.start, text), characters)

    def finish(self) -> str:
        """All of the output, or both ends of it. Nothing may be fed afterwards."""
        self.write(self.decoder.decode(b"", final=True))
        self.scrolled.append("\n".join(self.rows))
        self.rows = [""]
        self.settle()
        return self.kept.text()

    def settle(self) -> None:
        if text := "".join(self.scrolled):
            self.kept.add(text.encode())
            self.settled = last_of(Tail(self.settled.start, self.settled.text + text), self.room)
        self.scrolled.clear()

    def write(self, text: str) -> None:
        lines = text.split("\n")
        self.put(lines[0])
        for index in range(1, len(lines)):
            if self.row == len(self.rows) - 1 and index < len(lines) - 1:
                # With no row below to overwrite, whole lines need no look of their own.
                self.rows += [*lines[index:-1], ""]
                self.row, self.column = len(self.rows) - 1, 0
                self.put(lines[-1])
                break
            self.go(self.row + 1, 0)
            self.put(lines[index])
        if len(self.rows) > ROWS:
            self.scroll(len(self.rows) - ROWS)

    def put(self, text: str) -> None:
        if not text:
            return
        line, end = self.rows[self.row], self.column + len(text)
        line = line[: self.column].ljust(self.column) + text + line[end:]
        # A long line wraps, though with no newline: its start can no longer be redrawn.
        if wrapped := (end - 1) // COLUMNS * COLUMNS:
            self.scroll(self.row)
            self.scrolled.append(line[:wrapped])
        self.rows[self.row], self.column = line[wrapped:], end - wrapped

    def scroll(self, count: int) -> None:
        if count:
            self.scrolled.append("\n".join(self.rows[:count]) + "\n")
            del self.rows[:count]
            self.row = max(self.row - count, 0)
            self.saved = max(self.saved[0] - count, 0), self.saved[1]

    def go(self, row: int, column: int) -> None:
        self.row, self.column = max(row, 0), min(max(column, 0), COLUMNS)
        self.rows += [""] * (self.row + 1 - len(self.rows))

    def obey(self, code: re.Match[str]) -> None:
        if code["returns"]:
            self.column = 0
        elif code["backspaces"]:
            self.column = max(self.column - len(code[0]), 0)
        elif code["move"]:
            first, second, *_ = (int(n or 0) for n in f"{code['numbers']};".split(";"))
            self.move(code["move"], first, second)
        elif code[0][-1] in "7s":
            self.saved = self.row, self.column
        elif code[0][-1] in "8u":
            self.go(*self.saved)
        elif code["short"] == "M":
            self.go(self.row - 1, self.column)
        else:
            self.rows, self.row, self.column = [""], 0, 0

    def move(self, letter: str, first: int, second: int) -> None:
        row, column, count = self.row, self.column, first or 1
        match letter:
            case "A" | "F":
                self.go(row - count, column if letter == "A" else 0)
            case "B" | "E":
                self.go(min(row + count, ROWS - 1), column if letter == "B" else 0)
            case "C" | "D":
                self.go(row, column + (count if letter == "C" else -count))
            case "G":
                self.go(row, count - 1)
            case "H" | "f":
                self.go(min(count, ROWS) - 1, second - 1)
            case "J" | "K" if first < 3:
                self.erase(first, whole_screen=letter == "J")

    def erase(self, part: int, whole_screen: bool) -> None:
        """Part 0 is from the cursor on, 1 is up to the cursor, and 2 is both."""
        line, column = self.rows[self.row], self.column
        after = line[column + 1 :]
        self.rows[self.row] = (line[:column], after and after.rjust(len(line)), "")[part]
        if whole_screen and part != 1:
            del self.rows[self.row + 1 :]
        if whole_screen and part != 0:
            self.rows[: self.row] = [""] * self.row


def last_of(tail: Tail, characters: int) -> Tail:
    cut = max(len(tail.text) - characters, 0)
    return Tail(tail.start + cut, tail.text[cut:])
