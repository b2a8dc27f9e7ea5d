"""The server's speed and memory while several tabs pass through many projects. For Linux.

python -m tests.benchmarks.projects --data DIR [--documents 30000]
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks._large_project import large_project
from tests.benchmarks._stopwatch import seconds_after
from tests.benchmarks._tables import print_table
from tests.browser.harness import Server, Tab, chromium

_TABS = 3
_PAUSE = 5  # seconds of reading a page
_PREPARING = 30  # seconds, within which the server has got a project's other pages ready


def click_seconds(tabs: list[Tab]) -> float:
    views = [(tab, tab.main.get_by_text(view, exact=True)) for view in ["Words", "Cards"] * 4 for tab in tabs]
    return median(seconds_after(tab.page, view.click) for tab, view in views)


def peak_gigabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=30_000)
    parser.add_argument("--projects", type=int, default=18)
    options = parser.parse_args()
    rows: list[tuple[object, ...]] = [("Projects visited", "Tabs", "Seconds a click", "Peak GB")]
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ["MBAY_HOME"] = home
        original = large_project(options.data, options.documents).folder
        server, tabs = Server(home).start(), []
        try:
            for number in range(1, options.projects + 1):
                copy = original.with_name(f"copy-{number}")
                shutil.copytree(original, copy, copy_function=os.link, ignore=shutil.ignore_patterns(".lock"))
                if number <= _TABS:
                    tabs.append(Tab(browser, server))
                tabs[-1].page.goto(f"{server.url}/topics?project={copy.name}")
                tabs[-1].main.locator(".topic-name").first.wait_for()
                time.sleep(_PREPARING if number <= _TABS else _PAUSE)
                if number in (1, _TABS, options.projects):
                    rows.append((number, len(tabs), click_seconds(tabs), peak_gigabytes(server)))
        finally:
            server.kill()
    print_table(f"Projects of {options.documents:,} documents", rows, "{:.2f}".format)


if __name__ == "__main__":
    main()
