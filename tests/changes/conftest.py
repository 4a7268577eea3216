import pytest

from tests.support.files import lay_out
from tests.support.local_chat import LocalChat


@pytest.fixture
def chat_in(root, tmp_path):
    """Lays out the project, and gives a chat in it that needs no server."""
    return lambda files=None, **reach: LocalChat(lay_out(root, files), tmp_path / "kept", **reach)
