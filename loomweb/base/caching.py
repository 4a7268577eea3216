"""A `cached_property` that never makes one object wait for another."""

import functools
from contextlib import nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        def __init__(self, func):
            super().__init__(func)
            # Python 3.11 computes under one lock for all objects of a class, and so for all users.
            self.lock = nullcontext()
