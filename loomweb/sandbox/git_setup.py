"""Sets up a command's git, so that it works although the user's configuration is out of reach."""

import json
import os
import shlex
import shutil
from pathlib import Path

from loomweb.sandbox.excludes import global_excludes
from loomweb.sandbox.git_config import read_small
from loomweb.sandbox.identity import identity_of
from loomweb.sandbox.scratch import Scratch
from loomweb.sandbox.workspace import Workspace

WRAPPER = Path(__file__).with_name("git_wrapper.bash")
# With either of these on, a switch changes the files and then fails to write the configuration.
WHERE_PROTECTED = {"branch.autoSetupMerge": "false", "submodule.recurse": "false"}


def set_up_git(workspace: Workspace, scratch: Scratch, search_path: str) -> dict[str, str]:
    """Gives the variables that it needs. `git config --global` stays the chat's own to write."""
    variables = {"GIT_CONFIG_SYSTEM": scratch.provide("gitconfig", settings(workspace, scratch))}
    if not workspace.git_paths:
        return variables
    variables["GIT_CONFIG_COUNT"] = str(len(WHERE_PROTECTED))
    for number, (key, value) in enumerate(WHERE_PROTECTED.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if (git := shutil.which("git")) and (bash := shutil.which("bash")):
        inside = (path for path in workspace.read_only if path.is_relative_to(workspace.root))
        kept = shlex.join(str(path) for path in inside if ".git" not in path.parts)
        heading = os.fsencode(f"#!{bash}\ngit={shlex.quote(git)} kept=({kept})\n")
        wrapper = scratch.provide("bin/git", heading + WRAPPER.read_bytes(), executable=True)
        variables["PATH"] = os.pathsep.join([os.path.dirname(wrapper), search_path])
    return variables


def settings(workspace: Workspace, scratch: Scratch) -> bytes:
    """The user's own name, address and ignore list, and nothing else of their configuration."""
    identity = identity_of(workspace.reach)._asdict()
    lines = ["[include]", "path = /etc/gitconfig", "[safe]", "directory = *", "[user]"]
    lines += [f"{key} = {quoted(value)}" for key, value in identity.items()]
    if excludes := global_excludes(workspace.reach):
        copy = scratch.provide("gitignore", read_small(excludes))
        lines += ["[core]", f"excludesFile = {quoted(copy)}"]
    return "\n".join([*lines, ""]).encode()


def quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)
