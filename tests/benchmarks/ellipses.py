"""Whether the map's ellipses hold what they say, on real text that the map has not seen.

python -m tests.benchmarks.ellipses --data DIR [--rows train] [--tables coverage,news] [--layouts pca umap]

`--rows train` has the texts that constants may be chosen on.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from mbay_app.analysis.ellipses import group_ellipse, share_inside
from mbay_app.analysis.map import DocumentMap, Method, inside_polygon
from mbay_app.analysis.pulls import Pulls, halves, word_pulls
from mbay_core import Classifier, Corpus, Posteriors, Topics
from mbay_core.model.mbay import MBay
from mbay_core.model.posteriors import unit
from mbay_core.text.tokens import tokenize
from tests.benchmarks._data import labelled
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table

_PAIRS = 1500
_SIZES = (10, 40, 120)
_MAPPED = 0.4  # of a corpus. The pairs come from the rest.
_CLASS = {"lounges": "airline", "CEBaB": "rating"}  # otherwise the label


@dataclass(frozen=True)
class Texts:
    texts: pd.Series
    posteriors: Posteriors
    pulls: list[Pulls]

    @classmethod
    def of(cls, model: MBay, texts: Sequence[str], languages: Sequence[str]) -> "Texts":
        texts, languages = list(texts), list(languages)
        return cls(pd.Series(texts), model.infer(texts, languages), word_pulls(model, texts, languages))

    def __getitem__(self, rows: np.ndarray) -> "Texts":
        return Texts(self.texts.iloc[rows], self.posteriors[rows], [self.pulls[row] for row in rows])


Pair = tuple[Texts, Texts]


@dataclass(frozen=True)
class Mapped:
    """A map with its ellipses, as the dashboard makes them."""

    map: DocumentMap
    shortfall: float

    @classmethod
    def of(cls, model: MBay, corpus: Texts, layout: Method) -> "Mapped":
        document_map = DocumentMap.fit(corpus.posteriors, layout)
        return cls(document_map, document_map.shortfall(halves(model, corpus.texts, corpus.posteriors)))

    def covariances(self, texts: Texts) -> np.ndarray:
        return self.map.covariances(texts.posteriors, texts.pulls, self.shortfall)

    def inside_joint_region(self, pair: Pair, paper: bool = False) -> float:
        gaps = self.map.position(pair[0].posteriors) - self.map.position(pair[1].posteriors)
        one, other = (
            self.map.posterior_covariances(t.posteriors) if paper else self.covariances(t) for t in pair
        )
        return share_inside(gaps, one + other)


def both_embedded(one: Texts, other: Texts) -> Pair:
    rows = np.flatnonzero(one.posteriors.placed & other.posteriors.placed)
    return one[rows], other[rows]


def samples(model: MBay, table: pd.DataFrame, size: int, kind: str = "label") -> Pair:
    """Two disjoint random samples of a text's words. One that is too short is topped up from its class."""
    random, parts, codes = np.random.default_rng(0), [], []
    words = [tokenize(text, code) for text, code in zip(table["text"], table["language"], strict=True)]
    classes = table.groupby(["language", kind]).ngroup().to_numpy()
    for row in np.resize(random.permutation(len(table)), _PAIRS):
        pool = list(words[row])
        for other in random.permutation(np.flatnonzero(classes == classes[row])):
            if len(pool) < 2 * size and other != row:
                pool += words[other]
        if len(pool) >= 2 * size:
            parts.append([" ".join(own) for own in random.choice(pool, (2, size), replace=False)])
            codes.append(table["language"].iloc[row])
    return both_embedded(*(Texts.of(model, own, codes) for own in zip(*parts, strict=True)))


def first_and_second_half(model: MBay, articles: pd.DataFrame) -> Pair:
    words = map(tokenize, articles["text"], articles["language"])
    parts = [[" ".join(half) for half in np.array_split(own, 2)] for own in words]
    return both_embedded(*(Texts.of(model, own, articles["language"]) for own in zip(*parts, strict=True)))


