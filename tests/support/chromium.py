"""Starts Chromium: the system's if there is one, else Playwright's own."""

import os
import shutil
import subprocess
import sys

from playwright.sync_api import Error

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
NAMES = ("chromium", "chromium-browser", "google-chrome")


class NoBrowser(Exception):
    pass


def launch(playwright):
    found = os.environ.get("LOOMWEB_TEST_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), None
    )
    try:
        if not (found or os.path.exists(playwright.chromium.executable_path)):
            install = [sys.executable, "-m", "playwright", "install", "chromium"]
            subprocess.run(install, capture_output=True, timeout=200, check=True)
        # Without a channel Playwright starts its headless shell, which shows no notifications.
        return playwright.chromium.launch(executable_path=found, channel="chromium", args=QUIET)
    except (Error, subprocess.SubprocessError) as error:
        raise NoBrowser(
            "browser tests need Chromium, and none could be started or downloaded: "
            "install it (Debian: apt-get install chromium), or set LOOMWEB_TEST_CHROMIUM"
        ) from error


def script_and_style_sizes(page):
    entries = page.evaluate("performance.getEntriesByType('resource').map(e => e.toJSON())")
    sizes = [e["decodedBodySize"] for e in entries if e["name"].endswith((".js", ".css"))]
    assert sizes and all(sizes), "a cached file has no size: measure a browser's first visit"
    return sizes
