"""How often the 95% intervals of a topic's mean rating and of its effect hold the truth, and how
well two scales are told from one.

python -m tests.benchmarks.ratings --data DIR [--runs 2000] [--seed 1]

Each run draws 2,000 documents from a population whose means are known. At each size there are three topics.
In the made-up populations one is like the rest, one higher and one lower. In the real ones, a topic is the
reviews that have a certain word.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import betabinom

from mbay_app.analysis.ratings import Rating, as_rating, topic_ratings
from mbay_app.analysis.shares import Membership
from mbay_core import Corpus, MBayError
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table

_SIZES = (5, 10, 30, 100, 300)
_DOCUMENTS, _POPULATION = 2000, 200_000
_WORDS = {"lounges": ("excellent", "shower", "dirty|rude"), "CEBaB": ("great", "wait", "terrible|worst|bad")}

Draw = Callable[[np.random.Generator], tuple[np.ndarray, list[np.ndarray]]]  # the rest, and kinds of topic


def stars(*percentages: list[int]) -> Draw:
    def draw(random):
        rest, *others = (
            random.choice([1.0, 2, 3, 4, 5], _POPULATION, p=np.divide(own, 100)) for own in percentages
        )
        return rest, [rest, *others]

    return draw


def amounts(sample: Callable[[np.random.Generator], np.ndarray]) -> Draw:
    return lambda random: (rest := sample(random), [rest, rest * 2, rest / 2])


MADE_UP = {
    "70% five stars": stars([10, 5, 5, 10, 70], [2, 1, 2, 5, 90], [60, 15, 10, 5, 10]),
    "88% five stars": stars([3, 1, 2, 6, 88], [1, 0, 1, 2, 96], [20, 10, 10, 10, 50]),
    "Amounts, log-normal with σ = 1": amounts(lambda random: random.lognormal(4, 1, _POPULATION)),
    "Amounts, log-normal with σ = 1.5": amounts(lambda random: random.lognormal(4, 1.5, _POPULATION)),
    "Refunds, 80% of them 0": amounts(
        lambda random: random.exponential(50, _POPULATION) * (random.random(_POPULATION) < 0.2)
    ),
}


def real(table: pd.DataFrame, words: tuple[str, ...], _random) -> tuple[np.ndarray, list[np.ndarray]]:
    values = as_rating(Corpus.from_table(table).table, "rating").values
    has = [table["text"].str.contains(word, case=False).to_numpy(bool) for word in words]
    return values[np.isfinite(values)], [values[own & np.isfinite(values)] for own in has]


def coverage(draw: Draw, weighted: bool, runs: int, seed: int) -> pd.DataFrame:
    """Return, for each size and kind of topic, how often each interval holds and how wide it is."""
    random = np.random.default_rng(seed)
    rest, kinds = draw(random)
    plan = [(size, kind) for size in _SIZES for kind in kinds]
    sizes, truths = np.array([(size, kind.mean()) for size, kind in plan]).T
    sizes, left = sizes.astype(int), _DOCUMENTS - int(sizes.sum())
    others = (sizes @ truths + left * rest.mean() - sizes * truths) / (_DOCUMENTS - sizes)
    rows, topics = np.arange(_DOCUMENTS), np.repeat([*range(len(plan)), -1], [*sizes, left])
    members = Membership.of(rows, topics, range(len(plan)), np.zeros(_DOCUMENTS))
    results = []
    for _ in range(runs):
        values = np.concatenate([random.choice(kind, size) for size, kind in [*plan, (left, rest)]])
        weights = random.lognormal(sigma=0.7 * weighted, size=_DOCUMENTS)
        table = topic_ratings(members.weighted(weights), Rating("x", values), rows)
        effects, width = truths - others, table["high"] - table["low"]
        holds = table["low"].le(truths) & table["high"].ge(truths)
        results.append([holds, table["effect_low"].le(effects) & table["effect_high"].ge(effects), width])
    means = np.mean(results, axis=0)
    return pd.DataFrame({"size": sizes, "mean": means[0], "effect": means[1], "width": means[2] / rest.std()})


def scales_found(seed: int) -> None:
    """One scale has any skew, and heaps at 5 and at its ends. Two are stars, then 5 to 60% to 10."""
    random, rows = np.random.default_rng(seed), []

    def is_refused_or_cut(values: np.ndarray, **others) -> tuple[bool, bool]:
        try:
            rating = as_rating(pd.DataFrame({"x": values, **others}), "x")
        except MBayError:
            return True, False
        return bool(rating and rating.notice), bool(rating and np.isnan(rating.values).any())

    for size in (50, 300, 5000):
        counts, dates = np.zeros(3, dtype=int), pd.date_range("2024-01-01", "2024-12-31", size)
        for _ in range(200):
            shares = betabinom.pmf(np.arange(11), 10, *np.exp(random.uniform(-1, 2.3, 2)))
            shares[[0, 5, 10]] *= random.uniform(1, [2, 2.5, 2])
            later = int(size * random.uniform(0.05, 0.6))
            first = random.choice(5, size - later, p=random.dirichlet([2, 1.5, 2, 4, 6]))
            two = (
                1 + np.r_[first, random.choice(10, later, p=random.dirichlet([3, 1, 1, 1, 2, 2, 4, 6, 6, 7]))]
            )
            one = random.choice(11, size, p=shares / shares.sum())
            found = is_refused_or_cut(two, date=dates)[0], is_refused_or_cut(two)[0]
            counts += [any(is_refused_or_cut(one, date=dates)), *found]
        rows.append([f"{size:,}", *map(str, counts)])
    header = ["Ratings", "One scale, wrongly cut or refused", "Two scales found, with dates", "Without dates"]
    print_table("Of 200 made-up columns", [header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    tables = reviews(arguments.data)
    draws = MADE_UP | {name: partial(real, tables[name], words) for name, words in _WORDS.items()}
    rows = []
    for name, draw in draws.items():
        for weighted in (False, True):
            found = coverage(draw, weighted, arguments.runs, arguments.seed)
            sized = found.groupby("size").mean()
            row = [name + ", weighted" * weighted]
            for part in ("mean", "effect"):
                row += [" ".join(f"{100 * own:.0f}" for own in sized[part]), f"{found[part].min():.1%}"]
            rows.append([*row, " ".join(f"{own:.2f}" for own in sized["width"])])
    header = ["Ratings", "Means held, %", "Worst topic", "Effects held, %", "Worst topic", "Width in SDs"]
    print_table(f"95% intervals for topics of {', '.join(map(str, _SIZES))} documents", [header, *rows])
    scales_found(arguments.seed)


if __name__ == "__main__":
    main()
