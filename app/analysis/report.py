"""Findings and topics as one HTML file that opens offline, runs no script and requests nothing.

The template escapes all text.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from mbay_core.assets import assets_folder
from mbay_core.errors import MBayError, counted, listing, quoted
from mbay_core.geometry import draw
from mbay_core.io import Corpus
from mbay_core.model import Posteriors, commonest_first
from mbay_core.text import language_name, without_personal
from mbay_core.topics import lacks_structure, qualities, wording

from ..colours import TONE_COLOURS, ink_on, topic_colour
from . import report_charts as charts
from .breakdown import Breakdown
from .ellipses import COVERAGE
from .findings import findings, percent, tested_in_vain
from .history import tidying_report
from .label_shares import Shares
from .map import DocumentMap
from .ratings import (
    Rating,
    Scale,
    choose_rating,
    named_like_a_rating,
    survey_weights,
    topic_ratings,
)
from .respondents import questions_of
from .shares import CONFIDENCE, topic_shares
from .small_groups import small_group_passages, small_group_summary
from .tone_effects import tone_effects
from .tones import SIDES
from .trends import by_period, period_name, suggested_period

_DOTS = 5000
_WORDS = 8
_WORD_LANGUAGES = 8
_QUOTES = 2
_TOP = 5  # complaints, and as many kinds of praise
_HEADER_LETTERS = 70  # of the columns' longest words, side by side: what a printed page has room for
_NARROWEST_HEADER = 7


@dataclass(frozen=True)
class Contents:
    """What the user chose for the report."""

    title: str = "Topics"
    by: tuple[str, ...] = ("language", "label")
    rating: Rating | None = None  # with a value for each document of the breakdown's corpus
    quotes: bool = True

    @classmethod
    def choose(
        cls,
        corpus: Corpus,
        by: Sequence[str] = (),
        rating: str = "",
        weights: str = "",
        scale: str = "",
        warn: Callable[[str], None] = lambda _: None,
    ) -> Contents:
        """Follow a command's flags, which are checked here so that a mistake shows before the long work.

        By default the rating is a column that is named like one, or else the first numeric one of `by`.
        """
        table, columns = corpus.table, ["language", *corpus.grouping_columns]
        check_columns(corpus, *by, rating, weights)
        if weights:
            survey_weights(table, weights)
        named = [name for name in columns if name != weights and named_like_a_rating(name)]
        given = Scale.parse(scale) if scale else None
        found = choose_rating(table, rating, list(dict.fromkeys([*named, *by])), given, warn)
        return cls(by=tuple(dict.fromkeys(by)) or ("language", corpus.label_column), rating=found)


def check_columns(corpus: Corpus, *names: str) -> None:
    columns = ["language", *corpus.grouping_columns]
    for name in filter(None, names):
        if name not in (*columns, "label", "date", "id"):
            raise MBayError(f"There is no column {quoted(name)} to use. Choose from: {listing(columns, 30)}.")


def report_bytes(
    breakdown: Breakdown,
    contents: Contents,
    *,
    document_map: DocumentMap | None = None,
    filters: str = "",
    labels: Shares | None = None,
    skipped: int = 0,
) -> bytes:
    """`filters` describes the breakdown's mask. Without `document_map`, the map is by PCA.

    With a classifier, `labels` has its estimate of each label's share. `skipped` counts unread files.
    """
    if not breakdown.main.weights.any():
        raise MBayError("There is nothing to report: all of these documents were skipped.")
    topics, space, table = breakdown.topics, breakdown.topics.codebook.space, breakdown.corpus.table
    languages = list(commonest_first(breakdown.languages[breakdown.rows]))
    by = [column for column in contents.by if len(breakdown.groups(column).categories) > 1]
    rating = contents.rating
    if rating and not breakdown.main.weights[np.isfinite(rating.values[breakdown.rows])].any():
        rating = None
    found = findings(breakdown, by, rating)
    timeline, trends = _trends(breakdown)
    tested = [*([rating.column] if rating else []), *["date"] * bool(timeline), *by]
    if document_map is None:
        mapped = topics.units.document_posteriors
        document_map = DocumentMap.fit(mapped, "pca", space.correction, offsets=space.offsets)
    dates, notes = breakdown.dates, topics.documents()["note"][breakdown.mask]
    skipped_notice = f"{counted(skipped, 'file')} could not be read." if skipped else ""
    trimmed = int(((breakdown.corpus.own_texts != table["text"]) & breakdown.mask).sum())
    stock_notice = (
        f"Stock text, such as banners and placeholders, was set aside in {counted(trimmed, 'document')}."
    )
    notices = [breakdown.strays_notice, skipped_notice, stock_notice * bool(trimmed)]

    page = _template().render(
        title=contents.title,
        kind=breakdown.level,
        verb=breakdown.verb,
        has_mentions=breakdown.mentions is not None,
        weights=breakdown.weights,
        total=len(table),
        filters=filters,
        questions=questions_of(breakdown.corpus)[breakdown.mask].nunique(),
        labels=labels,
        documents=int(breakdown.mask.sum()),
        with_topic=int(breakdown.shares["documents"].sum()),
        languages=languages,
        days=(dates.min().date(), dates.max().date()) if dates.notna().any() else None,
        doubt=topics.doubt(),
        tone=_tone(breakdown, contents.quotes),
        effects=_effects(breakdown, rating) if rating else [],
        findings=found,
        nothing_found=tested_in_vain(breakdown, tested, found),
        with_quotes=contents.quotes,
        cite=lambda row: _cited(table["id"].iat[row]),
        names=breakdown.names,
        topics=_topics(breakdown, contents.quotes),
        small_groups=small_group_summary(
            small_group_passages(breakdown, contents.quotes), breakdown.language
        ).to_dict("records"),
        has_generated=any(own.language == breakdown.language for own in topics.codebook.answers.answers),
        words=_words(breakdown, list(dict.fromkeys([breakdown.language, *languages]))[:_WORD_LANGUAGES]),
        word_languages=_WORD_LANGUAGES,
        timeline=timeline,
        trends=trends,
        ratings=_ratings(breakdown, rating) if rating else None,
        tables={column: _tables(breakdown, column) for column in by},
        map=_map(document_map, topics.units.document_posteriors, breakdown),
        without_topic=notes[notes != ""].value_counts().to_dict(),
        remarks=list(filter(None, [*notices, *tidying_report(topics).values()])),
        is_mbay=topics.model.lexicon is not None,
        corrected=space.correction != "none" and len(languages) > 1,
    )
    return page.encode(errors="replace")


def _cited(identifier: str) -> str:
    """An id may be the writer's address or phone number. Other digits are taken for a ticket's number."""
    return without_personal([identifier])[0] if "@" in identifier or identifier[:1] == "+" else identifier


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
        "percent": percent,
        "tenths": "{:.1%}".format,
        "language": lambda code: language_name(code) or "Unknown language",
        "colour": lambda number: topic_colour(number - 1),
        "ink": ink_on,
    }
    environment.globals |= {
        "map_size": (charts.MAP_WIDTH, charts.MAP_HEIGHT),
        "trend_size": (charts.TREND_WIDTH, charts.TREND_HEIGHT),
        "coverage": COVERAGE,
        "side_names": SIDES,
        "tone_colours": TONE_COLOURS,
        "confidence": CONFIDENCE,
    }
    return environment.get_template("report.html")


def _tone(breakdown: Breakdown, with_quotes: bool) -> dict[str, Any] | None:
    if breakdown.tones is None:
        return None
    most = 0 if lacks_structure(breakdown.topics) else _TOP
    tops = {tone: breakdown.ranking(tone).query("not general")[:most] for tone in SIDES}
    sides = {
        tone: [
            row | {"quote": breakdown.tone_quote(row["topic"], tone) if with_quotes else None}
            for row in table.reset_index().to_dict("records")
        ]
        for tone, table in tops.items()
    }
    verdicts = {
        tone: breakdown.ranking(tone).filter(breakdown.without_subject[:1], axis=0)["share"] for tone in SIDES
    }
    return {
        "verdicts": {tone: own.to_dict() for tone, own in verdicts.items()},
        "overall": breakdown.overall_tone.to_dict("index"),
        "sides": sides,
        "widest": max((row["high"] for rows in sides.values() for row in rows), default=1),
        "corrected": int((breakdown.tones["corrected"] & breakdown.counted[breakdown.tones["row"]]).sum()),
    }


def _effects(breakdown: Breakdown, rating: Rating) -> list[dict[str, Any]]:
    """Give each topic's effects side by side, the costliest complaint first."""
    if breakdown.tones is None:
        return []
    table, rows = tone_effects(breakdown, rating), dict[int, dict[str, Any]]()
    for own in table.to_dict("records"):
        rows.setdefault(own["topic"], dict.fromkeys(SIDES) | {"topic": own["topic"]})[own["tone"]] = own
    return list(rows.values())


