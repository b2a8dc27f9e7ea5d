"""The dashboard in a window of its own: a Chromium-based browser in its app mode."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mbay_core.errors import MBayError

from .console import warn

_ON_PATH = ("chromium", "chromium-browser", "google-chrome", "chrome", "microsoft-edge", "brave-browser")
_ON_MACOS = ("Google Chrome", "Microsoft Edge", "Chromium", "Brave Browser")
_ON_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
# Without a toolbar nothing would show that a file was saved, or where. An offer to translate the user's
# documents would send them away.
_PREFERENCES = {"download": {"prompt_for_download": True}, "translate": {"enabled": False}}
_GRACE = 10  # seconds without a page, which is far more than a reload takes


def find_browser() -> str:
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    candidates = [
        *_ON_PATH,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _ON_MACOS),
        *(str(Path(root, name)) for root in roots for name in _ON_WINDOWS),
    ]
    named = os.environ.get("MBAY_CHROMIUM")
    if found := next(filter(None, map(shutil.which, [named] if named else candidates)), None):
        return found
    raise MBayError(
        (f"MBAY_CHROMIUM names {named}, which is not a program. " if named else "")
        + "A window needs Chrome, Edge or Chromium. Name one in MBAY_CHROMIUM, or leave out --window."
    )


@contextmanager
def window(browser: str, address: str, port: int) -> Iterator[None]:
    """Wrap the server's run. The window opens once it listens, and whichever ends first ends the other."""
    ended, opened = threading.Event(), []

    def show(profile: str) -> None:
        while not _listens(address, port):
            if ended.wait(0.1):
                return
        host = f"[{address}]" if ":" in address else address
        # With a profile of its own, the browser starts a process for this window alone.
        flags = [f"--app=http://{host}:{port}", f"--user-data-dir={profile}", "--window-size=1400,900"]
        flags += ["--no-first-run", "--no-default-browser-check", "--disable-background-networking"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")  # it refuses to start as root otherwise
        opened.append(
            subprocess.Popen([browser, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        _wait_until_closed(opened[0], ended)
        if (status := opened[0].poll()) and not ended.is_set():
            warn(f"{browser} ended with status {status}. If no window opened, leave out --window.")
        if not ended.is_set():
            signal.raise_signal(signal.SIGINT)

    with TemporaryDirectory(prefix="mbay-window-", ignore_cleanup_errors=True) as profile:
        Path(profile, "Default").mkdir()
        Path(profile, "Default", "Preferences").write_text(json.dumps(_PREFERENCES), encoding="utf-8")
        thread = threading.Thread(target=show, args=(profile,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            for process in opened:
                process.terminate()
            thread.join(5)


def _wait_until_closed(browser: subprocess.Popen[bytes], ended: threading.Event) -> None:
    """On macOS a browser outlives its last window, so a page that has gone counts too."""
    from streamlit.runtime import Runtime, RuntimeState  # the server has imported it by now

    last_seen = float("inf")
    while browser.poll() is None and time.monotonic() < last_seen + _GRACE and not ended.wait(0.2):
        if Runtime.instance().state == RuntimeState.ONE_OR_MORE_SESSIONS_CONNECTED:
            last_seen = time.monotonic()


def free_port(address: str) -> int:
    with socket.create_server(
        (address, 0), family=socket.AF_INET6 if ":" in address else socket.AF_INET
    ) as probe:
        return probe.getsockname()[1]


def _listens(address: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((address, port), timeout=1):
        return True
    return False
