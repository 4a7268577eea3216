"""What an admin can do where no sandbox works."""

import sys
from pathlib import Path

from loomweb.base.programs import found

KERNEL = Path("/proc/sys")
APPARMOR_PROFILE = (
    "abi <abi/4.0>, include <tunables/global> profile bwrap {} flags=(unconfined) {{ userns, }}"
)


def remedy(kernel: Path = KERNEL) -> str:
    def is_set(name: str, value: str) -> bool:
        file = kernel / name.replace(".", "/")
        return file.exists() and file.read_text().strip() == value

    if sys.platform == "darwin":
        return "the macOS profile is untried, so run Loomweb in a Linux virtual machine"
    program = found("bwrap")
    fixes = [] if program else ["install bubblewrap"]
    if is_set("kernel.apparmor_restrict_unprivileged_userns", "1"):
        path = Path(program or "/usr/bin/bwrap").resolve()
        fixes.append(
            "AppArmor restricts user namespaces here, so give bubblewrap a profile with `userns,`: "
            f"copy deploy/bwrap.apparmor to /etc/apparmor.d/bwrap, or write `"
            f"{APPARMOR_PROFILE.format(path)}` there, and run "
            "`sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
        )
    for name, value in (
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 15000),
    ):
        if is_set(name, "0"):
            fixes.append(f"run `sudo sysctl {name}={value}`")
    return "; ".join(fixes) or (
        "allow user namespaces. A container needs the options in deploy/compose.yaml, and on an "
        "Ubuntu 24.04 host the AppArmor profile in deploy/bwrap.apparmor"
    )