def _topics(breakdown: Breakdown, with_quotes: bool) -> list[dict[str, Any]]:
    """Describe the topics that occur among the documents, in the order of the report."""
    topics, level, codebook = breakdown.topics, breakdown.level, breakdown.topics.codebook
    terms, worded = topics.terms(breakdown.language, level=level), wording(topics, level, breakdown.language)
    suggested = set(terms[level][terms["suggested_from"] != ""]) - set(codebook.given_names(level))
    finer = replace(breakdown, level="topic", mentions=None, tones=None)
    shares = breakdown.shares
    found = []
    for topic in shares[shares.get("mentions", shares["documents"]) > 0].reset_index().to_dict("records"):
        number = topic["topic"]
        inside = finer.shares[finer.shares["documents"] > 0]["share"] if level == "theme" else {}
        codes = pd.Series(breakdown.languages[breakdown.rows[breakdown.main.under(number)]])
        found.append(
            topic
            | qualities(topics, level).loc[number].to_dict()
            | worded.loc[number].to_dict()
            | {
                "suggested": number in suggested,
                "mix": codes.value_counts(normalize=True).to_dict(),
                "parts": [
                    (finer.names[own], share)
                    for own, share in inside.items()
                    if codebook.topics[own].theme == number
                ],
                "quotes": breakdown.quotes(number, _QUOTES) if with_quotes else [],
            }
        )
    return found


