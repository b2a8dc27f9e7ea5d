"""What is measured of each encoder."""

import time
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._mining import margins, mining_f1
from benchmarks._results_sets import Sets
from benchmarks._zero_shot import PROTOCOLS, place_all
from mbay_core import Model, Posteriors
from mbay_core.baselines.pairs import directions, finds, held_out_retrieval
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.transfer import evaluate_transfer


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
