"""Whether automatic names differ, and a sheet on which to grade them blind beside BERTopic's.

python -m tests.benchmarks.names --data DIR
python -m tests.benchmarks.names --data DIR --sheet FOLDER --cache DIR   (needs the extra `benchmarks`)
python -m tests.benchmarks.names --sheet FOLDER --grades FILE

The grader reads FOLDER/sheet.txt, and writes a line such as `17,ready` for each of its items.
FOLDER/senses.txt is for checking translated names word by word.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_core import Corpus, Model, Topics
from mbay_core.text.tokens import tokenize
from tests.benchmarks._bertopic import bertopic_names
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table
from tests.benchmarks.topics import corpora

_GRADED = ("lounges", "CEBaB", "phones", "banking77", "sotu", "news4")
_EACH, _SAMPLES, _CHARACTERS = 5, 10, 260  # names of each level and corpus, and what is shown of each
# Counted in the English rows, without a last s.
_COMMONEST_NOUN = {
    "banking77": "card",
    "xsid": "alarm",
    "sdg": "countrie",
    "phones": "phone",
    "sotu": "year",
    "news4": "year",
    "lounges": "lounge",
}
_TASK = """Each item is the name of a group of texts, and a random sample of those texts. Grade the name:
ready       An analyst could put it on a slide as it is: it reads as a heading, and fits most of the texts.
understood  It tells what the texts are about, but needs rewording, or fits only some of them.
wrong       It misleads, makes no sense, or fits hardly any of the texts.
"""


def tables(data: Path) -> dict[str, pd.DataFrame]:
    return reviews(data) | dict(corpora(data, tuning=False))


def fitted(model: Model, table: pd.DataFrame, seed: int) -> Topics:
    return Topics.fit(model, Corpus.from_table(table[["text", "language"]]), seed=seed)


def check(model: Model, data: Path, seed: int) -> None:
    rows, every = [], tables(data)
    for corpus, noun in _COMMONEST_NOUN.items():
        topics = fitted(model, every[corpus], seed)
        names = [list(topics.names("en", level=level).values()) for level in ("theme", "topic")]
        words = [
            [frozenset(word.removesuffix("s") for word in tokenize(name)) for name in own] for own in names
        ]
        alike = sum(count - 1 for own in words for count in Counter(own).values())
        numbered = sum(name.split()[-1].strip("()").isdigit() for own in names for name in own)
        rows.append([corpus, *map(len, names), alike, numbered, sum(own.count({noun}) for own in words)])
    print_table("Names", [["", "Themes", "Topics", "Alike", "Numbered", "The commonest noun"], *rows], str)


def senses(model: Model, data: Path, seed: int) -> str:
    """List the English names of phones without its English rows, each with some of its passages."""
    topics = fitted(model, tables(data)["phones"].query("language != 'en'"), seed)
    texts, shown = topics.corpus.table["text"], topics.mentions().sample(frac=1, random_state=seed)
    sheet = (
        "Say of each content word of each name whether it is English, and has a sense that its texts have.\n"
    )
    for level in ("theme", "topic"):
        group = topics.codebook.group_of(shown["topic"].to_numpy(), level)
        for number, name in topics.names("en", level=level).items():
            passages = (
                texts[own.row][own.start : own.end]
                for own in shown[group == number][: 2 * _SAMPLES].itertuples()
            )
            sheet += f"\n## {name}\n" + "".join(f"- {' '.join(text.split())[:100]}\n" for text in passages)
    return sheet


def items(model: Model, data: Path, cache: Path, seed: int) -> Iterator[tuple[str, str, str, list[str]]]:
    """Names are drawn in proportion to their groups' sizes. Where topics are of clauses, those are shown."""
    random, every = np.random.default_rng(seed), tables(data)

    def drawn(texts: pd.DataFrame, names: dict[int, str], count: int) -> Iterator[tuple[str, list[str]]]:
        sizes = texts["group"].value_counts().sort_index()
        for number in random.choice(
            sizes.index, min(count, len(sizes)), replace=False, p=sizes / sizes.sum()
        ):
            own = texts["text"][texts["group"] == number]
            yield names[number], own.sample(min(_SAMPLES, len(own)), random_state=seed).tolist()

    for corpus in _GRADED:
        texts, topics, left = every[corpus]["text"].tolist(), fitted(model, every[corpus], seed), 2 * _EACH
        shown = pd.DataFrame({"text": texts, "topic": topics.assignment}).query("topic > 0")
        if topics.units.preparation.tidying.clauses:
            shown = topics.mentions()
            shown["text"] = [texts[own.row][own.start : own.end] for own in shown.itertuples()]
        for level in ("theme", "topic"):
            group = topics.codebook.group_of(shown["topic"].to_numpy(), level)
            names = topics.names("en", level=level)
            for item in drawn(shown.assign(group=group), names, _EACH if level == "theme" else left):
                left -= 1
                yield f"mbay, {level}s", corpus, *item
        found, names = bertopic_names(texts, cache, seed)
        for item in drawn(pd.DataFrame({"text": texts, "group": found}).query("group > 0"), names, 2 * _EACH):
            yield "BERTopic", corpus, *item


def write_sheet(found: pd.DataFrame, folder: Path) -> None:
    found, sheet = found.sample(frac=1, random_state=0, ignore_index=True), _TASK
    for item in found.itertuples():
        sheet += f"\n## {item.Index}: {item.name}\n"
        sheet += "".join(f"- {' '.join(text.split())[:_CHARACTERS]}\n" for text in item.texts)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sheet.txt").write_text(sheet, encoding="utf-8")
    found.drop(columns="texts").to_csv(folder / "key.csv")


def tally(folder: Path, grades: Path) -> None:
    table = pd.read_csv(folder / "key.csv", index_col=0)
    table["grade"] = pd.read_csv(grades, header=None, index_col=0)[1]
    print(pd.crosstab(table["method"], table["grade"], margins=True))
    print(table[(table["grade"] == "wrong") & (table["method"] != "BERTopic")].to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--data", "--sheet", "--cache", "--grades"):
        parser.add_argument(option, type=Path)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.grades:
        tally(given.sheet, given.grades)
    elif given.sheet:
        found = items(Model.load(), given.data, given.cache, given.seed)
        write_sheet(pd.DataFrame(found, columns=["method", "corpus", "name", "texts"]), given.sheet)
        (given.sheet / "senses.txt").write_text(
            senses(Model.load(), given.data, given.seed), encoding="utf-8"
        )
    else:
        check(Model.load(), given.data, given.seed)


if __name__ == "__main__":
    main()
