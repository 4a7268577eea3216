"""Removes a folder that commands have written, and may still be writing."""

import subprocess
from pathlib import Path

from loomweb.base.programs import program
from loomweb.sandbox import launching
from loomweb.sandbox.mounts import mounts_of


def remove_scratch(folder: Path) -> None:
    """`rm` follows no link, and no depth is too great for it."""
    remove = [program("rm"), "-rf", "--", str(folder)]
    if folder.exists() and subprocess.run(remove, capture_output=True).returncode:
        # Go leaves read-only folders. Confined, chmod cannot be led astray by a link swapped in.
        confined = launching.confiner()[1](mounts_of([], [folder], []), Path("/"), False)
        unlock = [program("chmod"), "-R", "u+rwX", str(folder)]
        subprocess.run(
            [*([] if launching.why_unavailable() else confined), *unlock], capture_output=True
        )
        subprocess.run(remove, capture_output=True)
