"""Takes the README's pictures: `python -m tests.screenshots`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.support import chromium, showcase
from tests.support.model_server import ModelServer
from tests.support.server import REPOSITORY, Server

# The temporary folder's name means nothing to a reader.
SHORTEN = """folder => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) text.data = text.data.replace(folder, "~/code");
}"""
PICTURES = {"chat": "light", "review": "dark", "audit": "light"}

with TemporaryDirectory() as folder, ModelServer() as model, sync_playwright() as playwright:
    server = Server(Path(folder, "server"), model).start()
    try:
        size = {"width": 1360, "height": 960}
        page = chromium.launch(playwright).new_page(base_url=server.url, viewport=size)
        page.goto(server.sign_in_link)
        pages = showcase.build(server, model, Path(folder)).pages
        for name, scheme in PICTURES.items():
            page.emulate_media(color_scheme=scheme)
            page.goto(pages[name], wait_until="networkidle")
            page.evaluate(SHORTEN, folder)
            page.screenshot(path=REPOSITORY / f"docs/images/{name}.png")
    finally:
        server.stop()
