"""The proxy that the server's own environment names. Only Loomweb connects to it."""

import base64
import os
import ssl
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from ipaddress import ip_network
from urllib.parse import unquote_to_bytes, urlsplit

import httpx

from loomweb.sandbox.network.errors import Failed
from loomweb.sandbox.network.targets import Address, Target

PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class CompanyProxy:
    setting: str  # the variable that names it
    place: Target
    tls: bool
    sign_in: tuple[tuple[bytes, bytes], ...] = field(repr=False)  # a header, if it has a password

    def __str__(self) -> str:
        return f"the proxy in the server's {self.setting}"

    def refusal(self, status: int) -> Failed:
        fix = "its name and password" if status == 407 else "that it admits this host"
        return Failed(f"{self} answered {status}: an admin can check {fix}")


def setting(*names: str) -> tuple[str, str]:
    """The name and value of the first that is set, in either case."""
    spellings = (spelt for name in names for spelt in (name, name.upper()))
    return next(((name, os.environ[name]) for name in spellings if os.environ.get(name)), ("", ""))


def is_set(scheme: str) -> bool:
    return any(setting(f"{scheme}_proxy", "all_proxy"))


def proxy_for(scheme: str, target: Target, addresses: Sequence[Address]) -> CompanyProxy | None:
    name, value = setting(f"{scheme}_proxy", "all_proxy")
    if not value or is_direct(target, addresses):
        return None
    with suppress(ValueError, KeyError):
        url = urlsplit(value.strip() if "://" in value else f"http://{value.strip()}")
        usual_port = PORTS[url.scheme]
        secret = base64.b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}"))
        sign_in = ((b"Proxy-Authorization", b"Basic " + secret),) if url.username else ()
        # A path means that a slash in the password has cut the address short.
        if url.hostname and "@" not in url.path + url.query + url.fragment:
            place = Target(url.hostname, url.port or usual_port)
            return CompanyProxy(name, place, url.scheme == "https", sign_in)
    raise Failed(
        f"commands can use the server's {name} only if it is http://HOST:PORT or "
        "https://HOST:PORT, with any password percent-encoded"
    )


def is_direct(target: Target, addresses: Sequence[Address]) -> bool:
    """This machine's own services, and what NO_PROXY names."""
    if addresses and all(address.is_loopback for address in addresses):
        return True
    for entry in setting("no_proxy")[1].lower().replace(",", " ").split():
        ending = "." + entry.lstrip("*.")
        if entry == "*" or any(f".{own}".endswith(ending) for own in (target.host, target)):
            return True
        with suppress(ValueError):
            if any(address in ip_network(entry, strict=False) for address in addresses):
                return True
    return False


@cache
def authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()
