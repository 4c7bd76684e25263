import os
import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import Error, sync_playwright

from helpers import give_up

# The headless shell starts in half the time.
BROWSERS = "chromium-headless-shell", "chromium", "google-chrome"
OUTSIDE = re.compile(r"^https?://(?!127\.0\.0\.1:)")


@pytest.fixture
def page(serve):
    """A page on which any outside request, console error or warning fails the test.

    Playwright keeps an event loop running, in which Scout cannot start. So a test must make
    its site in a fixture that comes before this one. Asking for `serve` keeps its servers up
    until the page has closed.
    """
    with sync_playwright() as playwright:
        installed = next(filter(None, [os.getenv("CHROMIUM"), *map(shutil.which, BROWSERS)]), None)
        try:
            browser = playwright.chromium.launch(executable_path=installed)
        except Error:
            give_up("no browser: install Chromium, or set CHROMIUM to its path")
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(15_000)
        faults = []

        def block(route):
            faults.append(f"requested {route.request.url}")
            route.abort()

        page.context.route(OUTSIDE, block)
        page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append("a script ran") or dialog.dismiss())
        yield page
        browser.close()
    assert faults == []


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Serve a folder on loopback, and return its address."""
    servers = []

    def start(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)))
        Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
