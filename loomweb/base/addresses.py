"""Where Loomweb is reached."""

import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from loomweb.base.errors import BadInput

DEFAULT_PORT = 8750
LAST_SERVED = "last-address"
NAT64, GLOBAL_IPV6 = ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("2000::/3")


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


def is_public(place: str) -> bool:
    """An IPv6 address that wraps an IPv4 one is judged by what it wraps."""
    address = ipaddress.ip_address(place)
    if isinstance(address, ipaddress.IPv4Address):
        return address.is_global and not address.is_multicast
    translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
    if wrapped := translated or address.ipv4_mapped or address.sixtofour:
        return is_public(str(wrapped))
    return address in GLOBAL_IPV6 and address.is_global


def last_served(data: Path) -> str:
    """The address at which this data folder was last served, for links that commands print."""
    try:
        return (data / LAST_SERVED).read_text()
    except OSError:
        return f"http://127.0.0.1:{DEFAULT_PORT}"
