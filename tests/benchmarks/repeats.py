"""How well a second export is told apart into known and new documents, with the default choices.

python -m tests.benchmarks.repeats --data DIR [--tuning]

The texts are real. The exports around them are simulated: with ticket numbers, row numbers or no ids; with
times, days, the time of the last update or no dates; and with or without many answers such as "Good".
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_core import Corpus
from tests.benchmarks._data import read_tsv
from tests.benchmarks._tables import print_table

_SETS = {True: ("labelled/phones", "labelled/sotu"), False: ("labelled/banking77", "tone/goemotions")}
_SHORT = ["Good"] * 6 + [""] * 5 + ["Bad", "OK", "ok", "None", "Nothing", "Very good", "No comment", "n/a"]
_SIZES = (12, 60, 400)
# The rows of the second export, if the first has those from 0 to 1.
_SPANS = {
    "All again, and more": (0, 1.3),
    "An overlapping period": (0.7, 1.7),
    "Newest first": (0, 1.3),
    "Sorted anew": (0, 1.3),
    "Only the changed rows, and new ones": (0, 1.3),
    "A new wave": (1, 2),
}


def exports(
    texts: pd.Series, random: np.random.Generator
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Yield the case, the kind of ids, and two exports. Their index says which document a row is."""
    kinds = ("ticket", "row", "none"), ("time", "day", "updated", "none")
    for (case, span), size, short, ids, dates in product(_SPANS.items(), _SIZES, (0, 0.5), *kinds):
        count = 2 * size
        world = pd.DataFrame({"text": texts.sample(count, random_state=random).to_numpy()})
        world["text"] = world["text"].mask(
            random.random(count) < short, pd.Series(random.choice(_SHORT, count))
        )
        world["status"] = random.choice(["open", "pending", "closed"], count)
        world["region"] = random.choice(["north", "south"], count)
        times = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(1, 30_000, count).cumsum(), "s")
        world["date"] = {"day": times.normalize(), "none": pd.NaT}.get(dates, times)
        later, changed = world.copy(), random.random(count) < 0.2
        edited = changed & (random.random(count) < 0.25) & (world["text"].str.len() > 30)
        later.loc[changed, "status"] = "solved"
        later.loc[edited, "text"] += " (edited)"
        if dates == "updated":
            later.loc[changed, "date"] += pd.Timedelta(days=400)
        later = later[int(span[0] * size) : int(span[1] * size)]
        if case == "Newest first":
            later = later[::-1]
        elif case == "Sorted anew":
            later = later.sample(frac=1, random_state=random)
        elif case.startswith("Only"):
            later = later[changed[later.index] | (later.index >= size)]
        first, second = (
            own.assign(id=own.index + 5000 if ids == "ticket" else range(1, len(own) + 1), source=name)
            for name, own in (("first.csv", world[:size]), ("second.csv", later))
        )
        yield case, ids, first, second


def outcome(first: pd.DataFrame, second: pd.DataFrame, ids: str) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows of the second export that are taken for known, and those that the user is asked about."""
    from mbay_app.project.changes import compare

    found = compare(*map(Corpus.from_table, (first, second)), ["second.csv"] * (ids != "none"))
    rows = len(first) + np.arange(len(second))
    return np.isin(rows, found.known.index), np.isin(rows, found.doubtful)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tuning", action="store_true", help="use the texts on which the rules were chosen")
    arguments = parser.parse_args()
    texts = pd.concat(
        read_tsv(arguments.data / f"{name}.tsv.gz")["text"][:3000] for name in _SETS[arguments.tuning]
    )
    counts = []
    for case, ids, first, second in exports(texts, np.random.default_rng(int(arguments.tuning))):
        (known, asked), is_old = outcome(first, second, ids), second.index < len(first)
        marks = is_old, is_old & ~known, is_old & ~known & ~asked, ~is_old, ~is_old & known
        counts.append([case, ids, *(int(own.sum()) for own in marks)])
    table = pd.DataFrame(counts, columns=["case", "ids", "known", "doubled", "silently", "new", "lost"])
    header = ["", "Known", "Added again", "Of those, unasked", "New", "Taken for known"]
    for name in ("case", "ids"):
        sums = table.groupby(name, sort=False).sum(numeric_only=True)
        print_table(f"Rows of the second export, by {name}", [header, *sums.itertuples()])


if __name__ == "__main__":
    main()
