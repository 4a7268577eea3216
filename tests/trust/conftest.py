import pytest

from tests.support.cast import Cast


@pytest.fixture
def cast(db, root, loom_home):
    return Cast(root, loom_home)
