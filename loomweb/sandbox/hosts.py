"""Allowed hosts: a name, a name with `*.` before it, either with a port, or `ADDRESS:PORT`."""

import ipaddress
import re
from collections.abc import Iterable
from contextlib import suppress

from loomweb.base.addresses import is_public
from loomweb.base.errors import BadInput

WEB_PORTS = (80, 443)  # what a name with no port allows
ENTRY = re.compile(r"(\[[^\]]+\]|[^:\[\]]+)(?::([0-9]{1,5}))?")
# A last label that starts with a digit could be another spelling of an address.
NAME = re.compile(r"([a-z0-9_]([a-z0-9_-]{0,62})\.)*[a-z]([a-z0-9-]{0,62})")
FORMS = "write a name such as pypi.org or *.example.com, with :PORT if needed, or ADDRESS:PORT"
REGISTRIES = {
    "Python": ("pypi.org", "files.pythonhosted.org"),
    "npm": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "Rust": ("crates.io", "index.crates.io", "static.crates.io"),
    "Go": ("proxy.golang.org", "sum.golang.org", "storage.googleapis.com"),
    "Ruby": ("rubygems.org", "index.rubygems.org"),
    "Maven": ("repo.maven.apache.org", "repo1.maven.org"),
    "GitHub": ("github.com", "codeload.github.com", "*.githubusercontent.com"),
}


def checked(typed: str) -> str:
    """In its one spelling."""
    refusal = BadInput(f"{typed[:80]!r} is not a host: {FORMS}")
    if len(typed) > 260 or not (entry := ENTRY.fullmatch(typed.strip().lower())):
        raise refusal
    host, port = entry[1], f":{int(entry[2])}" if entry[2] else ""
    if port and not 0 < int(entry[2]) < 2**16:
        raise refusal
    with suppress(ValueError):
        address = ipaddress.ip_address(host.strip("[]"))
        if not port or "%" in host:
            raise refusal
        return f"[{address}]{port}" if address.version == 6 else f"{address}{port}"
    wildcard = "*." if host.startswith("*.") else ""
    try:
        name = host.removeprefix(wildcard).removesuffix(".").encode("idna").decode()
    except UnicodeError:
        raise refusal from None
    if not NAME.fullmatch(name) or (wildcard and "." not in name):
        raise refusal
    return f"{wildcard}{name}{port}"


def parts_of(entry: str) -> tuple[str, tuple[int, ...]]:
    """Of a checked entry: its host, and the ports that it allows."""
    host, _, port = entry.rpartition(":")
    return (host, (int(port),)) if host else (entry, WEB_PORTS)


def is_local(entry: str) -> bool:
    """Whether a checked entry is a loopback, private or link-local address."""
    host = parts_of(entry)[0].removeprefix("*.")
    return not (NAME.fullmatch(host) or is_public(host.strip("[]")))


def covers(allowed: Iterable[str], wanted: str) -> bool:
    """Whether one of the checked entries allows all that `wanted` would."""
    host, ports = parts_of(wanted)
    return any(
        set(ports) <= set(own_ports)
        and (host == own or (own.startswith("*.") and host.endswith(own[1:])))
        for own, own_ports in map(parts_of, allowed)
    )
