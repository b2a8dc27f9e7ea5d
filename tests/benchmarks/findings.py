"""How far comparisons, the report's findings and the search for names can be trusted.

python -m tests.benchmarks.findings --data DIR [--only error,languages,shuffled,names]
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.findings import findings
from mbay_app.analysis.ratings import as_rating
from mbay_app.analysis.search import SearchIndex, infer_query
from mbay_app.analysis.shares import Membership, compare_groups, overall_shares
from mbay_core import Corpus, Model, Topics
from tests.benchmarks._data import labelled
from tests.benchmarks._tables import print_table

_RUNS = 100
_NAMES = ("Zelensky", "Liverpool", "Macron", "Tesla", "COVID-19")


def breakdown_of(model: Model, table: pd.DataFrame, count: int | None = None) -> Breakdown:
    corpus = Corpus.from_table(table)
    topics, level = Topics.fit(model, corpus, count), "topic" if count else "theme"
    return Breakdown(corpus, topics, level, "en", np.ones(len(corpus), bool), topics.mentions())


def ways_of_counting(themes: Breakdown) -> dict[str, Membership]:
    topics = replace(themes, level="topic")
    return {
        "Main themes": themes.main,
        "Mentioned themes": themes.mentioned,
        "Main topics": topics.main,
        "Mentioned topics": topics.mentioned,
    }


def error_in_documents(members: Membership, table: pd.DataFrame) -> float:
    """The size of a random sample whose shares would vary as much as those of one text's translations do.

    What varies from text to text is taken out, as intervals allow for it as sampling error.
    """
    places = pd.Series(np.arange(len(table)), pd.MultiIndex.from_frame(table[["id", "language"]])).unstack()
    counts = members.matrix.toarray()[places.dropna().to_numpy(int)]  # (texts, languages, topics)
    deviations = counts - counts.mean(axis=1, keepdims=True)
    squares = deviations.mean(axis=0) ** 2 - deviations.var(axis=0, ddof=1) / len(counts)
    share = counts.mean(axis=(0, 1))
    return float((share * (1 - share)).sum() / (squares.sum() / (counts.shape[1] - 1)))


def language_error(model: Model, data: Path) -> None:
    """Without the phone reviews, on which the allowance is then tried."""
    rows = []
    for name in ("xsid", "sdg", "sib200"):
        table = labelled(data, name).drop_duplicates(["id", "language"])
        themes = breakdown_of(model, table if name != "sib200" else table[table["split"] == "train"])
        ways, placed = ways_of_counting(themes), themes.corpus.table.iloc[themes.rows]
        rows.append([name, *(f"{error_in_documents(members, placed):,.0f}" for members in ways.values())])
    print_table("The error between languages, as a number of documents", [["Corpus", *ways], *rows])


def clear_differences(members: Membership, languages: np.ndarray, against: str | None) -> tuple[int, int]:
    """Each language against one other, or against all the rest."""
    tables = [
        compare_groups(members, languages == against if against else languages != code, languages == code)
        for code in np.unique(languages)
        if code != against
    ]
    return sum(table["clear"].sum() for table in tables), sum(map(len, tables))


def doublings_found(
    members: Membership, languages: np.ndarray, planted: dict[int, np.ndarray]
) -> tuple[int, int]:
    """For each topic and in each language in turn, other reviews give way to copies of the planted ones."""
    random, found = np.random.default_rng(0), []
    for (number, marked), code in product(planted.items(), np.unique(languages)):
        rows, twice = np.arange(len(languages)), np.flatnonzero((languages == code) & marked)
        rows[random.choice(np.flatnonzero((languages == code) & ~marked), len(twice), replace=False)] = twice
        table = compare_groups(members[rows], languages != code, languages == code).set_index("topic")
        found.append(table["clear"][number] and table["difference"][number] > 0)
    return sum(found), len(found)


def common_topics(members: Membership) -> dict[int, np.ndarray]:
    """The documents of the three largest that have room to double."""
    shares = overall_shares(members)["share"]
    return {number: members.under(number) for number in shares[shares < 0.4].nlargest(3).index}


def nearest_topic(members: Membership, marked: np.ndarray) -> dict[int, np.ndarray]:
    """The marked documents, under the topic with the best F1 for them."""
    scores = (members.matrix.T @ marked) / (members.matrix.sum(axis=0) + marked.sum())
    return {members.numbers[np.argmax(scores)]: marked}


def translated_reviews(model: Model, data: Path) -> None:
    table = labelled(data, "phones")
    themes, eight = breakdown_of(model, table), breakdown_of(model, table, 8)
    ways = [(name, themes, members) for name, members in ways_of_counting(themes).items()]
    ways += [("8 main topics", eight, eight.main), ("8 mentioned topics", eight, eight.mentioned)]
    rows = []
    for name, breakdown, members in ways:
        placed = table.iloc[breakdown.rows]
        languages, battery = placed["language"].to_numpy(object), placed["labels"].str.contains("Battery")
        one_language = replace(members, languages=np.zeros(len(members), dtype=np.intp))
        counts = [
            clear_differences(one_language, languages, "en"),
            clear_differences(members, languages, "en"),
            clear_differences(members, languages, None),
            doublings_found(members, languages, common_topics(members)),
            doublings_found(members, languages, nearest_topic(members, battery.to_numpy(bool))),
        ]
        error = f"{error_in_documents(members, placed):,.0f}"
        rows.append([name, error, *("{} of {}".format(*count) for count in counts)])
    header = ["Counting", "Error", "Against English, no allowance", "Against English", "Against the rest"]
    print_table(
        "Clear differences between translations", [[*header, "A topic doubled", "Battery doubled"], *rows]
    )


def shuffled_columns(model: Model, data: Path) -> None:
    table = labelled(data, "phones").query("pick == '1'").reset_index(drop=True)
    # Each column has to do with the texts until it is shuffled.
    table = table.assign(
        aspect=table["label"],
        battery=np.where(table["labels"].str.contains("Battery"), "yes", "no"),
        date=pd.Timestamp("2024-01-01") + pd.to_timedelta(table["label"].rank(method="first") // 5, "D"),
    )
    themes, random = breakdown_of(model, table), np.random.default_rng(0)
    uses = {"sentiment": "rating", "battery": "rating", "aspect": "groups", "date": "dates"}

    def is_stated(breakdown: Breakdown, column: str, order: np.ndarray) -> bool:
        own = breakdown.corpus.table[[column]].iloc[order].reset_index(drop=True)
        changed = breakdown.corpus.table.assign(date=pd.NaT).assign(**own)
        rating = as_rating(changed, column) if uses[column] == "rating" else None
        found = findings(replace(breakdown, corpus=Corpus(changed)), [column] * (column != "date"), rating)
        return any(finding.column == column for finding in found)

    rows = []
    for column, use in uses.items():
        row = [f"`{column}`, as {use}", "yes" if is_stated(themes, column, np.arange(len(table))) else "no"]
        for breakdown in (themes, replace(themes, level="topic")):
            row.append(
                str(sum(is_stated(breakdown, column, random.permutation(len(table))) for _ in range(_RUNS)))
            )
        rows.append(row)
    header = ["Column", "Found unshuffled", f"Shuffled, of {_RUNS}: themes", "Topics"]
    print_table("Reports that state a finding about a column", [header, *rows])


def names_found(model: Model, data: Path) -> None:
    table = labelled(data, "news4")
    index = SearchIndex.build(model.infer(table["text"].tolist(), table["language"].tolist()))
    rows = []
    for name in _NAMES:
        query = infer_query(model, name, "en", "fast")
        holding = table["text"].str.contains(name, case=False).to_numpy(bool)
        ways = (None, query.exactness(query.found_in(table["text"])))
        hits = (index.matching(query.meaning, 10, exactness=exactness)["row"] for exactness in ways)
        rows.append([name, holding.sum(), *(holding[own].sum() for own in hits)])
    print_table("The top 10 for a name", [["Name", "Articles with it", "By meaning alone", "Blended"], *rows])


def main() -> None:
    parts = {
        "error": language_error,
        "languages": translated_reviews,
        "shuffled": shuffled_columns,
        "names": names_found,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    for name in arguments.only.split(","):
        parts[name](model, arguments.data)


if __name__ == "__main__":
    main()
