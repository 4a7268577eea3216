import pytest
from django.contrib.auth.models import User

from loomweb.accounts.git_settings import keep_token
from loomweb.trust.actions.cloning import clone
from tests.support.files import lay_out
from tests.support.git_host import GitHost


@pytest.fixture
def forge(tmp_path):
    with GitHost(tmp_path / "forge", author="quince-7f3a", colleague="medlar-91bc") as running:
        running.commit({"a.txt": "old\n"})
        yield running


@pytest.fixture
def roots(db, sandboxed, loom_home, settings, tmp_path, forge):
    """The project folder of a team server that may reach the forge."""
    settings.DATA = lay_out(tmp_path / "data")
    settings.TEAM_SERVER, settings.GIT_HOSTS = True, [forge.host]
    settings.PROJECT_ROOTS = [lay_out(tmp_path / "roots")]
    return settings.PROJECT_ROOTS[0]


@pytest.fixture
def author(roots, forge):
    user = User.objects.create(username="author")
    keep_token(user, forge.host, forge.passwords["author"], "author")
    return user


@pytest.fixture
def colleague(roots):
    """They have no token."""
    return User.objects.create(username="colleague")


@pytest.fixture
def cloned(author, forge):
    return clone(author, forge.url())
