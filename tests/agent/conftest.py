import pytest

from loomweb.sandbox import launching as sandbox
from tests.support.model_server import calling
from tests.support.server import text_of


@pytest.fixture
def use(model):
    """Has the model make one call, and gives its result."""

    def result(chat, tool, answer="once", **arguments):
        model.script(calling(tool, **arguments))
        return text_of(chat.turn(answer=answer), "tool_result")

    return result


@pytest.fixture
def sandboxed():
    if trouble := sandbox.trouble():
        pytest.skip(trouble)