def coverage(model: MBay, corpora: dict[str, pd.DataFrame], layouts: list[Method]) -> Iterator[list[Any]]:
    """The last column's map is made of the first text of each pair, like that of a survey."""
    yield [
        "Corpus",
        "Layout",
        *(f"{size} words" for size in _SIZES),
        "10 words, on their own map",
        "Fewest pairs",
    ]
    for name, table in corpora.items():
        fitted = table.sample(frac=_MAPPED, random_state=0)
        corpus = Texts.of(model, fitted["text"], fitted["language"])
        pairs = [samples(model, table.drop(fitted.index), size, _CLASS.get(name, "label")) for size in _SIZES]
        for layout in layouts:
            mapped, own = Mapped.of(model, corpus, layout), Mapped.of(model, pairs[0][0], layout)
            held = [*map(mapped.inside_joint_region, pairs), own.inside_joint_region(pairs[0])]
            yield [name, layout.upper(), *held, min(len(pair[0].pulls) for pair in pairs)]


def long_axes(model: MBay, mapped: Mapped, articles: pd.DataFrame) -> Iterator[list[Any]]:
    """Texts joined from the starts of two articles on different subjects, in one language."""
    one = articles.assign(text=articles["text"].str[:600])
    other = one.groupby("language", sort=False).sample(frac=1, random_state=0)
    one = pd.concat([own for _, own in one.groupby("language", sort=False)])
    differ = one["label"].to_numpy() != other["label"].to_numpy()
    one, other = one[differ], other[differ]
    joined = [f"{a} {b}" for a, b in zip(one["text"], other["text"], strict=True)]
    parts = [
        Texts.of(model, own, one["language"].tolist()) for own in (joined, [*one["text"]], [*other["text"]])
    ]
    centres = pd.DataFrame(mapped.map.position(parts[1].posteriors)).groupby(one["label"].to_numpy()).mean()
    line = unit(centres.loc[one["label"]].to_numpy() - centres.loc[other["label"]].to_numpy())
    angles = []
    for part in parts:
        axis = np.linalg.eigh(mapped.covariances(part))[1][:, :, 1]
        angles.append(np.degrees(np.arccos(np.abs((axis * line).sum(axis=1)).clip(max=1))))
    yield ["Text", "Median angle to the line between the subjects", "The joined text's is smaller"]
    yield [f"Joined, {len(joined)} texts", f"{np.median(angles[0]):.0f}°", ""]
    for name, own in (("First part", angles[1]), ("Second part", angles[2])):
        yield [name, f"{np.median(own):.0f}°", float((angles[0] < own).mean())]


def signals(topics: Topics, classifier: Classifier, pair: Pair) -> list[str]:
    """How well each measure of uncertainty foretells that the second text lies elsewhere than the first."""
    one, other = pair[0].posteriors, pair[1].posteriors
    redrawn = np.array([own.scatter for own in pair[0].pulls])
    variance = one.variance.sum(axis=1) / np.square(one.mean).sum(axis=1)
    distance = 1 - (unit(one.mean) * unit(other.mean)).sum(axis=1)
    found = [f"{spearmanr(own, distance).statistic:.2f}" for own in (variance, redrawn)]
    labels = classifier.predict_proba(one), classifier.predict_proba(other)
    assigned = [topics.assign(own).fillna({"topic": 0, "probability": 0}) for own in (one, other)]
    for probability, changed in (
        (assigned[0]["probability"], assigned[0]["topic"].to_numpy() != assigned[1]["topic"].to_numpy()),
        (labels[0].max(axis=1), labels[0].argmax(axis=1) != labels[1].argmax(axis=1)),
    ):
        found += [f"{roc_auc_score(changed, own):.2f}" for own in (-probability, redrawn)]
    return found


