"""`python -m benchmarks [GROUP ...]` prints each figure beside its baseline from the same run."""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import Rig, listening, python

GROUPS = [
    "streaming",
    "cluster",
    "peer",
    "growth",
    "idle",
    "pages",
    "audit",
    "tools",
    "undo",
    "library",
    "bystander",
    "stopping",
]

if unknown := set(sys.argv[1:]) - set(GROUPS):
    sys.exit(f"there is no group {min(unknown)!r}: choose among {', '.join(GROUPS)}")
print("| measure | Loomweb | baseline | ratio | target |\n|---|--:|--:|--:|---|")
with (
    TemporaryDirectory() as folder,
    listening(lambda port: python("benchmarks.model", port)) as (port, _),
):
    for group in sys.argv[1:] or GROUPS:
        for figure in import_module(f"benchmarks.{group}").measure(
            Rig(Path(folder), f"http://127.0.0.1:{port}")
        ):
            print(figure, flush=True)
