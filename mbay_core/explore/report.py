"""The topics of a corpus as one HTML file that opens offline, runs no script and requests nothing.

Charts are SVG coordinates here. The template draws them, and escapes all text.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.assets import assets_folder, topic_colour
from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import MBayError
from mbay_core.explore.ellipses import COVERAGE, group_ellipse
from mbay_core.explore.map import DocumentMap, as_topics_see, sample_rows
from mbay_core.explore.overview import Filters
from mbay_core.explore.tables import topics_table
from mbay_core.explore.trends import (
    CONFIDENCE,
    by_language,
    by_period,
    by_value,
    period_name,
    placed_topics,
    suggested_period,
    topic_shares,
)
from mbay_core.posteriors import Posteriors
from mbay_core.storage import write_atomically
from mbay_core.text.languages import language_name
from mbay_core.topics.passages import tidying_report

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


MAP_WIDTH, MAP_HEIGHT = 900, 520
TREND_WIDTH, TREND_HEIGHT = 320, 56
_MARGIN = 30
_BADGE = 28

_DOTS = 5000
_WORDS = 8
_WORD_LANGUAGES = 8
_QUOTES = 3
_QUOTE_CHARACTERS = 260
_TABLE_COLUMNS = 8


@dataclass(frozen=True)
class Cloud:
    """One topic on the map."""

    topic: int  # 0 for the documents that fit none
    dots: str  # a path of zero-length strokes, which round caps turn into dots
    outline: str
    centre: tuple[int, int] | None


@dataclass(frozen=True)
class Trend:
    line: str
    band: str
    ceiling: float  # the share at the top edge


def clouds(positions: NDArray, topic: NDArray, shown: NDArray[np.intp]) -> list[Cloud]:
    """Dots for the `shown` rows of `positions`, and for each topic an ellipse around all of its rows."""
    ellipses = {int(number): group_ellipse(positions[topic == number]) for number in np.unique(topic)}
    outlines = {number: own.outlines()[0] for number, own in ellipses.items() if number and len(own)}
    drawn = np.vstack([positions[shown], *outlines.values()])
    low, high = drawn.min(axis=0), drawn.max(axis=0)
    size = np.array([MAP_WIDTH, MAP_HEIGHT])
    scale = (size - 2 * _MARGIN) / np.maximum(high - low, 1e-6) * [1, -1]

    def on_page(points: NDArray) -> NDArray:
        return (points - (low + high) / 2) * scale + size / 2

    found = []
    for number, ellipse in ellipses.items():
        dots = "".join(f"M{x:.0f} {y:.0f}h0" for x, y in on_page(positions[shown[topic[shown] == number]]))
        if number in outlines:
            x, y = on_page(ellipse.centre[0])
            outline = on_page(outlines[number])
            if np.ptp(outline, axis=0).max() < 2 * _BADGE:  # the number would hide the topic
                x = outline[:, 0].max() + _BADGE / 2
            found.append(Cloud(number, dots, _path(outline) + "Z", (round(x), round(y))))
        else:
            found.append(Cloud(number, dots, "", None))
    return found


def trend(shares: pd.DataFrame) -> Trend:
    """One topic's share in each period, with its interval. A period without documents breaks the line."""
    ceiling = float(min(1.0, np.ceil(max(shares["share"].max(), 0.01) * 13) / 10))
    x = np.linspace(2, TREND_WIDTH - 2, len(shares))
    heights = np.minimum(shares[["share", "low", "high"]].to_numpy() / ceiling, 1)
    share, low, high = (TREND_HEIGHT - 2 - heights * (TREND_HEIGHT - 4)).T
    known = np.flatnonzero(~np.isnan(share))
    line = band = ""
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        line += _path(np.column_stack([x[run], share[run]])) + "h0"
        band += _path(np.column_stack([[*x[run], *x[run][::-1]], [*low[run], *high[run][::-1]]])) + "Z"
    return Trend(line, band, ceiling)


def _path(points: NDArray) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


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
        is_mbay=topics._model.lexicon is not None,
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
    environment.globals |= {
        "map_size": (MAP_WIDTH, MAP_HEIGHT),
        "trend_size": (TREND_WIDTH, TREND_HEIGHT),
        "coverage": COVERAGE,
        "confidence": CONFIDENCE,
    }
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


def _trends(topic: pd.Categorical, dates: pd.Series) -> tuple[dict[str, str] | None, dict[int, Trend]]:
    period = suggested_period(dates)
    periods = by_period(dates, period)
    if len(periods.categories) < 2:
        return None, {}
    first, last = (period_name(start, period) for start in periods.categories[[0, -1]])
    trends = {number: trend(own) for number, own in topic_shares(topic, periods).groupby("topic")}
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
        "clouds": clouds(document_map.positions[mapped], assignment[mapped], shown),
    }
