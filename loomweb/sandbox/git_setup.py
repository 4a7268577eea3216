"""Sets up a command's git, so that it works although the user's configuration is out of reach."""

import os
import shlex
import shutil
from pathlib import Path

from loomweb.sandbox.excludes import global_excludes
from loomweb.sandbox.git_config import read_small
from loomweb.sandbox.workspace import Workspace

WRAPPER = Path(__file__).with_name("git_wrapper.bash")
# With either of these on, a switch changes the files and then fails to write the configuration.
WHERE_PROTECTED = {"branch.autoSetupMerge": "false", "submodule.recurse": "false"}


def set_up_git(workspace: Workspace, home: Path) -> dict[str, str]:
    """Writes into the command's empty home, and gives the variables that it needs."""
    if excludes := global_excludes(workspace.reach):
        (home / ".config/git").mkdir(parents=True)
        (home / ".config/git/ignore").write_bytes(read_small(excludes))
    if not workspace.git_paths:
        return {}
    variables = {"GIT_CONFIG_COUNT": str(len(WHERE_PROTECTED))}
    for number, (key, value) in enumerate(WHERE_PROTECTED.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if (git := shutil.which("git")) and (bash := shutil.which("bash")):
        inside = (path for path in workspace.read_only if path.is_relative_to(workspace.root))
        kept = shlex.join(str(path) for path in inside if ".git" not in path.parts)
        heading = f"#!{bash}\ngit={shlex.quote(git)} kept=({kept})\n"
        (home / ".bin").mkdir()
        (home / ".bin/git").write_bytes(os.fsencode(heading) + WRAPPER.read_bytes())
        (home / ".bin/git").chmod(0o755)
        variables["PATH"] = os.pathsep.join([str(home / ".bin"), *os.get_exec_path()])
    return variables
