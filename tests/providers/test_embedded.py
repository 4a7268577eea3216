import asyncio
from contextlib import aclosing

import httpx
import psutil
import pytest

from loomweb.agent.asking import Asking
from loomweb.providers import embedded
from loomweb.providers.catalog import model_named
from loomweb.providers.protocol import Message, ModelError, Request, Text
from tests.support.files import lay_out
from tests.support.server import of_type, text_of, wait_for
from tests.support.small_model import small_model

STORY = Request("You tell stories.", (Message("user", "Tell a long story about a fox."),))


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


@pytest.mark.long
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


def is_gone(process):
    """Ended, reaped, and with its pipes closed."""
    return not psutil.pid_exists(process.pid) and process.stdin.closed and process.stdout.closed


async def test_an_idle_model_is_stopped_but_never_during_a_reply(weights, tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "IDLE_SECONDS", 0)
    model = embedded.Embedded(str(weights), 2048, tmp_path)
    for _ in range(2):
        async with aclosing(model.stream(STORY)) as parts:
            await anext(parts)
            process = model.running[0]
            await model.abilities()  # another use ends while this one goes on
            assert all([isinstance(await anext(parts), Text) for _ in range(3)])
            assert process.poll() is None
        wait_for(lambda process=process: is_gone(process))


async def test_a_model_whose_turn_is_stopped_while_it_starts_is_stopped_too(
    weights, tmp_path, monkeypatch
):
    monkeypatch.setattr(embedded, "IDLE_SECONDS", 0)
    before = set(psutil.Process().children())
    turn = asyncio.create_task(embedded.Embedded(str(weights), 2048, tmp_path).abilities())
    await asyncio.sleep(0)
    [child] = wait_for(lambda: set(psutil.Process().children()) - before)
    turn.cancel()
    await asyncio.wait([turn])
    wait_for(lambda: not psutil.pid_exists(child.pid))


async def test_a_model_that_leaves_the_catalog_is_stopped(weights, tmp_path):
    name = (f"local:{weights}", 2048, tmp_path)
    await model_named(*name).abilities()
    process = model_named(*name).running[0]
    assert process.poll() is None
    model_named.cache_clear()
    wait_for(lambda: is_gone(process))


async def test_a_load_that_takes_too_long_is_given_up(weights, tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "LOADING_SECONDS", 0)
    with pytest.raises(ModelError, match="did not load"):
        await embedded.Embedded(str(weights), 2048, tmp_path).abilities()


async def test_a_restarted_model_is_the_same_recipient_of_its_reasoning(weights, tmp_path):
    models = [embedded.Embedded(str(weights), 2048, tmp_path) for _ in range(2)]
    first, second = [Asking(None, model, await model.abilities()).recipient for model in models]
    assert first == second
