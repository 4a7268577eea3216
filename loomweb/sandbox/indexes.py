"""The package indexes that the server's user has configured, as addresses with no credential."""

import configparser
import json
import os
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from loomweb.base.paths import real
from loomweb.sandbox.git_config import read_small
from loomweb.sandbox.scratch import Scratch

PIP_KEYS = ("index-url", "extra-index-url", "find-links", "trusted-host")
ADDRESS_VARIABLES = (
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("GOPROXY", "COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
)
SYSTEM_PIP = (Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"))
SYSTEM_UV = (Path("/etc/uv/uv.toml"), Path("/etc/xdg/uv/uv.toml"))
# A password may hold any sign unescaped, while a path may hold an @ of its own.
SIGN_IN = re.compile(r"(?<=://)([^/:]*:(?!\d+/).*|[^/]*)@")
QUERY = re.compile(r"[?#]\S*")
CREDENTIAL = re.compile(r"://[^/\s]*@|_auth|_password")
NPM_REGISTRY = re.compile(r"(@[\w.-]+:)?registry")


def set_up_indexes(scratch: Scratch) -> dict[str, str]:
    """For npm and uv they go in the files of lowest rank, so that a project's own settings win."""
    pip = pip_settings()
    given = {f"PIP_{key.upper().replace('-', '_')}": pip.get(key, "") for key in PIP_KEYS}
    given |= {name: os.environ.get(name, "") for name in ADDRESS_VARIABLES}
    variables = {name: addresses(value) for name, value in given.items() if value.strip()}
    npmrc = "".join(
        f"{key}={addresses(value)}\n"
        for key, value in npm_settings().items()
        if NPM_REGISTRY.fullmatch(key) and "${" not in addresses(value)
    )
    variables["npm_config_globalconfig"] = scratch.provide("npmrc", npmrc.encode())
    if uv := uv_indexes():
        scratch.provide("uv/uv.toml", uv.encode())
        variables["XDG_CONFIG_DIRS"] = f"{scratch.inside.setup}:/etc/xdg"
    return variables


def addresses(text: str) -> str:
    """Each address of a list, without its name, password and query."""
    if re.search(r"[,|](\w+://|direct|off)", text):  # Go's lists have no spaces
        return "".join(map(bare, re.split(r"([,|])(?=\w+://|direct|off)", text)))
    return " ".join(map(bare, text.split()))


def bare(address: str) -> str:
    return QUERY.sub("", SIGN_IN.sub("", address))


def files_with_credentials() -> list[Path]:
    """Of the settings files that lie in folders which the sandbox shows."""
    files = map(real, (*SYSTEM_PIP, *SYSTEM_UV, *system_npmrc()))
    return [file for file in files if CREDENTIAL.search(text_of(file))]


def text_of(file: Path) -> str:
    return read_small(file).decode("utf-8-sig", "replace")


def user_file(name: str) -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), name)


def pip_settings() -> dict[str, str]:
    in_home = ("~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf")
    files = [
        *SYSTEM_PIP,
        *(Path(os.path.expanduser(p)) for p in in_home),
        user_file("pip/pip.conf"),
    ]
    if named := os.environ.get("PIP_CONFIG_FILE"):
        files = [] if named == os.devnull else [*files, Path(named)]
    parser = configparser.RawConfigParser(strict=False)
    for file in files:
        with suppress(configparser.Error):
            parser.read_string(text_of(file))
    sections = filter(parser.has_section, ("global", "install"))
    pairs = [pair for section in sections for pair in parser.items(section)]
    pairs += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in pairs if isinstance(value, str)}


def system_npmrc() -> list[Path]:
    node = shutil.which("node")
    return [Path("/etc/npmrc"), *([real(Path(node)).parent.parent / "etc/npmrc"] if node else [])]


def npm_settings() -> dict[str, str]:
    lowered = {name.lower(): value for name, value in os.environ.items()}
    given = {n.removeprefix("npm_config_"): v for n, v in lowered.items() if "npm_config_" in n}
    own = Path(os.path.expanduser(given.get("userconfig") or "~/.npmrc"))
    lines = (line for file in (*system_npmrc(), own) for line in text_of(file).splitlines())
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip().strip("\"'") for key, _, value in pairs} | given


def uv_indexes() -> str:
    """A uv.toml that has nothing but them."""
    settings: dict[str, Any] = {}
    named = os.environ.get("UV_CONFIG_FILE")
    for file in [Path(named)] if named else [*SYSTEM_UV, user_file("uv/uv.toml")]:
        with suppress(tomllib.TOMLDecodeError):
            settings |= tomllib.loads(text_of(file))
    tables = []
    with suppress(TypeError, AttributeError):  # uv itself refuses a file of another shape
        older = settings.get("pip", {}) | settings
        listed = [
            *settings.get("index", ()),
            *({"url": u} for u in older.get("extra-index-url", ())),
        ]
        listed += [{"url": older["index-url"], "default": True}] if "index-url" in older else []
        for index in listed:
            kept = {key: index[key] for key in ("name", "default", "explicit") if key in index}
            kept["url"] = bare(index.get("url"))
            lines = (f"{key} = {json.dumps(value)}\n" for key, value in kept.items())
            tables.append("[[index]]\n" + "".join(lines))
    return "".join(tables)
