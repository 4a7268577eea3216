"""The `loomweb` command."""

import os
import sys
from importlib import import_module

from loomweb.errors import Refusal


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "loomweb.settings"
    try:
        if sys.argv[1:2] == ["scan"]:
            # Django's start-up makes the data folder, which a scan must not need.
            sys.exit(import_module("loomweb.instructions.scan").main(sys.argv[2:]))
        import_module("django.core.management").execute_from_command_line(sys.argv)
    except Refusal as refusal:
        sys.exit(f"loomweb: {refusal}")
