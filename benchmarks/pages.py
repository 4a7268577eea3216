"""Pages in Chromium."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import median

from playwright.sync_api import sync_playwright

from benchmarks.growth import skills
from benchmarks.rig import Figure, Rig, asking, seconds_for
from tests.support import chromium
from tests.support.files import lay_out


def measure(rig: Rig) -> Iterator[Figure]:
    with rig.loomweb() as server, sync_playwright() as playwright:
        owner, browser = server.owner, chromium.launch(playwright)
        page = browser.new_page(base_url=server.url)
        page.goto(server.sign_in_link)

        def chat_of(events: int) -> str:
            chat = owner.join(rig.new_chat(owner))
            while chat.turn(asking("prose", 20))[-1]["seq"] < events:
                time.sleep(0.04)  # under the limit on sends
            return f"/chats/{chat.id}"

        def visit(address: str, ready: str) -> None:
            page.goto(address)
            page.locator(ready).last.wait_for()

        def opening(ready: str, *addresses: str) -> list[float]:
            rounds = [[seconds_for(partial(visit, a, ready)) for a in addresses] for _ in range(9)]
            return [median(seconds) * 1000 for seconds in zip(*rounds, strict=True)]

        long, short = opening(".reply", chat_of(5000), chat_of(50))
        yield Figure("opening a chat of 5,000 events against 50", long, short, "ms", 2)
        uncached = browser.new_page(storage_state=page.context.storage_state())
        uncached.goto(page.url, wait_until="networkidle")
        yield Figure(
            "the chat page's script and style, against the budget",
            sum(chromium.script_and_style_sizes(uncached)) / 1000,
            100,
            "KB",
            1,
        )

        reviews = [
            f"/projects/{owner.register(lay_out(rig.new_folder(), skills(n)))}/review"
            for n in (400, 40)
        ]
        many, few = opening("[data-submit]", *reviews)
        yield Figure("opening a review of 400 skills against 40", many, few, "ms")

        def approve(review: str) -> float:
            visit(review, "[data-submit]")
            return (
                seconds_for(
                    lambda: (page.click("[data-submit]"), page.wait_for_selector(".messages"))
                )
                * 1000
            )

        yield Figure(
            "approving 400 skills against 40", approve(reviews[0]), approve(reviews[1]), "ms"
        )
