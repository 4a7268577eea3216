import pytest

from tests.support.model_server import ModelServer
from tests.support.server import Server


@pytest.fixture
def model():
    """A model server on loopback, whose replies the test scripts."""
    with ModelServer() as running:
        yield running


@pytest.fixture
def start_server(tmp_path, model):
    """Starts real `loomweb serve` processes; keyword arguments are environment variables."""
    started = []

    def start(**environment):
        started.append(Server(tmp_path / f"server-{len(started)}", model, **environment))
        return started[-1].start()

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def loom_home(tmp_path, settings):
    """An empty $LOOM_HOME for code that runs in the test's own process."""
    settings.LOOM_HOME = tmp_path / "loom-home"
    settings.LOOM_HOME.mkdir()
    return settings.LOOM_HOME
