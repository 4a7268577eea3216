"""Replaces a file atomically, without following a link."""

import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from loomweb.base.nofollow import open_folder


def replace_file(
    path: Path,
    content: bytes,
    executable: bool | None = None,
    mode: int | None = None,
    durable: bool = True,
) -> None:
    """An existing file keeps its mode and owner, except that `mode` and `executable` are obeyed."""
    draft = f".loom-{secrets.token_hex(6)}"
    with open_folder(path.parent, create=True) as folder:
        old = None
        with suppress(FileNotFoundError):
            old = os.stat(path.name, dir_fd=folder, follow_symlinks=False)
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                usual = stat.S_IMODE(os.fstat(descriptor).st_mode)
                if old and stat.S_ISREG(old.st_mode):
                    usual = stat.S_IMODE(old.st_mode)
                    with suppress(PermissionError):
                        os.fchown(descriptor, old.st_uid, old.st_gid)
                mode = usual if mode is None else mode
                if executable is not None and executable != bool(mode & stat.S_IXUSR):
                    mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
                os.fchmod(descriptor, mode)
                file.write(content)
                file.flush()
                if durable:
                    os.fsync(descriptor)
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def replace_with_link(path: Path, target: bytes) -> None:
    draft = f".loom-{secrets.token_hex(6)}"
    with open_folder(path.parent, create=True) as folder:
        os.symlink(target, draft, dir_fd=folder)
        os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)


def remove_file(path: Path) -> None:
    with open_folder(path.parent) as folder:
        os.unlink(path.name, dir_fd=folder)
