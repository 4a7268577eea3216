"""How git reaches one remote for one person, and what it means when that fails."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from loomweb.base.addresses import bracketed, is_loopback
from loomweb.base.errors import BadInput, Conflict, Refusal
from loomweb.base.git_addresses import GitAddress
from loomweb.base.programs import own_path
from loomweb.changes.confined_git import SETTINGS, GitFailed
from loomweb.changes.remotes.running import TookTooLong

PROXIES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "all_proxy", "ALL_PROXY")
NETWORK = ("no_proxy", "NO_PROXY", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE")
OWN = (
    *("HOME", "USER", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *("SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_CONFIG_GLOBAL"),
)
ANY_USER = "x-access-token"  # GitHub and GitLab take any name with a token
WORDS = 600  # characters of a remote's own message that an error keeps

REDIRECTED = re.compile(r"returned error: 30\d")
TURNED_AWAY = re.compile(
    r"Authentication failed|could not read (Username|Password)|(returned error:|HTTP) 40[13]"
)
NOT_THERE = re.compile(r"repository .*not found|(not|not appear to be|is this) a git repo")
DEAD = re.compile(
    r"Could not resolve|Failed to connect|Connection (refused|reset|timed out)|too slow"
    r"|Empty reply|returned error: 5\d\d|unreachable"
)


@dataclass(frozen=True)
class Route:
    address: GitAddress
    login: str = ""
    token: str = field(default="", repr=False)
    own_setup: bool = False  # whether the git configuration and keys of the server's user apply
    pinned: tuple[str, ...] = ()  # the IP addresses that were checked, so that git asks no more
    local: Path | None = None  # the real path of a `file://` remote
    hidden: tuple[Path, ...] = ()  # from the sandbox of a `file://` remote

    @contextmanager
    def opened(self) -> Iterator[tuple[dict[str, str], list[int]]]:
        """The variables and descriptors for one run of git. The token is only in a pipe."""
        reader, writer = os.pipe()
        try:
            with os.fdopen(writer, "w", encoding="utf-8") as pipe:
                if self.token:
                    pipe.write(f"username={self.login or ANY_USER}\npassword={self.token}\n")
            yield self.variables(reader), [reader]
        finally:
            os.close(reader)

    def variables(self, pipe: int) -> dict[str, str]:
        address = self.address
        names = [*NETWORK, *(OWN if self.own_setup else ())]
        names += () if is_loopback(address.hostname) else PROXIES
        variables = {name: os.environ[name] for name in names if name in os.environ}
        variables["PATH"] = own_path()
        variables |= {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        variables["GIT_ALLOW_PROTOCOL"] = "https:http:ssh" if self.own_setup else address.scheme
        if not self.own_setup:
            variables |= {"HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        settings = [*SETTINGS.items(), ("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "120")]
        # A redirect could lead a token to another host, or git into a private network.
        settings.append(("http.followRedirects", "false"))
        if self.pinned:
            places = ",".join(map(bracketed, self.pinned))
            settings.append(("http.curloptResolve", f"{address.hostname}:{address.port}:{places}"))
        if self.token or not address.may_carry_a_token:
            settings.append(("credential.helper", ""))  # no other helper is asked, or told
        if self.token:
            helper = f'!f() {{ test "$1" != get || cat /dev/fd/{pipe}; }}; f'
            settings.append((f"credential.{address.scheme}://{address.host}.helper", helper))
        for number, (key, value) in enumerate(settings):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(len(settings))}

    def masked(self, said: str) -> str:
        """A host may repeat what it was sent."""
        if not self.token:
            return said
        header = base64.b64encode(f"{self.login or ANY_USER}:{self.token}".encode()).decode()
        return said.replace(header, "***").replace(self.token, "***")

    def explained(self, error: GitFailed) -> Refusal:
        url, host, said = self.address.url, self.address.host, str(error)
        lines = [line for line in self.masked(said).splitlines() if not line.startswith("hint:")]
        words = " ".join(lines)[-WORDS:]
        if re.search(r"\[rejected\].*(fetch first|non-fast-forward)", said):
            return Conflict(
                "the remote's branch has commits that this one lacks, and Loomweb never forces a "
                "push: merge them first, or push under another branch name"
            )
        if "[remote rejected]" in said:
            return Conflict(f"the remote rejected the push. It says: {words}")
        if TURNED_AWAY.search(said):
            return BadInput(self.why_turned_away())
        if REDIRECTED.search(said):
            return BadInput(
                f"{host} answers {url} with a redirect, which Loomweb never follows: "
                "open it in a browser, and use the address that it leads to"
            )
        if re.search(r"Permission denied \(|Host key verification failed", said):
            return BadInput(
                f"ssh could not sign in to {host}: connect once from a terminal, with your key in "
                f"ssh-agent, or use the https URL. It says: {words}"
            )
        if NOT_THERE.search(said):
            access = f", and that your token for {host} may read it" if host else ""
            return BadInput(f"there is no repository at {url}: check the spelling{access}")
        if host and (isinstance(error, TookTooLong) or DEAD.search(said)):
            return BadInput(
                f"{host} does not answer: check the address and the network, "
                f"then try again ({words})"
            )
        return BadInput(f"git could not use {url}. It says: {words}")

    def why_turned_away(self) -> str:
        host = self.address.host
        if not self.address.may_carry_a_token:
            return f"{host} wants a token, and none is sent over plain http: use its https URL"
        if not self.token:
            return f"{host} wants a token, and you have none for it: add one on the Account page"
        return (
            f"{host} did not accept your token: it may be wrong, expired, or not allowed to do "
            "this. Replace it on the Account page"
        )
