"""A feed and live text with no socket and no database, under news that is lost, doubled or late."""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from uuid import uuid4

import pytest

from loomweb.chat.delivery import feed as feeds
from loomweb.chat.delivery import live as live_text
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.feed import Feed
from loomweb.chat.delivery.live import LiveText
from loomweb.chat.delivery.news import Appended, Changed, Delta, Recap
from loomweb.chat.logged import Logged


class Reader:
    """Holds the log, and keeps what the feed sends."""

    def __init__(self):
        self.log, self.sent, self.is_behind = [], [], False

    def commit(self, text, type="assistant_message"):
        self.log.append(Logged(len(self.log) + 1, type, json.dumps({"text": text})))
        return Appended(*self.log[-1][:3])

    async def events_after(self, seq):
        return self.log[seq : seq + 2]

    async def send_events(self, batch):
        self.sent += batch

    async def send_delta(self, stream, text):
        self.sent.append(text)

    async def send_rest(self, text):
        self.sent.append(text)

    async def check_access(self):
        return len(self.log)

    async def caught_up(self):
        pass

    async def changed(self, what):
        pass

    def fell_behind(self):
        self.is_behind = True


@asynccontextmanager
async def running(reader, chat_id=None):
    feed = Feed(reader, chat_id or uuid4(), 0, is_author=True)
    task = asyncio.create_task(feed.run())
    await hears(feed)
    yield feed
    assert not task.done()
    task.cancel()


async def hears(feed, *news):
    for each in news:
        feed.put(each)
    await asyncio.sleep(0)
    while not feed.news.empty():
        await asyncio.sleep(0)


@pytest.fixture(autouse=True)
def no_drafts(monkeypatch):
    monkeypatch.setattr(live_text.drafts, "save_soon", lambda live: None)


@pytest.mark.parametrize("seed", range(40))
async def test_events_come_once_and_in_order_and_deltas_add_up(seed):
    chance, reader, late = random.Random(seed), Reader(), []

    def mangled(news):
        late.extend([news] * chance.choice([0, 1, 1, 2]))
        chance.shuffle(late)
        return [late.pop() for _ in range(chance.randint(0, len(late)))]

    async with running(reader) as feed:
        for after in range(8):
            text = ""
            for word in range(chance.randint(1, 6)):
                piece = f"{after}.{word} "
                await hears(feed, *mangled(Delta(after, "text", len(text), piece)))
                text += piece
            await hears(feed, *mangled(reader.commit(text)))
        await hears(feed, *late, Changed("access"))  # as a round does

    assert [sent for sent in reader.sent if isinstance(sent, Logged)] == reader.log
    streamed = ""
    for sent in reader.sent:
        if isinstance(sent, str):
            streamed += sent
        else:
            assert streamed in ("", json.loads(sent.frame)["text"])
            streamed = ""
    assert streamed == ""


async def test_a_lost_delta_is_made_up_by_a_recap():
    reader, live = Reader(), LiveText(chat_id := uuid4(), 0)
    async with running(reader, chat_id) as feed:

        def hear(news):
            if isinstance(news, Recap):
                live.recap()
            elif news.text != "two ":
                feed.put(news)

        async with bus.listening(hear, chat_topic(chat_id)):
            for word in ("one ", "two ", "three"):
                live.add("text", word)
                live.timer.cancel()
                live.flush()
                await hears(feed)
    assert reader.sent == ["one ", "two three"]


async def test_live_text_is_joined_and_a_commands_output_keeps_its_tail():
    heard, live = [], LiveText(chat_id := uuid4(), 7)
    async with bus.listening(heard.append, chat_topic(chat_id)):
        for stream, text in [("text", "a"), ("text", "\0"), ("output", "x" * 9000 + "end")]:
            live.add(stream, text)
        while not heard:
            await asyncio.sleep(0)
    assert heard[0] == Delta(7, "text", 0, "a\ufffd")
    assert len(heard[1].text) == live_text.OUTPUT_TAIL and heard[1].text.endswith("end")


async def test_superseded_text_is_never_published():
    heard, live = [], LiveText(chat_id := uuid4(), 0)
    async with bus.listening(heard.append, chat_topic(chat_id)):
        live.add("text", "stale")
        live.supersede()
        live.flush()
    assert heard == []


def test_a_reader_that_falls_behind_is_told():
    feed = Feed(reader := Reader(), uuid4(), 0, is_author=True)
    for _ in range(feeds.BACKLOG):
        feed.put(reader.commit("x"))
    assert not reader.is_behind
    feed.put(reader.commit("x"))
    assert reader.is_behind
