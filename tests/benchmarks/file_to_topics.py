"""From a CSV file to a report, as whole processes, beside BERTopic and model2vec.

python -m tests.benchmarks.file_to_topics --data DIR [--without-bertopic]

It needs the extra `benchmarks`. Of several runs, the median one counts.

The reviews are those of phones, in eight languages that are not given.

The articles are those of news4 and the English and French ones of MasakhaNEWS, without their languages. Where
more are needed, they are used again with a random twentieth of their words left out, so no two are equal.
"""

import argparse
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from mbay_core import Model
from mbay_core.model.bound import weighted_rows
from tests.benchmarks._data import labelled
from tests.benchmarks._process import run_module, usable_cores
from tests.benchmarks._tables import print_table

_LEFT_OUT = 0.05


def articles(data: Path, size: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    originals = pd.concat([labelled(data, "news4"), labelled(data, "masakhanews", ["en", "fr"])])
    originals = originals.drop_duplicates("text").sample(frac=1, random_state=0)
    table = originals.iloc[np.arange(size) % len(originals)].reset_index(drop=True)
    texts, seen = [], set()
    for original, language in zip(table["text"], table["language"], strict=True):
        gap, text = "" if language == "zh" else " ", original
        while text in seen:
            words = np.array(original.split(gap) if gap else list(original), dtype=object)
            text = gap.join(words[random.random(len(words)) >= _LEFT_OUT])
        seen.add(text)
        texts.append(text)
    return table.assign(text=texts)


def reviews(data: Path, size: int) -> pd.DataFrame:
    return labelled(data, "phones").drop_duplicates("text").sample(size, random_state=0, ignore_index=True)


def limit(file: Path, table: pd.DataFrame) -> float:
    """Seconds to read the file's bytes, and for one product of its counted words with their rows."""
    lexicon, languages = Model.load(device="cpu").lexicon, table.groupby("language")["text"]
    factors = [(lexicon.counts(own.tolist(), code).matrix, lexicon[code].rows) for code, own in languages]

    def work() -> None:
        file.read_bytes()
        for counts, rows in factors:
            weighted_rows(counts, torch.from_numpy(rows))

    return min(timeit.repeat(work, number=1))


def compare(name: str, table: pd.DataFrame, folder: Path, given: argparse.Namespace) -> dict[str, float]:
    """Print the methods side by side, and return the stages of mbay's default run."""
    file, found = folder / f"{name}.csv", folder / "documents.csv"
    table[["text"]].to_csv(file, index=False)
    ours = ("mbay_core", "topics", file, "--out", folder, "--device", "cpu")
    methods = {"mbay": (given.runs, ours)}
    if name == "articles":  # news gets no tone unless that is asked for
        methods["mbay, with --tone"] = 1, (*ours, "--tone")
    methods["model2vec"] = given.runs, ("tests.benchmarks._model2vec", file, found, folder / "static")
    if not given.without_bertopic:
        methods["BERTopic"] = 1, ("tests.benchmarks._bertopic", file, found)
    rows, costs = [["", "Seconds", "Times mbay's", "CPU seconds", "Peak GB", "Topics", "No topic"]], []
    for method, (runs, command) in methods.items():
        print(f"{method} on the {name}...", flush=True)
        every = sorted(
            (run_module(*command, threads=given.threads) for _ in range(runs)), key=lambda own: own.seconds
        )
        costs.append(cost := every[runs // 2])
        topic = pd.read_csv(found)["topic"].fillna(0)
        times = [cost.seconds, cost.seconds / costs[0].seconds, cost.cpu_seconds, cost.gigabytes]
        rows.append([method, *times, topic[topic > 0].nunique(), f"{(topic == 0).mean():.0%}"])
    length = table["text"].str.len().mean()
    print_table(
        f"{len(table):,} {name} of {length:,.0f} characters, {given.threads} threads", rows, "{:.2f}".format
    )
    return costs[0].stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=usable_cores(), help="for all methods")
    parser.add_argument("--without-bertopic", action="store_true")
    parser.add_argument("--runs", type=int, default=3, help="of mbay and model2vec")
    given = parser.parse_args()
    tables = {
        "articles": articles(given.data, given.documents),
        "reviews": reviews(given.data, given.documents),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run_module("tests.benchmarks._model2vec", folder / "static", threads=given.threads)
        stages = {name: compare(name, table, folder, given) for name, table in tables.items()}
        for name, own in stages.items():  # last, as a model in this process would raise the others' peaks
            least, total = limit(folder / f"{name}.csv", tables[name]), sum(own.values())
            rows = [[stage, f"{s:.1f}", f"{s / total:.0%}", f"{s / least:,.0f}"] for stage, s in own.items()]
            print_table(
                f"The {name}: the limit is {least:.4f} s",
                [["", "Seconds", "Share", "Times the limit"], *rows],
                str,
            )


if __name__ == "__main__":
    main()
