"""Time the dashboard in Chromium on a large project: opening it, pages, filters and classifying a text."""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import pandas as pd
from playwright.sync_api import Browser

from mbay_app.navigation import VIEWS
from mbay_app.project.jobs import list_jobs
from mbay_app.project.project import Project
from tests.benchmarks._data import labelled
from tests.benchmarks._large_project import REGIONS, large_project
from tests.benchmarks._stopwatch import seconds_after
from tests.benchmarks._tables import print_table
from tests.browser.harness import Server, Tab, chromium

_PAGES = [view.title for view in VIEWS.values()]
_TOUR = [*_PAGES[_PAGES.index("Topics") + 1 :], *_PAGES[: _PAGES.index("Topics") + 1]]
_FILTERED = ("Overview", "Topics", "Map", "Search", "Trends", "Classify", "Review")
_PHRASES = ("government", "Regierung", "million", "police", "minist", "2015", "Europ")
Times = dict[str, list[float]]


class Visit:
    """A new server and a new tab. Every action is timed, and noted under a name."""

    def __init__(self, tab: Tab) -> None:
        self.tab, self.page = tab, tab.page
        self.seconds: Times = defaultdict(list)

    def time(self, name: str, action: Callable[[], object]) -> None:
        self.seconds[name].append(seconds_after(self.page, action))
        print(f"  {name}: {self.seconds[name][-1]:.2f} s", flush=True)

    def open(self, project: Project, pause: float) -> None:
        began = time.perf_counter()
        self.page.goto(self.tab.server.url)
        button = self.page.locator(f".st-key-open-{project.id} button")
        button.wait_for()
        self.seconds["The first screen"].append(time.perf_counter() - began)
        time.sleep(pause)
        self.time("Opening the project", button.click)
        time.sleep(pause)

    def go(self, title: str, name: str = "") -> None:
        link = self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)
        self.time(name or title, link.click)

    def tour(self) -> None:
        for title in _TOUR:
            self.go(title)

    def filter(self, title: str, phrase: str) -> None:
        self.go(title, "On the way")
        if title == "Search":
            self._type("Search in any language", "football championship", "Searching")
        self.tab.click("Filters")
        self.page.get_by_role("combobox", name="region").click()
        self.time(f"{title}: column", self.page.get_by_role("option", name=REGIONS[0]).click)
        self.page.keyboard.press("Escape")
        self._type("Text contains", phrase, f"{title}: phrase")
        self.time(f"{title}: clear", self.page.get_by_role("button", name="Clear filters").click)
        self.page.keyboard.press("Escape")

    def classify(self, name: str, texts: pd.Series) -> None:
        for text in texts:
            self.tab.main.get_by_role("textbox", name="Text").fill(text)
            self.time(name, self.page.get_by_role("button", name="Classify text").click)
            shown = self.page.locator(".st-key-verdict").inner_text()
            if max(text.split(), key=len) not in shown:
                raise RuntimeError("The page does not show the text that was classified.")

    def _type(self, label: str, text: str, name: str) -> None:
        self.page.get_by_label(label).fill(text)
        self.time(name, lambda: self.page.keyboard.press("Enter"))


@contextmanager
def new_visit(browser: Browser, home: str) -> Iterator[Visit]:
    server = Server(home).start()
    try:
        tab = Tab(browser, server)
        yield Visit(tab)
        tab.context.close()
    except BaseException:
        for job in list_jobs():
            job.cancel()
        raise
    finally:
        server.kill()


def wait_for_umap() -> None:
    for job in list_jobs():
        while (status := job.status()).state == "running":
            time.sleep(0.5)
        if status.state != "done":
            raise RuntimeError(f"{job.title}: {status.state}. {status.message}")
        job.dismiss()


def report(about: str, usual: Times, hurried: Times, crowded: Times) -> None:
    seconds = "{:.2f}".format
    header = ("Page", "First visit", "Second", "First, without the pauses", "First, while UMAP is computed")
    rows = [
        (name, usual[name][0], usual[name][1] if name in _PAGES else "", hurried[name][0], crowded[name][0])
        for name in ("The first screen", "Opening the project", *_PAGES)
    ]
    print_table(about, [header, *rows], seconds)
    kinds = {"column": "A column's value", "phrase": "And a phrase", "clear": "Clearing both"}
    filters = [(title, *(usual[f"{title}: {kind}"][0] for kind in kinds)) for title in _FILTERED]
    print_table("Seconds to change a filter", [("Page", *kinds.values()), *filters], seconds)
    typed = [
        (name, len(times), times[0], median(times), max(times))
        for name, times in usual.items()
        if name.startswith(("Classifying", "Searching"))
    ]
    print_table(
        "Seconds for typed text", [("Action", "Texts", "First", "Median", "Slowest"), *typed], seconds
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--work", type=Path, help="Keep the project here, and use it again.")
    parser.add_argument("--pause", type=float, default=5, help="Seconds of reading the first two screens.")
    options = parser.parse_args()
    news = labelled(options.data, "news4")
    articles = news[news["split"] != "train"].groupby("language").head(3)["text"]
    others = labelled(options.data, "sib200", ("es", "it", "pl")).groupby("language").head(1)["text"]
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        home = os.environ["MBAY_HOME"] = str(options.work or scratch)
        project = large_project(options.data, options.documents)
        project.save_part("map", None)
        print("While UMAP is computed, which the first visit to the map starts", flush=True)
        with new_visit(browser, home) as crowded:
            crowded.open(project, options.pause)
            crowded.tour()
            wait_for_umap()
        print("With pauses", flush=True)
        with new_visit(browser, home) as usual:
            usual.open(project, options.pause)
            usual.tour()
            usual.tour()
            usual.go("Classify", "On the way")
            usual.classify("Classifying an article", articles)
            usual.classify("Classifying the first text in a language new to the project", others)
            for title, phrase in zip(_FILTERED, _PHRASES, strict=True):
                usual.filter(title, phrase)
        print("Without pauses", flush=True)
        with new_visit(browser, home) as hurried:
            hurried.open(project, 0)
            hurried.tour()
    about = (
        f"Seconds with {len(project):,} documents, pausing {options.pause:g} s before and after opening them"
    )
    report(about, usual.seconds, hurried.seconds, crowded.seconds)


if __name__ == "__main__":
    main()
