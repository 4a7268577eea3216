"""Makes what a command installs go to the chat's home, where the next command finds it."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from loomweb.sandbox.scratch import Scratch

# Version managers look for their files under the real HOME, which a command does not get.
TOOL_HOMES = {"PYENV_ROOT": ".pyenv", "RUSTUP_HOME": ".rustup", "ASDF_DATA_DIR": ".asdf"}


def set_up_installs(scratch: Scratch, root: Path) -> dict[str, str]:
    local = scratch.inside.home / ".local"
    variables = {
        "PATH": os.pathsep.join([str(local / "bin"), *search_path(root)]),
        # The system's packages are read-only, so pip falls back on ~/.local and can break nothing.
        "PIP_BREAK_SYSTEM_PACKAGES": "1",
        "PIP_ROOT_USER_ACTION": "ignore",
        "PIP_COMPILE": "0",  # bytecode does not outlast a command
        "UV_LINK_MODE": "copy",  # no hard link leads from the caches to another mount
        "npm_config_prefix": str(local),
        "CARGO_INSTALL_ROOT": str(local),
        "GOBIN": str(local / "bin"),
    }
    for name, usual in TOOL_HOMES.items():
        if os.path.isdir(place := os.environ.get(name) or os.path.expanduser(f"~/{usual}")):
            variables[name] = place
    return variables


def without_rehash(scratch: Scratch, shown: Iterable[Path]) -> list[str]:
    """Bubblewrap's words. Pyenv fails each `pip install` if it cannot then rewrite its shims."""
    programs = (
        folder / "libexec/pyenv-rehash" for folder in shown if folder.name.endswith("pyenv")
    )
    words = []
    for program in programs:
        if program.is_file() and not program.is_symlink():
            scratch.provide("rehash", b"#!/bin/sh\n", executable=True)
            words += ["--ro-bind", str(scratch.on_disk.setup / "rehash"), str(program)]
    return words


def search_path(root: Path) -> list[str]:
    """Pip cannot install in Loomweb's own virtual environment, so its Python stands in for it."""
    own = Path(sys.prefix, "bin")
    if own.is_relative_to(root):
        return os.get_exec_path()
    return [f"{sys.base_prefix}/bin" if Path(p) == own else p for p in os.get_exec_path()]
