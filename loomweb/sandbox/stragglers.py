"""What becomes of a process that a command starts with `&`, once its shell exits."""

import re

AMPERSAND = re.compile(r"(?<![&<>|])&(?![&>])")
MARK = b"\x1b]left running\x07"  # a terminal code, and so no part of the output
# The second look spares a process that the command has only just killed.
REPORT = (
    r"""lives() { [ -n "$(jobs -pr)" ] || kill -0 "${!:-}"; } 2>/dev/null; """
    r"""if lives; then sleep 0.1; if lives; then printf "\033]left running\007"; fi; fi"""
)
NOTE = (
    "what this started with & was ended with its shell. "
    "To keep it running, use background: true, without &"
)


def shell_words(shell: str, command: str, waits: bool) -> list[str]:
    """A job `waits` for such processes. Any other command prints `MARK` if it leaves one."""
    if not AMPERSAND.search(command):
        return [shell, "-c", command]
    script = f"""trap '{"wait" if waits else REPORT}' EXIT; typed=$1; shift; eval "$typed\""""
    return [shell, "-c", script, shell, command]
