"""Whether the same data gives the same themes, and data without themes gives none.

python -m tests.benchmarks.repeatability --data DIR [--draws N]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.findings import findings
from mbay_core import Corpus, Model, Topics
from tests.benchmarks._data import labelled
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table

_ASPECTS = ["food", "service", "ambiance", "noise"]


def fit(model: Model, table: pd.DataFrame) -> Topics:
    return Topics.fit(model, Corpus.from_table(table[["text", "language"]]))


def themes_of(topics: Topics) -> np.ndarray:
    return topics.documents()["theme"].fillna(0).to_numpy(int)


def gold_classes(table: pd.DataFrame) -> pd.Series:
    """The set's labels. In CEBaB, the aspect of a review that judges only one."""
    if "ambiance" not in table:
        return table.get("label", pd.Series(np.nan, table.index))
    judged = table[_ASPECTS].isin(["positive", "negative"])
    return judged.idxmax(axis=1).where(judged.sum(axis=1) == 1)


def largest_move(whole: np.ndarray, part: np.ndarray, kept: np.ndarray) -> float:
    """In points, among the five largest themes. Each is paired with the new one that has most of it."""
    both = pd.crosstab(whole[kept], part).drop(index=0, columns=0, errors="ignore")
    rows, columns = linear_sum_assignment(both, maximize=True)
    heir = dict(zip(both.index[rows], both.columns[columns], strict=True))
    largest = pd.Series(whole[whole > 0]).value_counts().index[:5]
    return 100 * max(abs(np.mean(whole == theme) - np.mean(part == heir.get(theme, -1))) for theme in largest)


def differences(model: Model, table: pd.DataFrame, topics: Topics) -> int:
    """Count the documents, passages and names that come out otherwise from shuffled rows."""
    order = np.random.default_rng(0).permutation(len(table))
    other = fit(model, table.iloc[order])
    moved = other.mentions().assign(row=lambda own: order[own["row"]])
    return int(
        (topics.assignment[order] != other.assignment).sum()
        + len(pd.concat([topics.mentions(), moved]).drop_duplicates(keep=False))
        + (topics.summary().astype(str) != other.summary().astype(str)).any(axis=1).sum()
        if topics.numbers == other.numbers
        else len(table)
    )


def drawn_at_random(table: pd.DataFrame) -> pd.DataFrame:
    """Texts of the same lengths, with the words of their language dealt out anew."""
    random, words = np.random.default_rng(0), table["text"].str.split().explode().dropna()
    dealt = words.groupby(table["language"]).transform(lambda own: random.permutation(own.to_numpy()))
    return table.assign(text=dealt.groupby(level=0).agg(" ".join))


def measure(model: Model, table: pd.DataFrame, strangers: Corpus, draws: range) -> dict[str, object]:
    topics, gold = fit(model, table), gold_classes(table)
    whole, known, agreements, moves, own, others = themes_of(topics), gold.notna().to_numpy(), [], [], [], []
    for draw in draws:
        kept = np.random.default_rng(draw).permutation(len(table)) >= len(table) // 20
        part = fit(model, table[kept])
        agreements.append(adjusted_rand_score(whole[kept], themes_of(part)))
        moves.append(largest_move(whole, themes_of(part), kept))
        own.append(
            part.assign(Corpus.from_table(table.loc[~kept, ["text", "language"]]))["topic"].isna().mean()
        )
        others.append(part.assign(strangers)["topic"].isna().mean())
    noise = fit(model, drawn_at_random(table[~table["language"].isin(["ja", "zh", "th"])]))
    everyone = np.ones(len(noise.corpus), dtype=bool)
    found = findings(Breakdown(noise.corpus, noise, "theme", "en", everyone, noise.mentions()), ["language"])
    with_gold = [adjusted_mutual_info_score(gold[known], own[known]) for own in (whole, topics.assignment)]
    return {
        "Results that differ after a shuffle": differences(model, table, topics),
        "5% left out: agreement, mean (least)": f"{np.mean(agreements):.2f} ({min(agreements):.2f})",
        "Largest move of a share, mean (most)": f"{np.mean(moves):.1f} ({max(moves):.1f})",
        "AMI with gold classes: themes, topics": "{:.3f}, {:.3f}".format(*with_gold) if known.any() else "",
        "No topic: SIB-200's sentences": f"{np.mean(others):.0%}",
        "No topic: own held-out documents": f"{np.mean(own):.1%}",
        "Median stability of the themes": f"{topics.themes()['stability'].median():.2f}",
        "Random words: highest stability, findings": f"{noise.themes()['stability'].max():.2f}, {len(found)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    model, draws = Model.load(arguments.model), range(arguments.draws)
    strangers = Corpus.from_table(labelled(arguments.data, "sib200", ["en"])[["text", "language"]])
    columns = {name: measure(model, own, strangers, draws) for name, own in reviews(arguments.data).items()}
    rows = [[name, *(str(column[name]) for column in columns.values())] for name in columns["lounges"]]
    print_table("Repeatability", [["", *columns], *rows], str)


if __name__ == "__main__":
    main()
