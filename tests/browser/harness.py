"""A dashboard in a process of its own, and a real Chromium to look at it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1366, "height": 768}
PATIENCE_SECONDS = 90

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


class Server:
    """`mbay app` on a free loopback port, with its projects in `home`."""

    def __init__(self, home, model=None):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = self.home / "server.log"
        self.environment = (
            os.environ | {"MBAY_HOME": str(home)} | ({"MBAY_MODEL": str(model)} if model else {})
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mbay_core", "app", "--no-browser", "--port", str(self.port)]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Tab:
    """One browser tab. `page` is Playwright's. Requests to other hosts are blocked and listed in `strays`."""

    def __init__(self, browser, server, dark=False, viewport=LAPTOP):
        self.server = server
        self.strays, self.alerts = [], []
        self.context = browser.new_context(viewport=viewport, color_scheme="dark" if dark else "light")
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.context.on("request", self._note)
        self.page = self.context.new_page()
        self.page.on("websocket", self._note)
        self.page.on("dialog", lambda dialog: (self.alerts.append(dialog.message), dialog.dismiss()))
        self.main = self.page.get_by_test_id("stMain")

    def open(self, view="", project=None):
        """Load a page afresh, such as `open("topics", project)`."""
        self.page.goto(f"{self.server.url}/{view}" + (f"?project={project.id}" if project else ""))
        self.main.get_by_role("heading").first.wait_for()
        return self.settle()

    def go(self, title):
        """Follow a link in the sidebar."""
        self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
        expect(self.page).to_have_title(f"{title} · mbay")
        return self.settle()

    def click(self, name):
        self.page.get_by_role("button", name=name).filter(visible=True).first.click()
        return self.settle()

    def choose(self, label, option):
        """Pick an option of a select box."""
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option", name=option).first.click()
        return self.settle()

    def upload(self, path):
        self.page.locator("input[type=file]").set_input_files(path)
        return self.settle()

    def download(self, name, within=None):
        with self.page.expect_download() as download:
            (within or self.main).get_by_role("button", name=name).filter(visible=True).click()
        return download.value.path().read_bytes()

    def settle(self):
        """Wait until the script has been idle for a moment and everything is drawn. Fails on a traceback."""
        self.page.evaluate("window.busyAt = performance.now()")
        self.page.wait_for_function(
            """() => {
                const idle = document.querySelector('[data-test-script-state="notRunning"]')
                    && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]');
                if (!idle) window.busyAt = performance.now();
                return performance.now() - window.busyAt > 350;
            }""",
            polling=30,
        )
        assert self.page.get_by_test_id("stException").all_inner_texts() == []
        return self

    def screenshot(self, path, whole_page=False):
        if whole_page:
            height = self.main.evaluate("element => element.scrollHeight")
            self.page.set_viewport_size({"width": LAPTOP["width"], "height": max(height, LAPTOP["height"])})
        self.settle().page.screenshot(path=path)
        if whole_page:
            self.page.set_viewport_size(LAPTOP)

    def _note(self, request):
        address = urlsplit(request.url)
        if address.scheme in ("http", "https", "ws", "wss") and address.hostname != "127.0.0.1":
            self.strays.append(request.url)


def find_chromium():
    """`MBAY_CHROMIUM`, a browser on PATH, or None for the one that `playwright install chromium` fetches."""
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    return os.environ.get("MBAY_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        # Without a graphics card, WebGL needs the software renderer.
        flags = ["--enable-unsafe-swiftshader", "--disable-quic"]
        flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=flags)
        yield browser
        browser.close()


@contextmanager
def dashboard(home, model=None, dark=False):
    """A server and a tab, for looking at pages outside pytest."""
    server = Server(home, model).start()
    try:
        with chromium() as browser:
            yield Tab(browser, server, dark)
    finally:
        server.kill()
