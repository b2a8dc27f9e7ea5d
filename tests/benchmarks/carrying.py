"""How well the topics that a user has shaped come through finding the topics again.

python -m tests.benchmarks.carrying --data DIR

Topics are found in 80% of a corpus. Two far topics are merged, one is named, one is split, one is added from
the two words of a fifth, and a theme is named. Overlaps are Jaccard's, over all those groups together.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_core import Corpus, Model, Topics
from mbay_core.topics import Group, Tidying, refit, with_model
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table


def shaped(topics: Topics) -> Topics:
    firsts = [own[0] for own in topics.codebook.groups("theme").values()]
    keywords = topics.words(top=2, languages=topics.units.main_language).query(f"topic == {firsts[5]}")
    topics = topics.seed(keywords["word"].tolist(), topics.units.main_language)
    return topics.merge(*firsts[:2]).rename(firsts[2], "Mine").split(firsts[3]).rename_theme(5, "Ours")


def members(topics: Topics, groups: list[Group], found: pd.Series) -> set[tuple[Group, int]]:
    """`found` has topics by row."""
    return {
        (group, row)
        for group in groups
        for row in found.index[topics.codebook.group_of(found.to_numpy(int), group[0]) == group[1]]
    }


def measures(model: Model, table: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    held_out = np.random.default_rng(0).random(len(table)) < 0.2
    fitted, later = (Corpus.from_table(table[["text", "language"]][own]) for own in (~held_out, held_out))
    before = shaped(Topics.fit(model, fitted))
    groups, clauses = before.codebook.shaped_groups, before.units.preparation.tidying.clauses
    words = before.words(top=1, languages=before.units.main_language)["word"].iloc[-2:]
    changes: dict[str, Callable[[Topics], Topics]] = {
        "A third fewer topics": partial(refit, count=len(before.numbers) * 2 // 3),
        "Two words ignored": partial(refit, tidying=Tidying(ignore=tuple(words), clauses=clauses)),
        "Clauses switched": partial(refit, tidying=Tidying(clauses=not clauses)),
        "Rebuilt as for another model": partial(with_model, model=model, posteriors=None),
    }
    views: list[Callable[[Topics], pd.Series]] = [
        lambda topics: pd.Series(topics.assignment),
        lambda topics: pd.concat([pd.Series(topics.assignment), topics.mentions().set_index("row")["topic"]]),
        lambda topics: topics.assign(later)["topic"].fillna(0),
    ]
    earlier = [members(before, groups, view(before)) for view in views]
    for name, change in changes.items():
        after = change(before)
        now = [members(after, groups, view(after)) for view in views]
        yield name, *(len(one & other) / len(one | other) for one, other in zip(earlier, now, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    model = Model.load()
    rows: list[tuple[object, ...]] = [("Corpus", "Change", "Documents", "Mentions", "Later documents")]
    for name, table in reviews(parser.parse_args().data).items():
        rows += [(name, *row) for row in measures(model, table)]
    print_table("Overlap of the shaped groups before and after, in percent", rows)


if __name__ == "__main__":
    main()
