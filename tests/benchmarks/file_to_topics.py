"""From a CSV file of articles to topics, as whole processes, beside BERTopic.

python -m tests.benchmarks.file_to_topics --data DIR [--without-bertopic]

BERTopic needs the extra `benchmarks`. Of mbay's runs, the median one counts.

The articles are those of news4 and the English and French ones of MasakhaNEWS, without their languages. Where
more are needed, they are used again with a random twentieth of their words left out, so no two are equal.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

from tests.benchmarks._data import labelled
from tests.benchmarks._process import Cost, run_module, usable_cores
from tests.benchmarks._tables import print_table

_LEFT_OUT = 0.05


def articles(data: Path, size: int) -> tuple[pd.DataFrame, int]:
    """Columns text, language and label, and how many of the articles are originals."""
    random = np.random.default_rng(0)
    originals = pd.concat([labelled(data, "news4"), labelled(data, "masakhanews", ["en", "fr"])])
    originals = originals.drop_duplicates("text").sample(frac=1, random_state=0)
    table = originals.iloc[np.arange(size) % len(originals)].reset_index(drop=True)
    texts, seen = [], set()
    for original, language in zip(table["text"], table["language"], strict=True):
        gap, text = "" if language == "zh" else " ", original
        while text in seen:
            words = np.array(original.split(gap) if gap else list(original), dtype=object)
            text = gap.join(words[random.random(len(words)) >= _LEFT_OUT])
        seen.add(text)
        texts.append(text)
    return table.assign(text=texts), min(size, len(originals))


def describe(cost: Cost, topic: pd.Series, table: pd.DataFrame) -> list[object]:
    agreement = [normalized_mutual_info_score(table[column], topic) for column in ("label", "language")]
    found = [topic[topic > 0].nunique(), f"{(topic == 0).mean():.0%}"]
    return [f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", cost.gigabytes, *found, *agreement]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--articles", type=int, default=10_000)
    parser.add_argument("--threads", type=int, default=usable_cores(), help="for both sides")
    parser.add_argument("--without-bertopic", action="store_true")
    parser.add_argument("--runs", type=int, default=5, help="of mbay")
    arguments = parser.parse_args()
    table, originals = articles(arguments.data, arguments.articles)
    rows: list[list[object]] = [
        ["", "Seconds", "CPU seconds", "Peak GB", "Topics", "No topic", "NMI, subject", "NMI, language"]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "articles.csv"), Path(scratch, "topics")
        table[["text"]].to_csv(file, index=False)
        command = ("topics", file, "--out", out, "--device", "cpu")
        runs = [run_module("mbay_core", *command, threads=arguments.threads) for _ in range(arguments.runs)]
        ours = sorted(runs, key=lambda cost: cost.cpu_seconds)[len(runs) // 2]
        rows.append(["mbay", *describe(ours, pd.read_csv(out / "documents.csv")["topic"].fillna(0), table)])
        if not arguments.without_bertopic:
            print("Running BERTopic...", flush=True)
            theirs = run_module(
                "tests.benchmarks._bertopic", file, out / "theirs.csv", threads=arguments.threads
            )
            rows.append(["BERTopic", *describe(theirs, pd.read_csv(out / "theirs.csv")["topic"], table)])
    title = (
        f"{len(table):,} articles ({originals:,} originals) on {table['label'].nunique()} subjects, "
        f"{table['text'].str.len().mean():,.0f} characters on average, {arguments.threads} threads"
    )
    print_table(title, rows, "{:.2f}".format)
    if not arguments.without_bertopic:
        print(f"\nmbay is {theirs.seconds / ours.seconds:.1f} times as fast as BERTopic.")


if __name__ == "__main__":
    main()
