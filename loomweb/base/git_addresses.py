"""The address of a git remote, as people paste it. Nothing else gets through to git."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from loomweb.base.addresses import bracketed, is_loopback
from loomweb.base.errors import BadInput
from loomweb.base.paths import tidied

LONGEST = 2000
EXAMPLE = "such as https://example.com/team/app.git"
USUAL_PORTS = {"https": 443, "http": 80, "ssh": 22}
HOST_NAME = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,252}")
SSH_USER = r"\w[\w.-]*"
SHORT_SSH = re.compile(rf"{SSH_USER}@(?P<host>[^:/@]+):(?P<path>[\w~/][\w~/.+%-]*)")


@dataclass(frozen=True)
class GitAddress:
    url: str
    scheme: str
    path: str
    hostname: str = ""
    port: int = 0

    @property
    def host(self) -> str:
        """With its port, unless that is the scheme's usual one. A token is kept under this."""
        port = "" if self.port == USUAL_PORTS.get(self.scheme, 0) else f":{self.port}"
        return bracketed(self.hostname) + port

    @property
    def may_carry_a_token(self) -> bool:
        return self.scheme == "https" or (self.scheme == "http" and is_loopback(self.hostname))

    @property
    def folder_name(self) -> str:
        last = self.path.rstrip("/").removesuffix(".git").rstrip("/").rpartition("/")[2]
        return re.sub(r"[^\w.-]+", "-", last)[:60].strip(".-") or "project"


def git_address(typed: str) -> GitAddress:
    """No error repeats what was typed, since that may hold a password."""
    text = tidied(typed)
    if not text or len(text) > LONGEST or not text.isprintable():
        raise BadInput(f"give a URL on one line of at most {LONGEST:,} characters, {EXAMPLE}")
    if short := SHORT_SSH.fullmatch(text):
        return GitAddress(text, "ssh", short["path"], checked_hostname(short["host"]), 22)
    try:
        parts = urlsplit(text)
        port = parts.port
    except ValueError:
        raise BadInput(f"the URL's host or port is malformed: give one {EXAMPLE}") from None
    if parts.scheme == "file" and not parts.netloc and parts.path.startswith("/"):
        path = text.partition(":")[2].removeprefix("//")
        return GitAddress(f"file://{path}", "file", unquote(path))
    if parts.scheme not in USUAL_PORTS or not parts.hostname or " " in text:
        raise BadInput(f"that is not an https, ssh or file URL: give only the URL, {EXAMPLE}")
    if parts.password is not None:
        raise BadInput("the URL holds a password: take it out, and keep it on the Account page")
    if "?" in text or "#" in text:
        raise BadInput(f"the URL has a part after ? or #: give the repository's own, {EXAMPLE}")
    hostname, usual = checked_hostname(parts.hostname), USUAL_PORTS[parts.scheme]
    place = bracketed(hostname) + ("" if port in (None, usual) else f":{port}")
    # Over HTTP the name is dropped: forges take a token in its place.
    if parts.scheme == "ssh" and parts.username:
        if not re.fullmatch(SSH_USER, parts.username):
            raise BadInput("the URL's user name may hold only letters, digits, dots and dashes")
        place = f"{parts.username}@{place}"
    url = f"{parts.scheme}://{place}{parts.path.rstrip('/')}"
    return GitAddress(url, parts.scheme, unquote(parts.path), hostname, port or usual)


def checked_hostname(typed: str) -> str:
    if "%" not in typed:
        with suppress(ValueError):
            return str(ipaddress.ip_address(typed))
    with suppress(UnicodeError):
        if HOST_NAME.fullmatch(name := typed.lower().encode("idna").decode()):
            return name
    raise BadInput("the host is not a name or an IP address, such as example.com")


def git_host(typed: str) -> str:
    """As `GitAddress.host` spells it, from a host or from any URL on it."""
    text = tidied(typed)
    with suppress(BadInput):
        address = git_address(text if "://" in text or "@" in text else f"https://{text}")
        if address.hostname:
            return bracketed(address.hostname) if address.scheme == "ssh" else address.host
    raise BadInput("give a host, such as github.com or git.example.com:8443")
