"""Where a path leads."""

import os
from pathlib import Path


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))
