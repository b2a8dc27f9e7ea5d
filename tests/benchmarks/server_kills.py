"""Kill the real server at random moments while a browser saves through it, and open the project each time."""

import argparse
import os
import random
import tempfile
import time
from collections import Counter

from mbay_app.project.home import list_projects, start_project
from mbay_app.project.project import Project
from mbay_core.assets import assets_folder
from mbay_core.io.read import read_corpus
from mbay_core.model.card import default_model_folder
from tests.browser.harness import Server, Tab, chromium


def kill_while_renaming(tab: Tab, project: Project, name: str, delay: float) -> str:
    """Kill `delay` seconds after the save is first seen on disk, and say where that left the project."""
    tab.open("", project).click("Rename").page.get_by_role("textbox", name="Name").fill(name)
    before = project.folder.stat().st_mtime_ns
    tab.page.evaluate("setTimeout(() => document.querySelector('[kind=primaryFormSubmit]').click(), 50)")
    deadline = time.monotonic() + 30
    while project.folder.stat().st_mtime_ns == before:
        if time.monotonic() > deadline:
            raise TimeoutError("The server never began to save.")
    time.sleep(delay)
    tab.server.kill()
    projects, unreadable = list_projects()
    if unreadable or len(projects[0].corpus()) != len(projects[0].posteriors()):
        return "damaged"
    if projects[0].name == name:
        return "opens, with the change"
    return "opens, but lost a confirmed change" if name in tab.page.inner_text("body") else "opens, as before"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    moments, outcomes = random.Random(options.seed), Counter[str]()
    with tempfile.TemporaryDirectory() as home, chromium() as browser:
        os.environ["MBAY_HOME"] = home
        project = start_project("Demo", read_corpus(assets_folder() / "demo.csv"), default_model_folder())
        tab = Tab(browser, Server(home))
        for kill in range(options.kills):
            tab.server.start()
            try:
                outcomes[kill_while_renaming(tab, project, f"Name {kill:03}", moments.uniform(0, 0.004))] += 1
            finally:
                tab.server.kill()
    print("| After the kill, the project | Times |\n|---|---|")
    for outcome, times in outcomes.most_common():
        print(f"| {outcome} | {times} |")


if __name__ == "__main__":
    main()
