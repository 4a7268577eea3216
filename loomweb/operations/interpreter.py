"""Tunes Python for a process that runs many people's turns."""

import gc
import sys


def tune_for_serving() -> None:
    """Call it once the application is imported."""
    gc.set_threshold(20_000, 20, 20)
    gc.freeze()  # or every full collection walks all of Django, and each reply stutters
    # Beside a busy thread, a turn waits this long after each of its hundreds of system calls.
    sys.setswitchinterval(0.0002)
