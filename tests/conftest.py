import shutil

import pytest

from loomweb.sandbox import launching
from tests.support import services
from tests.support.files import lay_out
from tests.support.model_server import ModelServer, calling
from tests.support.server import Server, text_of


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def model(model_server):
    """A model server on loopback, whose replies the test scripts."""
    model_server.reset()
    return model_server


@pytest.fixture
def new_server(tmp_path, model):
    """Makes real Loomweb servers, not yet started; keyword arguments are environment variables."""
    made = []

    def make(**environment):
        made.append(Server(tmp_path / f"server-{len(made)}", model, **environment))
        return made[-1]

    yield make
    for server in made:
        server.stop()


@pytest.fixture
def start_server(new_server):
    return lambda **environment: new_server(**environment).start()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, model_server):
    server = Server(
        tmp_path_factory.mktemp("shared"), model_server, OPENAI_API_KEY="sk-of-the-server"
    )
    yield server.start()
    server.stop()


@pytest.fixture
def server(shared_server, model):
    """One that many tests use, each in projects of its own."""
    logged = len(shared_server.log.read_text())
    yield shared_server
    for client in shared_server.clients.values():
        client.hang_up()
    shutil.rmtree(shared_server.home / "skills", ignore_errors=True)
    (shared_server.home / "AGENTS.md").unlink(missing_ok=True)
    assert "Traceback" not in shared_server.log.read_text()[logged:]


@pytest.fixture(scope="session")
def teammate(shared_server):
    return shared_server.add_user("teammate")


@pytest.fixture
def root(tmp_path):
    """An empty directory for a project."""
    return lay_out(tmp_path / "app")


@pytest.fixture
def open_chat(server, root):
    """Lays out the project, approves it unless told not to, and opens a chat in it."""

    def open(files=None, decision="always"):
        project = server.owner.register(lay_out(root, files))
        if decision:
            server.owner.decide(project, decision)
        return server.owner.new_chat(project)

    return open


@pytest.fixture
def loom_home(tmp_path, settings):
    """An empty $LOOM_HOME for code that runs in the test's own process."""
    settings.LOOM_HOME = lay_out(tmp_path / "loom-home")
    return settings.LOOM_HOME


@pytest.fixture(scope="session")
def postgresql():
    if not services.program("initdb"):
        pytest.skip("PostgreSQL is not installed")
    with services.postgresql() as url:
        yield url


@pytest.fixture
def redis():
    if not services.program("redis-server"):
        pytest.skip("Redis is not installed")
    running = services.Redis().start()
    yield running
    running.kill()


@pytest.fixture
def use(model):
    """Has the model make one call, and gives its result."""

    def result(chat, tool, answer="once", **arguments):
        model.script(calling(tool, **arguments))
        return text_of(chat.turn(answer=answer), "tool_result")

    return result


@pytest.fixture
def sandboxed():
    if error := launching.why_unavailable():
        pytest.skip(error)
