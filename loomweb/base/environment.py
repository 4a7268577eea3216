"""Where Loomweb keeps its files, and how it reads the environment."""

import atexit
import os
import re
import secrets
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from loomweb.base.errors import BadInput
from loomweb.base.git_addresses import git_host


def listed(name: str, default: str = "") -> list[str]:
    return [part.strip() for part in (os.environ.get(name) or default).split(",") if part.strip()]


def urls(name: str) -> list[str]:
    """A comma parts two URLs only where a scheme follows, since one may hold commas itself."""
    parts = re.split(r"[\s,]+(?=\w+://)", os.environ.get(name, ""))
    return [url for part in parts if (url := part.strip(", \t\r\n"))]


def number(name: str, least: int) -> int | None:
    if not (text := os.environ.get(name, "").strip()):
        return None
    if not text.isdecimal() or not least <= int(text[:12]) < 10**9:
        raise BadInput(f"{name} is {text!r}: give a whole number of at least {least}")
    return int(text)


def domains(name: str) -> list[str]:
    found = [domain.lower().removeprefix("@") for domain in listed(name)]
    for domain in found:
        if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", domain):
            raise BadInput(
                f"{name} holds {domain!r}: give whole domains, as in example.com,example.org"
            )
    return found


def git_hosts(name: str) -> list[str]:
    try:
        return [git_host(host) for host in listed(name)]
    except BadInput as error:
        raise BadInput(f"{name} is malformed: {error}") from None


def require_cluster_extra(module: str, setting: str) -> None:
    if find_spec(module) is None:
        raise BadInput(f"{setting} needs the cluster extra: pip install '.[cluster]' in a checkout")


def skill_dirs() -> list[str]:
    return listed("LOOMWEB_SKILL_DIRS", ".loom/skills")


def real_path(text: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(text)))


def loom_home() -> Path | None:
    if chosen := os.environ.get("LOOM_HOME"):
        return real_path(chosen)
    # Python would fall back on the password database; an unset HOME means no home.
    if os.name != "nt" and not os.environ.get("HOME"):
        return None
    return real_path("~/.loom")


def data_folder() -> Path:
    """Makes the folder if it is missing."""
    if chosen := os.environ.get("LOOMWEB_DATA"):
        folder = real_path(chosen)
    elif home := loom_home():
        folder = home / "web"
    else:
        folder = real_path(tempfile.mkdtemp(prefix="loomweb-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        print(
            "warning: there is no home directory, so nothing is kept after this run; "
            "set LOOMWEB_DATA to a folder",
            file=sys.stderr,
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise BadInput(
            f"cannot use {folder} for Loomweb's data ({error.strerror}): "
            "set LOOMWEB_DATA to a folder of your own"
        ) from error
    return folder


def secret(file: Path) -> str:
    """Reads the secret, generating it on first use."""
    if not file.exists():
        with FileLock(file.with_name("secrets.lock")):
            if not file.exists():
                with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
                    draft.write(secrets.token_urlsafe(50))
                    draft.flush()
                    os.fsync(draft.fileno())
                os.replace(draft.name, file)
    return file.read_text().strip()