def map_quality(
    document_map: DocumentMap, fitted: pd.DataFrame, new: pd.DataFrame, embedded: Posteriors
) -> list:
    """How many new documents lie inside their label's ellipse, and among neighbours of their label."""
    positions, mapped = document_map.position(embedded), ~np.isnan(document_map.positions[:, 0])
    inside = [
        inside_polygon(positions[new["label"] == label], outline)
        for label in fitted["label"].unique()
        for outline in group_ellipse(document_map.positions[mapped & (fitted["label"] == label)]).outlines()
    ]
    neighbours = KNeighborsClassifier(10).fit(document_map.positions[mapped], [*fitted["label"][mapped]])
    score = neighbours.score(positions[embedded.placed], [*new["label"][embedded.placed]])
    return [document_map.method.upper(), float(np.concatenate(inside).mean()), float(score)]


def news(model: MBay, data: Path, rows: str, layouts: list[Method]) -> None:
    maps, fitted, scored = {}, {}, {}
    for name in ("news4", "sib200"):
        table = labelled(data, name)
        train = table[table["split"] == "train"]
        scored[name] = train if rows == "train" else table[table["split"] != "train"]
        corpus = Texts.of(model, train["text"], train["language"])
        fitted[name] = train, corpus.posteriors
        maps[name] = [Mapped.of(model, corpus, layout) for layout in layouts]

    articles, sentences = scored["news4"], scored["sib200"]
    pairs = {f"Two samples of {size} words": samples(model, articles, size) for size in _SIZES}
    pairs["An article's two halves"] = first_and_second_half(model, articles)
    foreign = sentences[sentences["language"] != "en"].sample(frac=1, random_state=0).drop_duplicates("id")
    english = sentences[sentences["language"] == "en"].set_index("id").loc[foreign["id"]]
    translations = both_embedded(
        *(Texts.of(model, [*own["text"]], [*own["language"]]) for own in (english, foreign))
    )
    cases = [(name, maps["news4"], pair) for name, pair in pairs.items()]
    cases.append(("A sentence and its translation", maps["sib200"], translations))
    print_table(
        "Inside the joint 68% region",
        [
            ["Texts", "Pairs", *(layout.upper() for layout in layouts), "The paper's posterior"],
            *(
                [
                    name,
                    len(pair[0].pulls),
                    *(one.inside_joint_region(pair) for one in own),
                    own[0].inside_joint_region(pair, paper=True),
                ]
                for name, own, pair in cases
            ),
        ],
    )
    print_table("The long axis", long_axes(model, maps["news4"][0], articles))
    embedded = model.infer([*articles["text"]], [*articles["language"]])
    print_table(
        "New articles",
        [
            ["Layout", "In their label's ellipse", "Among their label"],
            *(map_quality(own.map, fitted["news4"][0], articles, embedded) for own in maps["news4"]),
        ],
    )
    train, posteriors = fitted["news4"]
    topics = Topics.fit(model, Corpus.from_table(train[["text", "language"]]), 8, posteriors=posteriors)
    classifier = Classifier().fit(posteriors, train["label"])
    header = ["Distance: posterior", "redrawn", "Topic changes: probability", "redrawn"]
    print_table(
        "Foretelling a change",
        [
            ["Texts", *header, "Label changes: probability", "redrawn"],
            *([name, *signals(topics, classifier, pair)] for name, pair in pairs.items()),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--rows", choices=["train", "test"], default="test")
    parser.add_argument("--tables", default="coverage,news")
    parser.add_argument("--layouts", nargs="+", choices=["pca", "umap"], default=["pca", "umap"])
    given = parser.parse_args()
    model = MBay.open(given.model)
    if "coverage" in given.tables:
        corpora = reviews(given.data)
        if given.rows == "train":
            corpora = {n: labelled(given.data, n).query("split == 'train'")[:3000] for n in ("news4", "sotu")}
        print_table("Inside the joint 68% region", coverage(model, corpora, given.layouts))
    if "news" in given.tables:
        news(model, given.data, given.rows, given.layouts)


if __name__ == "__main__":
    main()
