import os
import threading
import time
from functools import partial

import pytest

from loomweb.sandbox.apart import HUGE, apart_if_huge
from loomweb.sandbox.stopping import Stopped, stoppable
from loomweb.sandbox.workspace import ToolError


def test_only_huge_work_leaves_the_process():
    assert apart_if_huge(HUGE - 1, os.getpid) == os.getpid()
    assert apart_if_huge(HUGE, os.getppid) == os.getpid()


def test_a_child_that_dies_names_its_status():
    with pytest.raises(ToolError, match="reading 4 MiB failed with status 9"):
        apart_if_huge(HUGE, partial(os._exit, 9))


def test_stop_ends_the_child():
    stopped = threading.Event()
    with stoppable(stopped):
        threading.Timer(0.1, stopped.set).start()
        with pytest.raises(Stopped):
            apart_if_huge(HUGE, partial(time.sleep, 1000))
