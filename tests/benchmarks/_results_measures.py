"""What is measured of each encoder."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mbay_core import Model
from mbay_core.baselines.pairs import directions, finds, held_out_retrieval
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.transfer import evaluate_transfer
from mbay_core.model.posteriors import unit
from tests.benchmarks._data import read_tsv
from tests.benchmarks._mining import margins, mining_f1
from tests.benchmarks._results_sets import Sets
from tests.benchmarks._zero_shot import PROTOCOLS, embed_all

_ACCURACIES = ("zero-shot", "in-language", "zero-shot with its paper's classifier")
WHOLE_COLUMNS = [
    *(f"{corpus} {kind}" for corpus in ("news4", "SIB-200") for kind in _ACCURACIES),
    "Tatoeba error",
    "BUCC F1",
    "Held-out found",
]
_XNLI_PREMISES = {"en": 300, "es": 200}  # each has three hypotheses
_SIDES = ("premise", "hypothesis")


def on_whole_sets(model: Model, sets: Sets, own_method: str) -> list[float]:
    """The figures of `WHOLE_COLUMNS`. `own_method` is the classifier that the papers put on the encoder."""
    accuracies = [figure for table in (sets.news, sets.sib) for figure in _accuracy(model, table, own_method)]
    errors = [_search_error(model, pairs, code) for code, pairs in sets.tatoeba.items()]
    found = [own.mean() for own in held_out_retrieval(model, sets.held_out).values()]
    return [*accuracies, float(np.mean(errors)), _bucc_f1(model, sets.bucc), float(np.mean(found))]


def xnli_sample(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """English pairs to train on, and Spanish ones to test on."""
    table = read_tsv(data / "pairs" / "xnli.tsv.gz")
    sides = []
    for code, split in (("en", "train"), ("es", "test")):
        rows = table[(table["language"] == code) & (table["split"] == split)]
        premises = rows["premise"].drop_duplicates().sample(frac=1, random_state=0)
        sides.append(rows[rows["premise"].isin(premises.head(_XNLI_PREMISES[code]))])
    return sides[0], sides[1]


def on_xnli(model: Model, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """A two-layer perceptron on (p, h, |p - h|, p * h). Each language is centred, without its labels."""

    def features(pairs: pd.DataFrame) -> np.ndarray:
        texts = pd.concat([pairs[["language", side]].rename(columns={side: "text"}) for side in _SIDES])
        points = unit(embed_all(model, texts).mean)
        p, h = np.split(points - points.mean(axis=0), 2)
        return np.hstack([p, h, np.abs(p - h), p * h])

    probe = make_pipeline(StandardScaler(), MLPClassifier((128,), alpha=1.0, max_iter=30, random_state=0))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probe.fit(features(train), train["label"].to_numpy())
    return with_error(probe.predict(features(test)) == test["label"].to_numpy(), test["premise"].to_numpy())


def with_error(correct: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The share that is correct and its standard error, where the answers about one text go together."""
    residuals = pd.Series(correct - correct.mean()).groupby(groups).sum()
    return float(correct.mean()), float(np.sqrt((residuals**2).sum()) / len(correct))


def _accuracy(model: Model, table: pd.DataFrame, own_method: str) -> list[float]:
    methods = [DEFAULT_METHOD, own_method]
    averages = evaluate_transfer(embed_all(model, table), table, methods, PROTOCOLS["Centred"]).averages()
    return [
        *averages.loc[DEFAULT_METHOD, ["zero_shot", "in_language"]],
        averages.loc[own_method, "zero_shot"],
    ]


def _search_error(model: Model, pairs: pd.DataFrame, code: str) -> list[float]:
    """From English, and into English."""
    english, other = (directions(model, pairs[own].tolist(), own) for own in ("en", code))
    answers = np.arange(len(pairs))
    return [1 - float(finds(*sides, answers).mean()) for sides in ((english, other), (other, english))]


def _bucc_f1(model: Model, bucc: dict[str, pd.DataFrame]) -> float:
    sides = [directions(model, bucc[code]["text"].tolist(), code) for code in ("zh", "en")]
    rows = [pd.Index(bucc[code]["id"]).get_indexer(bucc["gold"][code]).tolist() for code in ("zh", "en")]
    return mining_f1(margins(sides[0], sides[1]), set(zip(rows[0], rows[1], strict=True)))
