"""Whether a subject that earlier documents lack is flagged in a new batch, and nothing else is.

python -m tests.benchmarks.emerging --data DIR [--tuning]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_app.analysis.emerging import find_emerging
from mbay_core import Model, Posteriors
from tests.benchmarks._data import labelled
from tests.benchmarks._tables import print_table

_PLANTED, _INTENTS, _QUIET_BATCHES = 30, 20, 20


def flags(posteriors: Posteriors, planted: np.ndarray, others: np.ndarray, batch: int) -> tuple[int, int]:
    """How many of the planted documents are flagged, and how many of the batch's others."""
    recent, earlier = np.zeros((2, len(posteriors)), dtype=bool)
    recent[planted] = recent[others[:batch]] = earlier[others[batch:]] = True
    rows = [row for group in find_emerging(posteriors, recent, earlier) for row in group.rows]
    right = int(np.isin(rows, planted).sum())
    return right, len(rows) - right


def measure(model: Model, table: pd.DataFrame, intents: list[str], batch: int, seed: int) -> list[Any]:
    posteriors, random = model.infer([*table["text"]], [*table["language"]]), np.random.default_rng(seed)
    found = []
    for intent in intents:
        own = (table["label"] == intent).to_numpy()
        planted = random.permutation(np.flatnonzero(own))[:_PLANTED]
        found.append(flags(posteriors, planted, random.permutation(np.flatnonzero(~own)), batch))
    right, wrong = np.array(found).T
    nothing = np.empty(0, dtype=int)
    quiet = [
        flags(posteriors, nothing, random.permutation(len(table)), batch)[1] for _ in range(_QUIET_BATCHES)
    ]
    caught = np.count_nonzero(right >= _PLANTED / 2)
    return [
        batch,
        f"{caught} of {len(intents)}",
        f"{wrong.mean():.1f}, at most {wrong.max()}",
        f"{np.mean(quiet):.1f}, at most {max(quiet)}",
    ]


def rows(model: Model, data: Path, tuning: bool) -> Iterator[list[Any]]:
    yield ["Corpus", "Others in the batch", "Half or more flagged", "False flags", "With nothing new"]
    banking = labelled(data, "banking77").query("split != 'train'")
    intents = np.random.default_rng(0).permutation(sorted(set(banking["label"]))).tolist()
    yield [
        "banking77",
        *measure(model, banking, intents[_INTENTS:] if tuning else intents[:_INTENTS], 500, tuning),
    ]
    if not tuning:
        xsid = labelled(data, "xsid").query("pick == '1'")
        sizes = xsid["label"].value_counts()
        yield ["xsid", *measure(model, xsid, [*sizes.index[sizes >= _PLANTED]], 150, 0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument(
        "--tuning", action="store_true", help="leave out banking77's other 57 intents instead"
    )
    arguments = parser.parse_args()
    print_table("What is new", rows(Model.load(arguments.model), arguments.data, arguments.tuning))


if __name__ == "__main__":
    main()
