"""Whether a subject that is planted in 20 of 2,000 reviews is shown, as a topic or as a small group.

python -m tests.benchmarks.small_groups --data DIR [--subjects FILE]

It counts as shown if a listed group or a topic has 8 or more of the 20, and they are half of it.
"""

import argparse
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.small_groups import small_group_passages
from mbay_core import Corpus, Model, Tone, Topics
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table

_REVIEWS, _LEAST = 2000, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--subjects", type=Path, default=Path(__file__).with_name("planted_subjects.toml"))
    given = parser.parse_args()
    model, hosts, rows = Model.load(), reviews(given.data), []
    for seed, (subject, own) in enumerate(tomllib.loads(given.subjects.read_text(encoding="utf-8")).items()):
        planted = len(own["reviews"])
        texts = (
            own["reviews"] + hosts[own["host"]]["text"].sample(_REVIEWS - planted, random_state=seed).tolist()
        )
        topics = Topics.fit(model, Corpus.from_table(pd.DataFrame({"text": texts, "language": "en"})))
        tones = Tone.load(model).passages(topics.corpus.own_texts.tolist(), topics.units.document_languages)
        breakdown = Breakdown(topics.corpus, topics, "topic", "en", np.ones(_REVIEWS, bool), tones=tones)
        groups, mentions = small_group_passages(breakdown), topics.mentions()
        named = [
            groups.assign(name="Group " + groups["group"].astype(str) + ": " + groups["name"]),
            mentions.assign(name="Topic: " + mentions["topic"].map(topics.names())),
        ]
        found = pd.concat(named).drop_duplicates(["name", "row"])
        sizes = (found["row"] < planted).groupby(found["name"]).agg(["sum", "size"])
        name = (sizes["sum"] / (sizes["size"] + planted)).idxmax()
        hits, size = sizes.loc[name]
        rows.append([subject, own["host"], name, f"{hits} of {size}", hits >= max(_LEAST, size / 2)])
    rows.append(["Shown", "", "", "", sum(row[-1] for row in rows)])
    print_table("Planted subjects", [["", "Among", "Best match", "Planted", "Shown"], *rows], str)


if __name__ == "__main__":
    main()
