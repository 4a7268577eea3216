"""Where Loomweb is reached."""

import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from loomweb.base.errors import BadInput

DEFAULT_PORT = 8750
LAST_SERVED = "last-address"


def origin_of(url: str) -> str:
    """As a browser spells it in an Origin header."""
    try:
        parts = urlsplit(url.strip().lower())
        default_port = {"http": 80, "https": 443}[parts.scheme]
        if parts.hostname and not (parts.path.strip("/") or parts.query or parts.username):
            port = "" if parts.port in (None, default_port) else f":{parts.port}"
            return f"{parts.scheme}://{bracketed(parts.hostname)}{port}"
    except (KeyError, ValueError):
        pass
    raise BadInput(
        f"LOOMWEB_PUBLIC_URL is {url!r}: give an address with no path, such as https://loom.example.com"
    )


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def last_served(data: Path) -> str:
    """The address at which this data folder was last served, for links that commands print."""
    try:
        return (data / LAST_SERVED).read_text()
    except OSError:
        return f"http://127.0.0.1:{DEFAULT_PORT}"
