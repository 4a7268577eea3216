"""A chat's home and /tmp, and its person's package caches. Commands write them, so links abound."""

import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loomweb.base.nofollow import open_folder
from loomweb.base.paths import real
from loomweb.base.writing import remove_file, replace_file
from loomweb.sandbox.reach import Reach

# Under the home folder, each of these is a link into the caches.
CACHED = {
    ".cache": "common",  # pip, uv, Poetry, Yarn 1, Go's builds and whatever else follows XDG
    "Library/Caches": "common",
    ".npm": "npm",
    ".yarn/berry": "yarn",
    ".bun/install/cache": "bun",
    ".cargo/registry": "cargo-registry",
    ".cargo/git": "cargo-git",
    "go/pkg/mod": "go",
    ".m2/repository": "maven",
    ".gradle/caches": "gradle",
    ".nuget/packages": "nuget",
}
IS_MACOS = sys.platform == "darwin"


@dataclass(frozen=True)
class Places:
    home: Path
    tmp: Path
    caches: Path
    setup: Path  # what Loomweb writes for commands, which they can only read


IN_BUBBLEWRAP = Places(
    Path("/sandbox/home"), Path("/tmp"), Path("/sandbox/caches"), Path("/sandbox/setup")
)


class Scratch:
    def __init__(self, reach: Reach) -> None:
        self.folder = real(reach.scratch or reach.snapshots.with_name("scratch") / reach.chat)
        caches = real(reach.caches or self.folder / "caches")
        self.on_disk = Places(
            self.folder / "home", self.folder / "tmp", caches, self.folder / "setup"
        )
        # Seatbelt cannot show a folder under another name.
        self.inside = self.on_disk if IS_MACOS else IN_BUBBLEWRAP

    def prepare(self) -> None:
        disk = self.on_disk
        for folder in (disk.tmp, disk.caches, disk.setup):
            folder.mkdir(parents=True, exist_ok=True)
        if not disk.home.exists():
            self.make_home()
        for folder in (disk.home, disk.tmp, disk.caches):
            folder.chmod(0o700)  # a command may have locked itself out
        for name in CACHED.values():
            with suppress(OSError), open_folder(disk.caches / name, create=True):
                pass

    def make_home(self) -> None:
        """It is filled under another name, where no command can reach it yet."""
        with tempfile.TemporaryDirectory(dir=self.folder) as drafts:
            draft = Path(drafts, "home")
            for path, name in CACHED.items():
                if IS_MACOS or not path.startswith("Library"):
                    (draft / path).parent.mkdir(parents=True, exist_ok=True)
                    (draft / path).symlink_to(self.inside.caches / name)
            (draft / ".local/bin").mkdir(parents=True)
            # Left to itself, pnpm would put its store in the project, which is another mount.
            store = f"store-dir={self.inside.caches}/pnpm\n"
            replace_file(draft / ".config/pnpm/rc", store.encode(), durable=False)
            with suppress(OSError):  # another of the chat's commands was first
                draft.rename(self.on_disk.home)

    def provide(self, name: str, content: bytes, executable: bool = False) -> str:
        """Writes a file that commands can only read, and gives its path as they see it."""
        replace_file(self.on_disk.setup / name, content, executable, durable=False)
        return str(self.inside.setup / name)

    def clear_for_mount(self, name: str, is_folder: bool) -> None:
        """Bubblewrap is about to mount on this entry of /tmp, and would follow a link there."""
        path = self.on_disk.tmp / name
        if os.path.islink(path):
            remove_file(path)
        elif os.path.lexists(path) and path.is_dir() != is_folder:
            path.rename(path.with_name(f"{name}.moved-{os.urandom(3).hex()}"))
