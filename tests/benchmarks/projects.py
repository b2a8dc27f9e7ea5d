"""Opening a large project beside the release, and the server's cache with many projects. For Linux.

python -m tests.benchmarks.projects --data DIR --release CHECKOUT [--work FOLDER]

Each version opens a project that it has made from the same excerpts, on a server that has just started.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from tests.benchmarks._stopwatch import seconds_after
from tests.benchmarks._tables import print_table
from tests.browser.harness import Server, Tab, chromium

_MAKE = """
import pathlib, sys
from tests.benchmarks._large_project import large_project
print(large_project(pathlib.Path(sys.argv[1]), int(sys.argv[2])).id)
"""
_PAUSE, _REPEATS = 5, 3  # seconds of reading the first screen
_PREPARING = 30  # seconds, within which the server has got a project's other pages ready
_TABS, _PROJECTS = 3, 18


def server_of(checkout: Path, home: Path) -> Server:
    """The dashboard is imported as `mbay_app`, which would otherwise be the installed one."""
    server = Server(home, checkout=checkout)
    if not (home / "mbay_app").exists():
        (home / "mbay_app").symlink_to(checkout / "app")
    server.environment["PYTHONPATH"] = os.pathsep.join(map(str, (checkout, home)))
    return server


def made_by(server: Server, data: Path, size: int) -> str:
    command = [sys.executable, "-c", _MAKE, str(data), str(size)]
    return subprocess.check_output(command, env=server.environment, cwd=server.checkout, text=True).split()[
        -1
    ]


@contextmanager
def running(server: Server) -> Iterator[None]:
    server.start()
    try:
        yield
    finally:
        server.kill()


def opening(browser: Browser, server: Server, project: str, stay: float = 0) -> float:
    with running(server):
        tab = Tab(browser, server)
        tab.page.goto(server.url)
        button = tab.page.locator(f".st-key-open-{project} button")
        button.wait_for()
        time.sleep(_PAUSE)
        seconds = seconds_after(tab.page, button.click)
        time.sleep(stay)
        tab.context.close()
    return seconds


def many_projects(browser: Browser, server: Server, project: str) -> list[float]:
    """A click's seconds in one tab and in several; then gigabytes, and those after all projects."""

    def visit(tab: Tab, number: int) -> Tab:
        tab.page.goto(f"{server.url}/topics?project={project}-{number}")
        tab.main.locator(".topic-name").first.wait_for()
        time.sleep(_PREPARING if number < _TABS else _PAUSE)
        return tab

    def clicks(tabs: list[Tab]) -> float:
        views = ["Words", "Cards"] * 4
        return median(
            seconds_after(tab.page, tab.main.get_by_text(view, exact=True).click)
            for view in views
            for tab in tabs
        )

    def gigabytes() -> float:
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9

    original = server.home / "projects" / project
    copies = [original.with_name(f"{project}-{number}") for number in range(_PROJECTS)]
    for copy in copies:
        shutil.copytree(original, copy, copy_function=os.link, ignore=shutil.ignore_patterns(".lock"))
    try:
        with running(server):
            tabs = [visit(Tab(browser, server), 0)]
            figures = [clicks(tabs)]
            tabs += [visit(Tab(browser, server), number) for number in range(1, _TABS)]
            figures += [clicks(tabs), gigabytes()]
            for number in range(_TABS, _PROJECTS):
                visit(tabs[0], number)
            figures.append(gigabytes())
            for tab in tabs:
                tab.context.close()
    finally:
        for copy in copies:
            shutil.rmtree(copy)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--release", type=Path, required=True, help="a git checkout of the release")
    parser.add_argument("--work", type=Path, help="Keep the projects here, and use them again.")
    parser.add_argument("--only", choices=["opening", "cache"])
    options = parser.parse_args()
    checkouts = {"The release": options.release.resolve(), "Now": Path(__file__).parents[2]}
    data, seconds = options.data.resolve(), "{:.2f}".format
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        work = Path(options.work or scratch).resolve()
        servers = {name: server_of(own, work / name.split()[-1].lower()) for name, own in checkouts.items()}
        if options.only != "cache":
            projects = {name: made_by(server, data, 100_000) for name, server in servers.items()}
            for memo in servers["Now"].home.glob("projects/*/memo-*"):
                memo.unlink()
            first = opening(browser, servers["Now"], projects["Now"], stay=_PREPARING)
            runs = [
                [opening(browser, servers[name], projects[name]) for name in servers] for _ in range(_REPEATS)
            ]
            before, now = map(median, zip(*runs, strict=True))
            times = {"The release": before, "Now": now, "Now, without its memo": first}
            rows = [(name, own, own / before) for name, own in times.items()]
            print_table("Opening 100,000 documents", [("", "Seconds", "Of the release's"), *rows], seconds)
        if options.only != "opening":
            header = (
                "",
                "A click, one tab",
                f"{_TABS} tabs",
                f"Peak GB, {_TABS} projects",
                f"{_PROJECTS} projects",
            )
            figures = [
                (name, *many_projects(browser, own, made_by(own, data, 30_000)))
                for name, own in servers.items()
            ]
            print_table("Projects of 30,000 documents", [header, *figures], seconds)


if __name__ == "__main__":
    main()
