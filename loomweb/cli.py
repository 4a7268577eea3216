"""The `loomweb` command."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from loomweb import __version__
from loomweb.base.errors import BadInput, Refusal

HELP = """\
usage: loomweb COMMAND [options]

A web chat for a coding agent that follows only instructions a person has approved.

  serve [DIR]       start the server, and print a sign-in link
  scan DIR          report what a directory offers
  trust DIR         decide on a directory
  library ACTION    add, update or list libraries of skills
  lock DIR          sign what is approved, for `scan --locked` in CI
  run DIR PROMPT    run one turn with no browser
  doctor            check the model, the sandbox, the store and the database
  adduser NAME      add a user
  token NAME        print a new API token
  audit             verify the audit chain, or export it
  backup FILE       save everything to one file
  restore FILE      fill a new data folder or database from a backup
  importchat FILE   open a chat from its JSONL file
  worker            run turns for a cluster

`loomweb COMMAND --help` has a command's options, and `loomweb help` lists Django's commands too."""


def main() -> None:
    leave_ascii_locale()
    os.environ["DJANGO_SETTINGS_MODULE"] = "loomweb.settings"
    try:
        sys.exit(run(sys.argv[1] if sys.argv[1:] else "--help", sys.argv[2:]))
    except Refusal as refusal:
        sys.exit(f"loomweb: {' '.join(str(refusal).split())}")
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"loomweb: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def leave_ascii_locale() -> None:
    """File names are UTF-8 whatever the locale, or a digest would depend on it."""
    # Python fixes the encoding at its start. A program that calls `main` must not run twice.
    is_own_program = os.path.basename(sys.argv[0]) in ("loomweb", "manage.py")
    if sys.getfilesystemencoding() == "ascii" and is_own_program and not sys._xoptions.get("utf8"):
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def kept_for_good() -> Iterator[None]:
    """What is imported is never garbage, and searching it for some took half of each start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(command: str, arguments: list[str]) -> int:
    if command in ("--help", "-h"):
        print(HELP)
    elif command in ("--version", "version"):
        print(f"loomweb {__version__}")
    elif command == "scan":
        # Django's start-up makes the data folder, which a scan must not need.
        return int(import_module("loomweb.instructions.scan").main(arguments))
    else:
        with kept_for_good():
            management = import_module("django.core.management")
            import_module("django").setup()
        if command not in (*management.get_commands(), "help"):
            raise BadInput(f"there is no command {command!r}: see `loomweb --help`")
        management.execute_from_command_line(["loomweb", command, *arguments])
    return 0
