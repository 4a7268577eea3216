"""Makes a Linux network namespace that holds nothing but its own loopback."""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

from loomweb.base.programs import found, program

SECONDS_TO_START = 20
NEW_NETWORK = ("--die-with-parent", "--unshare-user", "--unshare-net")
# This runs inside, hands out a listening socket and the two namespaces, and ends. It uses
# `_socket`, since importing `socket` would double the time that it takes.
HAND_OUT = """
import _socket, posix, sys
listener = _socket.socket()
listener.bind(("127.0.0.1", 0))
listener.listen(512)
files = [listener.fileno(), *(posix.open("/proc/self/ns/" + n, 0) for n in ("user", "net"))]
packed = b"".join(number.to_bytes(4, sys.byteorder) for number in files)
_socket.socket(fileno=0).sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
"""


class NoNetwork(Exception):
    """Says why none can be made."""


@dataclass(frozen=True)
class Namespace:
    """Only these open files hold it, so no process is left behind however the server ends."""

    listener: socket.socket  # inside, on 127.0.0.1
    user: int
    net: int

    @property
    def entrance(self) -> list[str]:
        """Runs the program that follows it inside."""
        files = f"/proc/{os.getpid()}/fd"
        joined = [f"--user={files}/{self.user}", f"--net={files}/{self.net}"]
        return [program("nsenter"), *joined, "--preserve-credentials"]

    def close(self) -> None:
        self.listener.close()
        os.close(self.user)
        os.close(self.net)


def make() -> Namespace:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            python = [os.path.realpath(sys.executable), "-I", "-S", "-c", HAND_OUT]
            run([program("bwrap"), *NEW_NETWORK, "--ro-bind", "/", "/", *python], theirs.fileno())
        _, files, _, _ = socket.recv_fds(ours, 1, 3)
    if len(files) < 3:
        for file in files:
            os.close(file)
        raise NoNetwork("the server has too many open files")
    for file in files:
        os.set_inheritable(file, False)
    return Namespace(socket.socket(fileno=files[0]), *files[1:])


@cache
def why_unavailable() -> str:
    """Why no command can join a private network here; empty if it can."""
    if sys.platform != "linux":
        return "it needs Linux"
    if found("nsenter") is None:
        return "nsenter, from util-linux, is not installed"
    sandbox = [program("bwrap"), "--unshare-all", "--share-net", "--ro-bind", "/", "/"]
    sandbox += ["--dev", "/dev", "--proc", "/proc"]
    try:
        namespace = make()
        try:
            run([*namespace.entrance, *sandbox, "/bin/sh", "-c", ":"])
        finally:
            namespace.close()
    except NoNetwork as error:
        return str(error)
    return ""


def run(command: list[str], stdin: int = subprocess.DEVNULL) -> None:
    try:
        ended = subprocess.run(
            command, stdin=stdin, capture_output=True, text=True, timeout=SECONDS_TO_START
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoNetwork(f"{command[0]} failed: {error}") from error
    if ended.returncode:
        raise NoNetwork(f"{command[0]} failed: {' '.join(ended.stderr.split())}")
