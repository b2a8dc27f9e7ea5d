"""How far comparisons, the report's findings and the search for names can be trusted.

python -m tests.benchmarks.findings --data DIR [--only languages,shuffled,names]

`--only tuning` deals the corpora and languages on which the allowance for language was chosen.
"""

import argparse
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mbay_app.analysis.breakdown import Breakdown
from mbay_app.analysis.findings import findings
from mbay_app.analysis.ratings import as_rating
from mbay_app.analysis.search import SearchIndex, infer_query
from mbay_app.analysis.shares import CONFIDENCE, Membership, compare_groups, overall_shares
from mbay_core import Corpus, Model, Topics
from tests.benchmarks._data import labelled
from tests.benchmarks._tables import print_table

_RUNS = 100
_FITS = 2  # the other deals of a row keep the topics of one of these
_DEALS = [
    ("phones", languages, size)
    for languages in ("de ja zh", "en de", "fr ja", "de en es fr ja ru tr zh")
    for size in (400, 1778)
]
_TUNING_DEALS = [
    *(("phones", languages, size) for languages in ("en es tr", "fr ru") for size in (400, 1778)),
    *(("xsid", languages, 800) for languages in ("en de zh", "ar it tr")),
    *(("sdg", languages, 420) for languages in ("en de zh", "ar ru es")),
]
_TRAVELLERS = 0.15  # the share of documents whose country is drawn without regard to their language
_NAMES = ("Zelensky", "Liverpool", "Macron", "Tesla", "COVID-19")


def breakdown_of(model: Model, table: pd.DataFrame, fitted: int | None = None) -> Breakdown:
    """The topics are found among the first `fitted` rows, and given to all."""
    corpus, found = Corpus.from_table(table), Topics.fit(model, Corpus.from_table(table[:fitted]))
    topics = Topics(model, corpus, None, found.steps, dict(found.spaces))
    return Breakdown(corpus, topics, "theme", "en", np.ones(len(corpus), bool), topics.mentions())


def deal(table: pd.DataFrame, size: int, random: np.random.Generator) -> np.ndarray:
    """Mark `size` texts, each in one of its languages."""
    drawn = table[table["id"].isin(random.permutation(table["id"].unique())[:size])]
    return table.index.isin(drawn.sample(frac=1, random_state=random).drop_duplicates("id").index)


def stated(members: Membership, groups: np.ndarray, name: str, filler: list[int]) -> pd.DataFrame:
    """Compare one group with the rest, and mark what passes the report's test. That saves its quotes."""
    table, count = compare_groups(members, groups != name, groups == name), len(set(groups))
    passes = table["p_value"] * len(table) * (count if count > 2 else 1) <= 1 - CONFIDENCE
    return table.assign(stated=passes & table["clear"] & ~table["topic"].isin(filler))


def judged(
    members: Membership, table: pd.DataFrame, filler: list[int], random: np.random.Generator
) -> dict[str, float]:
    languages, codes = table["language"].to_numpy(str), sorted(set(table["language"]))
    abroad = random.random(len(table)) < _TRAVELLERS
    countries = np.where(abroad, random.choice(codes, len(table)), languages)
    by_language, by_country = (
        pd.concat(stated(members, groups, code, filler) for code in codes)
        for groups in (languages, countries)
    )
    # In one language, other documents give way to copies of one of the three largest groups.
    shares = overall_shares(members)["share"].drop(index=filler)
    number, code = random.choice(shares[shares < 0.4].nlargest(3).index), random.choice(codes)
    rows, own, marked = np.arange(len(table)), languages == code, members.under(number)
    replaced = random.permutation(np.flatnonzero(own & ~marked))[: (own & marked).sum()]
    rows[replaced] = np.flatnonzero(own & marked)[: len(replaced)]
    doubled = stated(members[rows], languages, code, filler).set_index("topic").loc[number]
    return {
        "Finding by language": by_language["stated"].any(),
        "By country": by_country["stated"].any(),
        "Intervals hold": ((by_language["low"] <= 0) & (by_language["high"] >= 0)).mean(),
        "Doubling found": doubled["stated"] and doubled["difference"] > 0,
    }


def dealt_languages(model: Model, data: Path, deals: list[tuple[str, str, int]]) -> None:
    """Each text is dealt one of its translations, so any difference between the languages is false."""
    random, results = np.random.default_rng(0), []
    for (name, languages, size), _ in product(deals, range(_FITS)):
        codes, table = languages.split(), labelled(data, name).drop_duplicates(["id", "language"])
        table = table.loc[table["language"].isin(codes), ["id", "language", "text"]]
        table = table.iloc[np.argsort(~deal(table, size, random), kind="stable")].reset_index(drop=True)
        themes = breakdown_of(model, table.drop(columns="id"), size)
        for level, main_only in product(("theme", "topic"), (False, True)):
            own = replace(themes, level=level, main_only=main_only)
            placed, filler = table.iloc[own.rows], own.without_subject
            row = {
                "Counting": f"{'Main' if main_only else 'Mentioned'} {level}s",
                "Corpus": f"{name}: {size:,} in {languages}",
            }
            for _ in range(_RUNS // _FITS):
                dealt = deal(placed, size, random)
                results.append(row | judged(own.members[dealt], placed[dealt], filler, random))
    for keys in (["Counting", "Corpus"], ["Counting"]):
        table = (100 * pd.DataFrame(results).groupby(keys).mean(numeric_only=True)).reset_index()
        print_table("Languages dealt at random, in percent", [[*table], *table.to_numpy()], "{:.1f}".format)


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
        "languages": partial(dealt_languages, deals=_DEALS),
        "tuning": partial(dealt_languages, deals=_TUNING_DEALS),
        "shuffled": shuffled_columns,
        "names": names_found,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", default="languages,shuffled,names")
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    for name in arguments.only.split(","):
        parts[name](model, arguments.data)


if __name__ == "__main__":
    main()
