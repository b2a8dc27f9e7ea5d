"""The topics of a corpus as one HTML file that opens offline, runs no script and requests nothing."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._assets import assets_folder
from mbay_core._errors import MBayError
from mbay_core._palette import topic_colour
from mbay_core._posteriors import Posteriors
from mbay_core._storage import write_atomically
from mbay_core._word_parameters import has_word_parameters
from mbay_core.corpus._corpus import Corpus
from mbay_core.project import _report_charts as charts
from mbay_core.project._export import topics_table
from mbay_core.project._filters import Filters
from mbay_core.text._languages import language_name
from mbay_core.topics._ellipses import COVERAGE
from mbay_core.topics._map import DocumentMap, sample_rows
from mbay_core.topics._map_project import as_topics_see
from mbay_core.topics._material import tidying_report
from mbay_core.topics._shares import CONFIDENCE, placed_topics, topic_shares
from mbay_core.topics._shares_groups import by_language, by_period, by_value, period_name, suggested_period

if TYPE_CHECKING:
    from mbay_core.topics._topics import Topics

_DOTS = 5000
_WORDS = 8
_WORD_LANGUAGES = 8
_QUOTES = 3
_QUOTE_CHARACTERS = 260
_TABLE_COLUMNS = 8


def write_report(
    path: Path,
    corpus: Corpus,
    topics: Topics,
    posteriors: Posteriors,
    title: str = "Topics",
    language: str | None = None,
) -> None:
    write_atomically(path, report_bytes(corpus, topics, posteriors, title, language))


def report_bytes(
    corpus: Corpus,
    topics: Topics,
    posteriors: Posteriors,
    title: str = "Topics",
    language: str | None = None,
    *,
    filters: Filters | None = None,
    document_map: DocumentMap | None = None,
    labels: pd.Series | None = None,
    quotes: bool = True,
) -> bytes:
    """The report on the documents that pass. Without `document_map`, its map is the first two components."""
    filters = filters or Filters()
    mask = filters.mask(corpus, posteriors)
    counted, topic = placed_topics(topics, mask)
    if not counted.any():
        raise MBayError("There is nothing to report: none of these documents could be placed.")
    language = language or topics._language
    languages = pd.Series(posteriors.language[counted]).value_counts().index.tolist()
    dates = corpus.table["date"][counted]
    timeline, trends = _trends(topic, dates)
    if document_map is None:
        mapped, correction = as_topics_see(topics, posteriors)
        document_map = DocumentMap.fit(mapped, "pca", correction, offsets=topics._layout.start.offsets)
    labels = (corpus.table["label"] if labels is None else labels)[counted]
    tables = {}
    if len(languages) > 1:
        tables["language"] = _table(topic, by_language(posteriors.language[counted], _TABLE_COLUMNS))
    if labels.nunique() > 1:
        tables["label"] = _table(topic, by_value(labels, _TABLE_COLUMNS))
    notes = topics.documents()["note"][mask]
    summary = topics_table(topics, language, mask).sort_values("documents", ascending=False, kind="stable")

    page = _template().render(
        title=title,
        total=len(corpus),
        filters=_describe(filters),
        predicted=bool((labels != "").sum() > (corpus.table["label"][counted] != "").sum()),
        documents=int(mask.sum()),
        with_topic=int(topic.notna().sum()),
        languages=languages,
        days=(dates.min().date(), dates.max().date()) if dates.notna().any() else None,
        topics=summary.to_dict("records"),
        words=_words(topics, list(dict.fromkeys([language, *languages]))[:_WORD_LANGUAGES]),
        word_languages=_WORD_LANGUAGES,
        mixes=_language_mixes(topics.assignment[counted], posteriors.language[counted]),
        quotes=_quotes(corpus, topics, counted, language) if quotes else {},
        timeline=timeline,
        trends=trends,
        tables=tables,
        map=_map(document_map, topics.assignment, counted),
        without_topic=notes[notes != ""].value_counts().to_dict(),
        tidying=list(tidying_report(topics._material).values()),
        is_mbay=has_word_parameters(topics._model),
        corrected=topics._correction != "none" and len(languages) > 1,
    )
    return page.encode(errors="replace")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(assets_folder() / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": lambda share: "<1%" if 0 < share < 0.005 else f"{share:.0%}",
        "language": lambda code: language_name(code) or "Unknown language",
        "colour": lambda number: topic_colour(number - 1),
    }
    environment.globals |= {"charts": charts, "coverage": COVERAGE, "confidence": CONFIDENCE}
    return environment.get_template("report.html")


def _describe(filters: Filters) -> str:
    parts = [f"{name} ({', '.join(allowed)})" for name, allowed in filters.values]
    if filters.days:
        parts.append("date ({} to {})".format(*filters.days))
    if filters.phrase:
        parts.append(f"text that contains “{filters.phrase}”")
    return " and ".join(parts)


def _words(topics: Topics, languages: list[str]) -> dict[int, dict[str, list[str]]]:
    words: dict[int, dict[str, list[str]]] = {number: {} for number in topics.numbers}
    # Ten are ranked for the names and the table of words anyway.
    for row in topics.words(languages).query(f"rank <= {_WORDS}").itertuples():
        words[row.topic].setdefault(row.language, []).append(row.word)
    return words


def _language_mixes(assignment: NDArray, language: NDArray) -> dict[int, dict[str, float]]:
    groups = pd.Series(language).groupby(assignment)
    return {number: own.value_counts(normalize=True).to_dict() for number, own in groups}


def _quotes(corpus: Corpus, topics: Topics, among: NDArray[np.bool_], language: str) -> dict[int, list]:
    """Each topic's most typical documents: the reader's language first, then one of each other language."""
    typical = topics.typical(_QUOTES, among)
    sizes = typical.groupby(["topic", "language"])["rank"].transform("size")
    typical = typical.assign(foreign=typical["language"] != language, rare=-sizes)
    chosen = typical.sort_values(["rank", "foreign", "rare"], kind="stable").groupby("topic").head(_QUOTES)
    quotes: dict[int, list] = {}
    for row in chosen.itertuples():
        document = corpus.table.iloc[row.row]
        text = document["text"].strip()
        start = text[:_QUOTE_CHARACTERS].rstrip() + "…" * (len(text) > _QUOTE_CHARACTERS)
        quotes.setdefault(row.topic, []).append(
            {"text": start, "language": row.language, "id": document["id"]}
        )
    return quotes


def _trends(topic: pd.Categorical, dates: pd.Series) -> tuple[dict[str, str] | None, dict[int, charts.Trend]]:
    period = suggested_period(dates)
    periods = by_period(dates, period)
    if len(periods.categories) < 2:
        return None, {}
    first, last = (period_name(start, period) for start in periods.categories[[0, -1]])
    trends = {number: charts.trend(own) for number, own in topic_shares(topic, periods).groupby("topic")}
    return {"period": period, "first": first, "last": last}, trends


def _table(topic: pd.Categorical, group: pd.Categorical) -> dict[str, Any]:
    shares = topic_shares(topic, group)
    return {
        "totals": shares.groupby("group", sort=False)["total"].first().to_dict(),
        "rows": {number: own.to_dict("records") for number, own in shares.groupby("topic")},
    }


def _map(document_map: DocumentMap, assignment: NDArray, counted: NDArray[np.bool_]) -> dict[str, Any]:
    mapped = counted & ~np.isnan(document_map.positions[:, 0])
    shown = sample_rows(np.ones(mapped.sum(), dtype=bool), _DOTS)
    return {
        "method": document_map.method,
        "shown": len(shown),
        "all": int(mapped.sum()),
        "clouds": charts.clouds(document_map.positions[mapped], assignment[mapped], shown),
    }
