import threading
from concurrent.futures import ThreadPoolExecutor

from loomweb.base.caching import cached_property


def test_two_objects_compute_at_once_and_each_only_once():
    both_inside = threading.Barrier(2, timeout=20)

    class Slow:
        @cached_property
        def place(self):
            return both_inside.wait()

    objects = Slow(), Slow()
    with ThreadPoolExecutor(2) as threads:
        places = list(threads.map(lambda each: each.place, objects))
    assert sorted(places) == [0, 1] and [each.place for each in objects] == places
