"""What is measured of each encoder."""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mbay_core import Model, Posteriors
from mbay_core.baselines.pairs import directions, finds, held_out_retrieval
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.transfer import Protocol, evaluate_transfer
from mbay_core.model.posteriors import unit
from tests.benchmarks._mining import margins, mining_f1
from tests.benchmarks._results_samples import Task
from tests.benchmarks._results_sets import Sets
from tests.benchmarks._zero_shot import PROTOCOLS, place_all

_SIDES = ("premise", "hypothesis")


def on_articles(model: Model, sets: Sets, own_method: str) -> dict[str, Any]:
    place_all(model, sets.news.groupby("language").head(1))  # so that loading is not timed
    started = time.perf_counter()
    posteriors = place_all(model, sets.news)
    rate = len(sets.news) / (time.perf_counter() - started)
    return {"articles_a_second": rate, "news4": _accuracy(posteriors, sets.news, own_method)}


def on_sentences(model: Model, sets: Sets, own_method: str) -> dict[str, Any]:
    found = held_out_retrieval(model, sets.held_out)
    return {
        "sib200": _accuracy(place_all(model, sets.sib), sets.sib, own_method),
        "tatoeba": {code: _search_error(model, pairs, code) for code, pairs in sets.tatoeba.items()},
        "bucc": _bucc_f1(model, sets.bucc),
        "held_out": {code: float(own.mean()) for code, own in found.items()},
        "held_out_queries": {code: len(own) for code, own in found.items()},
    }


def on_task(model: Model, task: Task, table: pd.DataFrame) -> tuple[float, float]:
    """Accuracy over the pairs of different languages, or in the only one, and its standard error."""
    protocol = Protocol(sources=task.sources, targets=task.targets, self_train=task.self_train)
    transfer = evaluate_transfer(place_all(model, table), table, [DEFAULT_METHOD], protocol)
    found = transfer.pooled(DEFAULT_METHOD, zero_shot=table["language"].nunique() > 1)
    return with_error(found["correct"].to_numpy(), table["id"].to_numpy()[found["row"]])


def on_xnli(model: Model, train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """A two-layer perceptron on (p, h, |p - h|, p * h). Each language is centred, without its labels."""

    def features(pairs: pd.DataFrame) -> np.ndarray:
        texts = pd.concat([pairs[["language", side]].rename(columns={side: "text"}) for side in _SIDES])
        points = unit(place_all(model, texts).mean)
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


def articles_a_core_second(model: Model, articles: pd.DataFrame) -> float:
    place_all(model, articles.groupby("language").head(1).assign(text=lambda own: own["text"].str[:200]))
    started, done = time.process_time(), 0
    while time.process_time() - started < 1:
        done += len(place_all(model, articles))
    return done / (time.process_time() - started)


def _accuracy(posteriors: Posteriors, table: pd.DataFrame, own_method: str) -> dict[str, dict[str, float]]:
    transfer = evaluate_transfer(posteriors, table, [DEFAULT_METHOD, own_method], PROTOCOLS["Centred"])
    return transfer.averages().to_dict("index")


def _search_error(model: Model, pairs: pd.DataFrame, code: str) -> list[float]:
    """From English, and into English."""
    english, other = (directions(model, pairs[own].tolist(), own) for own in ("en", code))
    answers = np.arange(len(pairs))
    return [1 - float(finds(*sides, answers).mean()) for sides in ((english, other), (other, english))]


def _bucc_f1(model: Model, bucc: dict[str, pd.DataFrame]) -> float:
    sides = [directions(model, bucc[code]["text"].tolist(), code) for code in ("zh", "en")]
    rows = [pd.Index(bucc[code]["id"]).get_indexer(bucc["gold"][code]).tolist() for code in ("zh", "en")]
    return mining_f1(margins(sides[0], sides[1]), set(zip(rows[0], rows[1], strict=True)))