def _words(breakdown: Breakdown, languages: list[str]) -> dict[int, dict[str, list[str]]]:
    words: dict[int, dict[str, list[str]]] = {number: {} for number in breakdown.numbers}
    # Ten are ranked for the table of words anyway.
    table = breakdown.topics.words(languages, level=breakdown.level)
    for number, code, _, word, _ in table[table["rank"] <= _WORDS].itertuples(index=False):
        words[number].setdefault(code, []).append(word)
    return words


def _trends(breakdown: Breakdown) -> tuple[dict[str, str] | None, dict[int, charts.Trend]]:
    period = suggested_period(breakdown.dates)
    periods = by_period(breakdown.dates, period)
    if len(periods.categories) < 2:
        return None, {}
    first, last = (period_name(start, period) for start in periods.categories[[0, -1]])
    shares = topic_shares(breakdown.members, periods).groupby("topic")
    return {"period": period, "first": first, "last": last}, {n: charts.trend(own) for n, own in shares}


def _ratings(breakdown: Breakdown, rating: Rating) -> dict[str, Any]:
    table = topic_ratings(breakdown.members, rating, breakdown.rows)
    table = table[table["documents"] > 0].sort_values("mean")
    return {
        "rating": rating,
        "scale": f"{rating.notice} {rating.describe(breakdown.mask.nonzero()[0])}",
        "rows": table.astype(object).where(table.notna(), None).to_dict("records"),
        "low": table["low"].min(),
        "span": (table["high"].max() - table["low"].min()) or 1,
    }


def _tables(breakdown: Breakdown, column: str) -> list[dict[str, Any]]:
    """Set a column's groups side by side, in enough tables for no header to break inside a word."""
    shares = topic_shares(breakdown.members, breakdown.groups(column)).dropna(subset="share")
    totals = shares.groupby("group", sort=False)["total"].first()
    runs: list[list[str]] = []
    used = _HEADER_LETTERS
    for name in totals.index:
        width = max(_NARROWEST_HEADER, *map(len, name.split()))
        if used + width > _HEADER_LETTERS:
            runs.append([])
            used = 0
        runs[-1].append(name)
        used += width
    return [
        {
            "totals": totals[run].to_dict(),
            "largest": max(shares["share"].max(), 0.01),
            "rows": {
                n: own.to_dict("records") for n, own in shares[shares["group"].isin(run)].groupby("topic")
            },
        }
        for run in runs
    ]


def _map(document_map: DocumentMap, posteriors: Posteriors, breakdown: Breakdown) -> dict[str, Any]:
    mapped = breakdown.counted & ~np.isnan(document_map.positions[:, 0])
    shown = np.searchsorted(np.flatnonzero(mapped), draw(posteriors, np.flatnonzero(mapped), _DOTS))
    return {
        "method": document_map.method,
        "shown": len(shown),
        "all": int(mapped.sum()),
        "clouds": charts.clouds(document_map.positions[mapped], breakdown.assignment[mapped], shown),
    }
