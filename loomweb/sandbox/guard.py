"""Watches the protected paths that the sandbox cannot make read-only: missing ones, and links."""

import os
import secrets
from pathlib import Path

from loomweb.base.names import names_in
from loomweb.base.nofollow import open_folder
from loomweb.base.wording import counted
from loomweb.base.writing import replace_with_link
from loomweb.sandbox.mounts import GIT_RUNS
from loomweb.sandbox.workspace import Workspace


class Guard:
    def __init__(self, workspace: Workspace) -> None:
        self.root = workspace.root
        # A new repository is ordinary work, so git's files are watched only in one that exists.
        git = [self.root / ".git" / name for name in GIT_RUNS if (self.root / ".git").exists()]
        inside = [path for path in workspace.source_paths if path.is_relative_to(self.root)]
        self.watched = {path.relative_to(self.root).parts for path in (*inside, *git)} - {()}
        self.before = self.entries()

    def entries(self) -> dict[Path, str]:
        """Each watched path in every letter case, and each link on the way, with its target."""
        found: dict[Path, str] = {}
        listings: dict[Path, list[str]] = {}
        pending = [(self.root, parts) for parts in self.watched]
        while pending:
            folder, (wanted, *rest) = pending.pop()
            if folder not in listings:
                listings[folder] = names_in(folder)
            for path in (folder / n for n in listings[folder] if n.lower() == wanted.lower()):
                if path.is_symlink() or not rest:
                    found[path] = os.readlink(path) if path.is_symlink() else ""
                else:
                    pending.append((path, tuple(rest)))
        return found

    def put_back(self) -> list[str]:
        """What the command made is renamed, not deleted: it may be someone's only copy."""
        after = self.entries()
        made = [path for path, target in after.items() if self.before.get(path) != target]
        lost = {path: t for path, t in self.before.items() if t and after.get(path) != t}
        for path in sorted({*made, *lost}, reverse=True):
            if os.path.lexists(path):
                with open_folder(path.parent) as folder:
                    aside = f"{path.name}.refused-{secrets.token_hex(3)}"
                    os.rename(path.name, aside, src_dir_fd=folder, dst_dir_fd=folder)
        for path, target in lost.items():
            replace_with_link(path, os.fsencode(target))
        if not (made or lost):
            return []
        return [
            "a command may not change instruction sources or git's hooks: Loomweb put back "
            f"{counted(len({*made, *lost}), 'path')}, and renamed what it made *.refused-*. "
            "Use write_file"
        ]
