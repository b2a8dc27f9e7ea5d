"""Whether a subject that earlier documents lack is flagged in a new batch, and nothing else is.

python -m tests.benchmarks.emerging --data DIR [--tuning]
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_app.analysis.emerging import find_emerging
from mbay_core import Model, Posteriors
from tests.benchmarks._data import labelled
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table

_PLANTED, _INTENTS, _QUIET_BATCHES, _STRANGERS = 30, 20, 20, 60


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
    nothing = np.empty(0, dtype=int)
    quiet = [
        flags(posteriors, nothing, random.permutation(len(table)), batch)[1] for _ in range(_QUIET_BATCHES)
    ]
    return [batch, *summary(found, quiet)]


def summary(found: list[tuple[int, int]], quiet: list[int]) -> list[str]:
    right, wrong = np.array(found).T
    return [
        f"{np.count_nonzero(right >= _PLANTED / 2)} of {len(found)}",
        f"{wrong.mean():.1f}, at most {wrong.max()}",
        f"{np.count_nonzero(quiet)} of {len(quiet)} batches",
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


def in_a_new_language(model: Model, data: Path, tuning: bool) -> Iterator[list[Any]]:
    """The earlier documents are English, and none is a translation of one in the batch."""
    yield ["Earlier", "The batch's others", "Half or more flagged", "False flags", "With nothing new"]
    random = np.random.default_rng(0)
    xsid, phones = labelled(data, "xsid").drop_duplicates(["id", "language"]), labelled(data, "phones")
    codes = ("ar", "de", "it") if tuning else ("nl", "tr", "zh")
    table = pd.concat([xsid.assign(corpus="xsid"), phones.assign(corpus="phones")], ignore_index=True)
    table = table[table["language"].isin(["en", *codes])]
    posteriors, language = model.infer([*table["text"]], [*table["language"]]), table["language"].to_numpy()
    sizes = xsid.query("language == 'en'")["label"].value_counts()
    for corpus, translated in product(("xsid", "phones"), (True, False)):
        found, quiet = [], []
        for code, intent in product(
            table["language"][table["corpus"] == corpus].unique(), sizes.index[sizes >= _PLANTED]
        ):
            if code == "en":
                continue
            own = (table["label"] == intent).to_numpy()
            old = (table["corpus"] == corpus).to_numpy() & ~own
            batch = table["id"].isin(random.permutation(table["id"][old].unique())[:150]).to_numpy()
            recent = np.flatnonzero(old & batch & (language == (code if translated else "en")))
            others = np.concatenate([recent, np.flatnonzero(old & ~batch & (language == "en"))])
            planted = random.permutation(np.flatnonzero(own & (language == code)))[:_PLANTED]
            found.append(flags(posteriors, planted, others, len(recent)))
            quiet.append(flags(posteriors, planted[:0], others, len(recent))[1])
        yield [corpus, "In that language" if translated else "In English", *summary(found, quiet)]


def strangers(model: Model, data: Path, tuning: bool) -> Iterator[list[Any]]:
    yield ["Corpus", f"Flagged, of {_STRANGERS}", "Own documents flagged, of 300", "With nothing new"]
    sentences = labelled(data, "sib200", ["en"]).query("split == 'train'" if tuning else "split == 'test'")
    for name, own in reviews(data).items():
        parts = [sentences.sample(_STRANGERS, random_state=0), own.sample(1500, random_state=int(tuning))]
        table = pd.concat(parts)
        posteriors, rows = model.infer([*table["text"]], [*table["language"]]), np.arange(len(table))
        planted, others = np.split(rows, [_STRANGERS])
        yield [name, *flags(posteriors, planted, others, 300), flags(posteriors, rows[:0], others, 300)[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument(
        "--tuning", action="store_true", help="use the intents, languages and sentences of the tuning"
    )
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    parts = {
        "What is new": rows,
        "A subject in a new language": in_a_new_language,
        "Unrelated sentences": strangers,
    }
    for title, part in parts.items():
        print_table(title, part(model, arguments.data, arguments.tuning))


if __name__ == "__main__":
    main()
