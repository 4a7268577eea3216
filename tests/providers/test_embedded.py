import httpx
import psutil
import pytest

from tests.support.files import lay_out
from tests.support.server import of_type, text_of, wait_for
from tests.support.small_model import small_model


@pytest.fixture(scope="module")
def weights():
    try:
        return small_model()
    except OSError as error:
        pytest.skip(f"the small model could not be downloaded: {error}")


def first_words(chat):
    """A model this small may ramble, so the reply is stopped once it has begun."""
    chat.send("send", text="What is the capital of France?")
    frames = chat.read_to("delta")
    chat.send("stop")
    return text_of(frames + chat.read_to("turn_end"), "assistant_message")


def test_the_embedded_model_answers_needs_a_key_restarts_and_ends_with_the_server(
    start_server, weights, root
):
    server = start_server(LOOMWEB_MODEL=f"local:{weights}", LOOMWEB_CONTEXT="2048")
    chat = server.owner.new_chat(server.owner.register(root))
    assert first_words(chat).strip()

    [child] = psutil.Process(server.process.pid).children()
    [address] = [c.laddr for c in child.net_connections() if c.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    assert (
        httpx.post(
            f"http://127.0.0.1:{address.port}/v1/chat/completions", trust_env=False
        ).status_code
        == 401
    )

    child.kill()
    # It shows as a zombie while its other threads are still ending.
    wait_for(lambda: child.status() == psutil.STATUS_ZOMBIE and child.num_threads() == 1)
    assert first_words(chat).strip()
    [child] = psutil.Process(server.process.pid).children()
    server.kill()
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_a_file_that_is_no_model_gives_the_runtimes_own_words(start_server, root):
    server = start_server(
        LOOMWEB_MODEL=f"local:{lay_out(root, {'bad.gguf': 'not a model'})}/bad.gguf"
    )
    frames = server.owner.new_chat(server.owner.register(root)).turn()
    assert frames[-1]["reason"] == "error" and "magic" in of_type(frames, "notice")[-1]["text"]
