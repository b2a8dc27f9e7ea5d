"""The files of `mbay code`."""

from pathlib import Path

import numpy as np
import pandas as pd

from mbay_core.io import write_chunks, write_table
from mbay_core.threads import chunked
from mbay_core.topics import offers_for_misfits, with_stances

from ..analysis.crosstab import Crosstab, names_table
from ..analysis.crosstab_files import save_crosstab
from ..analysis.mentions import codes_table, offers_table
from ..analysis.ratings import topic_ratings
from ..analysis.report import Contents
from ..analysis.shares import topic_shares
from ..analysis.tone_effects import regress_on_tones
from ..analysis.tones import SIDES
from ..analysis.trends import by_period, suggested_period, without_strays
from .topic_files import CorpusTopics

_CHUNK = 50_000


def write_code_files(
    found: CorpusTopics, folder: Path, contents: Contents, by: tuple[str, ...], weights: str
) -> tuple[Crosstab, pd.DataFrame]:
    """Return the crosstab, and the groups that fit no code."""
    names, codes = (
        names_table(found.topics, None),
        with_stances(found.codes, found.mentions, found.main, found.tones),
    )
    pieces = (codes_table(found.corpus, own, names, contents.quotes) for own in chunked(codes, _CHUNK))
    write_chunks(pieces, folder / "codes.csv")
    answers = (found.main >= 0).to_numpy(), found.documents["language"].to_numpy(object)
    save_crosstab(crosstab := Crosstab(found.corpus, names, codes, *answers, by, weights), folder)
    found.write_report(folder / "report.html", "topic", None, contents, weights)
    offered = offers_table(found.topics, offers_for_misfits(found.topics), None, contents.quotes)
    (members, rows), tables = crosstab.members(), {"uncoded": offered}
    dates = without_strays(found.corpus.table["date"].iloc[rows])
    if len((periods := by_period(dates, period := suggested_period(dates))).categories) > 1:
        tables["trends"] = topic_shares(members, periods).rename(columns={"group": period})
    if (rating := contents.rating) and members.weights[np.isfinite(rating.values[rows])].any():
        tables["ratings"] = topic_ratings(members, rating, rows)
        if found.tones is not None:
            effects = regress_on_tones([crosstab.members(tone)[0] for tone in SIDES], rating.values[rows])
            tables["drivers"] = effects.iloc[np.lexsort((-effects["pull"].abs(), effects["tone"]))]
    for name, table in tables.items():
        if "topic" in table:
            table = table.assign(topic=table["topic"].map(names["code"])).rename(columns={"topic": "code"})
        if len(table):
            write_table(table.round(dict.fromkeys(table.select_dtypes("float"), 4)), folder / f"{name}.csv")
    return crosstab, offered
