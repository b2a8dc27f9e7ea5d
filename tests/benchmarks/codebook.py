"""How well a codebook codes reviews, from keywords and with coded answers, beside MiniLM on the same clauses.

python -m tests.benchmarks.codebook --data DIR [--tuning] [--parts accuracy queue corrections sample speed]

Settings were chosen with --tuning, which scores the `train` rows that are not used as examples.
"""

import argparse
import os
import re
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app import code_accuracy, sample_queue
from mbay_app.project.home import start_project
from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Corpus, Model, Topics
from mbay_core.assets import starter_folder
from tests.benchmarks._data import labelled, read_tsv
from tests.benchmarks._reviews import reviews
from tests.benchmarks._stopwatch import seconds_after
from tests.benchmarks._tables import print_table
from tests.browser.harness import Tab, dashboard

PHONES = {
    "Logistics": "delivery, shipping, arrived",
    "Camera": "camera, photos",
    "Battery/Longevity": "battery, charging",
    "Screen": "screen, display",
    "Price": "price, value, cheap",
    "Audio/Sound": "sound, speaker",
    "Seller Service": "seller, service",
    "Signal": "signal, network, wifi",
    "Product Packaging": "packaging, box",
    "Product Accessories": "accessories, case, charger",
}
CEBAB = {
    "food": "food, dish, taste",
    "service": "service, waiter, staff",
    "ambiance": "ambiance, atmosphere, decor",
    "noise": "noise, loud, quiet",
}
MINILM = "st:paraphrase-multilingual-MiniLM-L12-v2"
_SIZES, _DRAWS, _TUNING_ROWS = (100, 300), 5, 400


@dataclass
class Task:
    keywords: dict[str, str]
    table: pd.DataFrame
    truth: np.ndarray  # (documents, codes), with NaN where the labellers did not agree or were not asked
    pool: np.ndarray  # the rows that may be coded
    scored: np.ndarray

    def start(self, model: Model) -> Topics:
        sheet = pd.DataFrame({"code": self.keywords.keys(), "keywords": self.keywords.values()})
        return Topics.from_codebook(model, Corpus.from_table(self.table[["text", "language"]]), sheet)

    def taught(self, topics: Topics, rows: np.ndarray, sampled: bool = False) -> Topics:
        return topics.teach({row: np.flatnonzero(self.truth[row]) + 1 for row in rows}, sampled=sampled)

    def f1(self, topics: Topics) -> float:
        truth, given = self.truth[self.scored], topics.coding().given[self.scored]
        truth, given = truth[np.isfinite(truth)] > 0, given[np.isfinite(truth)]
        return 2 * (truth & given).sum() / (truth.sum() + given.sum())

    def at_random(self, topics: Topics, size: int) -> list[float]:
        draws = (np.random.default_rng(seed).permutation(self.pool)[:size] for seed in range(_DRAWS))
        return [self.f1(self.taught(topics, rows)) for rows in draws]


def tasks(data: Path, tuning: bool) -> dict[str, Task]:
    corpora, found = reviews(data), {}
    phones, cebab = corpora["phones"], corpora["CEBaB"]
    aspects = cebab[list(CEBAB)]
    for name, keywords, table, truth in (
        ("phones", PHONES, phones, phones["labels"].str.get_dummies(";")[list(PHONES)].to_numpy(float)),
        ("CEBaB", CEBAB, cebab, np.where(aspects == "", np.nan, aspects != "none")),
    ):
        train = np.flatnonzero(table["split"] == "train")
        scored = train[-_TUNING_ROWS:] if tuning else np.flatnonzero(table["split"] == "test")
        pool = np.setdiff1d(train[np.isfinite(truth[train]).all(axis=1)], scored)
        found[name] = Task(keywords, table, truth, pool, scored)
    return found


def accuracy(found: dict[str, Task], model: Model, _: Path) -> None:
    rows = []
    for encoder, own in (("mbay", model), ("MiniLM", Model.load(MINILM))):
        for name, task in found.items():
            topics = task.start(own)
            drawn = [task.at_random(topics, size) for size in _SIZES]
            cells = [f"{np.mean(f1):.3f} ({min(f1):.3f} to {max(f1):.3f})" for f1 in drawn]
            rows.append([f"{name}, {encoder}", f"{task.f1(topics):.3f}", *cells])
    print_table(
        f"Micro F1: the mean and range of {_DRAWS} draws", [["", "Keywords", *map(str, _SIZES)], *rows], str
    )


