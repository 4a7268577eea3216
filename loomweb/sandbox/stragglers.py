"""What becomes of a process that a command leaves running, once its shell exits."""

import re

from loomweb.sandbox.launching import Launch

AMPERSAND = re.compile(r"(?<![&<>|])&(?![&>])")
MARK = b"\x1b]left running\x07"  # a terminal code, and so no part of the output
# The second look spares a process that the command has only just killed.
REPORT = (
    r"""lives() { [ -n "$(jobs -pr)" ] || kill -0 "${!:-}"; } 2>/dev/null; """
    r"""if lives; then sleep 0.1; if lives; then printf "\033]left running\007"; fi; fi"""
)
# A shell around the command's own. Signal 0 to -1 asks whether the sandbox has any other process.
# It outlives a `pkill -f` that fits its words, and does not comment on a signal to the command.
AROUND = 'trap : TERM; exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); status=$?; {}; exit $status'
WAIT_FOR_ALL = "while kill -0 -1; do sleep 0.2; done"
REPORT_ANY = (
    "for look in 1 2 3 4 5; do kill -0 -1 || exit $status; sleep 0.1; done; "
    r'printf "\033]left running\007"'
)
NOTE = (
    "what this left running was ended with its shell. "
    "To keep it running, use background: true, without & or a daemon mode"
)


def shell_words(launch: Launch, command: str, is_job: bool) -> list[str]:
    """A job waits for what it starts with `&`. Otherwise `MARK` says that a process was left."""
    shell, has_ampersand = launch.shell, AMPERSAND.search(command)
    # A build may leave a daemon, and must end all the same.
    waits = is_job and has_ampersand
    if launch.sees_only_its_own:
        around = AROUND.format(WAIT_FOR_ALL if waits else REPORT_ANY)
        return [shell, "-c", around, shell, shell, "-c", command]
    if not has_ampersand:
        return [shell, "-c", command]
    script = f"""trap '{"wait" if waits else REPORT}' EXIT; typed=$1; shift; eval "$typed\""""
    return [shell, "-c", script, shell, command]
