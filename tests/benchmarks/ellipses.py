"""Whether the map's ellipses hold what they say, on real text outside the training split.

python -m tests.benchmarks.ellipses --data DIR [--rows train]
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

from mbay_app.analysis.ellipses import REACH_SQUARED, group_ellipse
from mbay_app.analysis.map import DocumentMap, inside_polygon
from mbay_app.analysis.pulls import Pulls, word_pulls
from mbay_core import Classifier, Corpus, Posteriors, Topics
from mbay_core.model.mbay import MBay
from mbay_core.model.posteriors import unit
from mbay_core.text.tokens import tokenize
from tests.benchmarks._data import labelled
from tests.benchmarks._tables import print_table

_UNDER_UMAP = 200  # pairs


@dataclass(frozen=True)
class Texts:
    posteriors: Posteriors
    pulls: list[Pulls]

    @classmethod
    def of(cls, model: MBay, texts: Sequence[str], languages: Sequence[str]) -> "Texts":
        return cls(model.infer(list(texts), list(languages)), word_pulls(model, texts, list(languages)))

    def __getitem__(self, rows: np.ndarray) -> "Texts":
        return Texts(self.posteriors[rows], [self.pulls[row] for row in rows])


Pair = tuple[Texts, Texts]


def both_embedded(one: Texts, other: Texts) -> Pair:
    rows = np.flatnonzero(one.posteriors.placed & other.posteriors.placed)
    return one[rows], other[rows]


def samples(model: MBay, articles: pd.DataFrame, size: int | None) -> Pair:
    """Two disjoint random samples of each article's words. Without a size, its two halves."""
    random, first, second, codes = np.random.default_rng(0), [], [], []
    for text, code in zip(articles["text"], articles["language"], strict=True):
        words = tokenize(text, code)
        half = size or len(words) // 2
        if len(words) >= 2 * half:
            words = random.permutation(words).tolist() if size else words
            first.append(" ".join(words[:half]))
            second.append(" ".join(words[half : 2 * half]))
            codes.append(code)
    return both_embedded(Texts.of(model, first, codes), Texts.of(model, second, codes))


def inside_joint_region(document_map: DocumentMap, pair: Pair, paper: bool = False) -> float:
    if document_map.method == "umap":
        rows = np.random.default_rng(0).permutation(len(pair[0].pulls))[:_UNDER_UMAP]
        pair = pair[0][rows], pair[1][rows]
    gaps = document_map.position(pair[0].posteriors) - document_map.position(pair[1].posteriors)
    joint = sum(
        document_map.posterior_covariances(own.posteriors)
        if paper
        else document_map.covariances(own.posteriors, own.pulls)
        for own in pair
    )
    return float((np.einsum("ni,nij,nj->n", gaps, np.linalg.inv(joint), gaps) <= REACH_SQUARED).mean())


def long_axes(model: MBay, document_map: DocumentMap, articles: pd.DataFrame) -> Iterator[list[Any]]:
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
    centres = pd.DataFrame(document_map.position(parts[1].posteriors)).groupby(one["label"].to_numpy()).mean()
    line = unit(centres.loc[one["label"]].to_numpy() - centres.loc[other["label"]].to_numpy())
    angles = []
    for part in parts:
        axis = np.linalg.eigh(document_map.covariances(part.posteriors, part.pulls))[1][:, :, 1]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--rows", choices=["train", "test"], default="test")
    parser.add_argument("--layouts", nargs="+", choices=["pca", "umap"], default=["pca", "umap"])
    arguments = parser.parse_args()
    model, maps, fitted, scored = MBay.open(arguments.model), {}, {}, {}
    for name in ("news4", "sib200"):
        table = labelled(arguments.data, name)
        train = table[table["split"] == "train"]
        scored[name] = train if arguments.rows == "train" else table[table["split"] != "train"]
        fitted[name] = train, model.infer([*train["text"]], [*train["language"]])
        maps[name] = [DocumentMap.fit(fitted[name][1], layout) for layout in arguments.layouts]

    articles, sentences = scored["news4"], scored["sib200"]
    pairs = {f"Two samples of {size} words": samples(model, articles, size) for size in (10, 40, 120)}
    pairs["An article's two halves"] = samples(model, articles, None)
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
            ["Texts", "Pairs", *(layout.upper() for layout in arguments.layouts), "The paper's posterior"],
            *(
                [
                    name,
                    len(pair[0].pulls),
                    *(inside_joint_region(one, pair) for one in own),
                    inside_joint_region(own[0], pair, paper=True),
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
            *(map_quality(own, fitted["news4"][0], articles, embedded) for own in maps["news4"]),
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


if __name__ == "__main__":
    main()