def queue(found: dict[str, Task], model: Model, _: Path) -> None:
    """One answer at a time, as on the page."""
    rows = []
    for name, task in found.items():
        topics = start = task.start(model)
        scores = []
        for done in range(1, 201):
            waiting = topics.queue()
            topics = task.taught(topics, waiting[np.isin(waiting, task.pool)][:1])
            scores += [task.f1(topics)] * (done % 100 == 0)
        rows.append([name, *scores, *(np.mean(task.at_random(start, size)) for size in (200, 300))])
    header = ["", "Queue, 100", "Queue, 200", "Random, 200", "Random, 300"]
    print_table("Micro F1", [header, *rows], "{:.3f}".format)


def corrections(found: dict[str, Task], model: Model, _: Path) -> None:
    """A user who only mends mistakes, one code at a time."""
    rows = []
    for name, task in found.items():
        topics = task.start(model)
        scores, random = [task.f1(topics)], np.random.default_rng(0)
        for done in range(1, 151):
            wrong = np.argwhere(topics.coding().given[task.pool] != task.truth[task.pool])
            index, column = random.choice(wrong)
            topics = topics.correct(row := task.pool[index], column + 1, bool(task.truth[row, column]))
            scores += [task.f1(topics)] * (done in (20, 60, 150))
        rows.append([name, *scores])
    print_table("Micro F1 after so many corrections", [["", "0", "20", "60", "150"], *rows], "{:.3f}".format)


def sample(found: dict[str, Task], model: Model, _: Path) -> None:
    """Each trial filters to a random half of the reviews, and checks a sample of that."""
    task, rows = found["phones"], []
    topics = task.start(model)
    for size in (50, 200):
        results = []
        for seed in range(40):
            among = np.random.default_rng(seed).random(len(task.truth)) < 0.5
            among &= topics.assignment >= 0
            topics.units.__dict__["lots"] = np.random.default_rng(seed).permutation(len(among))
            table = code_accuracy(
                task.taught(topics, sample_queue(topics, among)[:size], sampled=True), among
            )
            true, counted = task.truth[among].mean(axis=0), topics.coding().given[among].mean(axis=0)
            inside = (table["low"] <= true) & (true <= table["high"])
            results.append(
                [np.abs(counted - true).mean(), (table["share"] - true).abs().mean(), inside.mean()]
            )
        rows.append([str(size), *100 * np.mean(results, axis=0)])
    header = ["Checked", "Error of counts", "Error once corrected", "Intervals that hold"]
    print_table("Shares of phones' codes, in points and %", [header, *rows], "{:.1f}".format)


def speed(found: dict[str, Task], model: Model, data: Path) -> None:
    """In a browser, from the click to the finished page. The peer is coding all the answers afresh."""
    texts = pd.concat([read_tsv(data / "tone" / "lounges.tsv.gz"), labelled(data, "phones")])["text"]
    corpus, rows = Corpus.from_table(texts.drop_duplicates()[:10_000].to_frame()), []
    sheet = pd.DataFrame({"code": PHONES.keys(), "keywords": PHONES.values()})
    for start in (partial(Topics.from_codebook, codebook=sheet), Topics.fit):
        began = time.perf_counter()
        (topics := start(model, corpus)).coding()
        afresh = time.perf_counter() - began
        topics = topics.teach({row: [topics.numbers[row % 10]] for row in range(100, 400)})
        with tempfile.TemporaryDirectory() as home, dashboard(home) as tab:
            os.environ["MBAY_HOME"] = home
            (project := start_project("Speed", corpus, starter_folder())).save_parts(topic_parts(topics))
            seconds = _clicks(tab.open("codebook", project))
        times = [pick(own) for own in seconds for pick in (np.median, max)]
        rows.append([f"{len(topics.numbers)} codes", *times, afresh / times[2]])
    header = ["", "A whole answer", "Slowest", "One code", "Slowest", "Times as fast as afresh"]
    print_table(f"Seconds for a correction among {len(corpus):,} answers", [header, *rows], "{:.2f}".format)


def _clicks(tab: Tab) -> list[list[float]]:
    seconds: list[list[float]] = []
    for view, button in (("Teach", "Save and next"), ("All answers", re.compile(r"^\d+ · "))):
        tab.main.get_by_role("radio", name=view).click()
        time.sleep(30)  # the other pages are prepared, as while a user reads
        seconds.append([])
        for _ in range(10):
            seconds[-1].append(
                seconds_after(tab.page, tab.main.get_by_role("button", name=button).first.click)
            )
            time.sleep(2)
    return seconds


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, queue, corrections, sample, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    found, model = tasks(arguments.data, arguments.tuning), Model.load()
    for name in arguments.parts:
        parts[name](found, model, arguments.data)


if __name__ == "__main__":
    main()
