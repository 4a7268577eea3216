"""Finds the programs that Loomweb itself runs outside the sandbox.

The server's PATH may begin with a folder that commands write, such as a project's `.venv/bin`.
"""

import os
import shutil

SYSTEM_FOLDERS = {
    *("/usr/local/bin", "/usr/local/sbin", "/usr/bin", "/usr/sbin", "/bin", "/sbin"),
    *("/opt/homebrew/bin", "/run/current-system/sw/bin"),
}


def own_path() -> str:
    """The server's PATH with the system's folders first, and without relative ones."""
    folders = [os.path.normpath(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    return os.pathsep.join(sorted(folders, key=lambda f: f not in SYSTEM_FOLDERS)) or os.defpath


def found(name: str) -> str | None:
    return shutil.which(name, path=own_path())


def program(name: str) -> str:
    """One that is missing keeps its name, so that running it fails in the usual way."""
    return found(name) or name
