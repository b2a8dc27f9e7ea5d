"""A language column often gives the language of a form or an account, and not that of the answer."""

from collections.abc import Mapping

import pandas as pd

from mbay_core.errors import counted, listing, quoted
from mbay_core.io.corpus import Corpus, Log, free_name
from mbay_core.io.options import ReadOptions
from mbay_core.text.detection import other_languages
from mbay_core.text.languages import language_name
from mbay_core.text.word_lists import ROMANISED

_AS_GIVEN = "language as given"


def with_written_languages(
    corpus: Corpus, options: ReadOptions | Mapping[str, ReadOptions], log: Log
) -> Corpus:
    """Overrule the column where a text is plainly in another language. An unclear one gets none."""
    table = corpus.table
    sources = [
        layout.source
        for layout in log.layouts
        if layout.roles.get("language")
        and not (
            options.get(layout.file, ReadOptions()) if isinstance(options, Mapping) else options
        ).language
    ]
    given = table["language"][
        table["source"].isin(sources) & (table["language"] != "") & (table["note"] == "")
    ]
    found = other_languages(corpus.own_texts[given.index].tolist(), given.tolist()) if len(given) else []
    written = pd.Series(found, given.index, "str").loc[lambda codes: codes != ""].replace(ROMANISED, "")
    if written.empty:
        return corpus
    kept, given = free_name(_AS_GIVEN, list(table.columns)), given[written.index]
    changes = (written.map(language_name).replace("", "unclear") + " though marked " + given).value_counts()
    log.warn(
        f"The language column is overruled for {counted(len(written), 'text')} in another language: "
        f"{listing((f'{change} ({count:,})' for change, count in changes.items()), 3)}. "
        f"The column {quoted(kept)} keeps what it said (id {listing(table['id'][written.index])})."
    )
    table = table.assign(**{kept: given.reindex(table.index, fill_value="")})
    table.loc[written.index, "language"] = written
    return Corpus(table, corpus.warnings)
