"""A rating by topic: how often each is mentioned against how far it moves the rating, and the means."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mbay_core.errors import counted

from ..analysis.ratings import Rating
from ..colours import GREY, topic_colour, translucent
from ..safe_text import shorten
from .theme import base_figure, plain

_LABELLED = 16
# Pixels: about the plot's size on a laptop, a label's height, and a letter's width.
_WIDTH, _HEIGHT, _LINE, _LETTER = 940, 360, 17, 6.3


def effect_figure(table: pd.DataFrame, names: Mapping[int, str], rating: Rating, verb: str) -> go.Figure:
    """`table` as from `topic_ratings`. An effect that may be chance has a hollow dot."""
    scale = 100 if rating.counted else 1
    table = table.dropna(subset="effect")
    figure = base_figure(_HEIGHT + 70, showlegend=False, margin={"t": 8})
    for row in table.itertuples():
        colour = topic_colour(row.topic - 1)
        figure.add_scatter(
            x=[row.share],
            y=[scale * row.effect],
            mode="markers",
            marker={"color": colour, "size": 14, "symbol": "circle" if row.clear else "circle-open"}
            | {"line": {"width": 0 if row.clear else 2}},
            error_y={
                "array": [scale * (row.effect_high - row.effect)],
                "color": translucent(colour, 0.45),
                "width": 0,
            },
            hovertemplate=_hover(f"{row.topic} · {names[row.topic]}", row, rating),
        )
    # The wide interval of a topic of three documents must not flatten the rest.
    reach = 1.5 * scale * table["effect"].abs().max() or 1
    low, high = np.clip(
        [scale * table["effect_low"].min(), scale * table["effect_high"].max()], -reach, reach
    )
    low, high, right = min(low, 0) - reach / 20, max(high, 0) + reach / 20, 1.3 * table["share"].max()
    important = table.assign(pull=(table["effect"] * table["share"]).abs()).nlargest(_LABELLED, "pull")
    spots = np.column_stack(
        [table["share"] / right * _WIDTH, (scale * table["effect"] - low) / (high - low) * _HEIGHT]
    )
    taken = [(x - 7, x + 7, y) for x, y in spots]
    zero = -low / (high - low) * _HEIGHT
    for row in important.itertuples():
        text = shorten(names[row.topic], 30)
        x, y = spots[table.index.get_loc(row.Index)]
        if place := _free_place(x, y, _LETTER * (len(text) + 3), taken, zero):
            figure.add_annotation(
                x=row.share,
                y=scale * row.effect,
                text=f"<b>{row.topic}</b> {plain(text)}",
                showarrow=False,
                xanchor="left" if place[0] > 0 else "right",
                xshift=place[0],
                yshift=place[1],
            )
    figure.update_xaxes(title=f"Share of the documents that {verb} it", range=[0, right], tickformat=".0%")
    unit = ", in points" * bool(rating.counted)
    return figure.update_yaxes(
        title=plain(f"{shorten(rating.column, 30)} against the other documents{unit}"),
        range=[low, high],
        tickformat="+~g",
        zeroline=True,
        zerolinecolor=GREY,
    )


def means_figure(table: pd.DataFrame, titles: Mapping[int, str], rating: Rating, overall: float) -> go.Figure:
    """Each topic's mean in its interval, the lowest first."""
    table = table.sort_values("mean")
    figure = base_figure(80 + 28 * len(table), showlegend=False)
    for place, row in enumerate(table.itertuples()):
        colour = topic_colour(row.topic - 1)
        figure.add_scatter(
            x=[row.mean],
            y=[place],
            mode="markers",
            marker={"color": colour, "size": 11},
            error_x={
                "array": [row.high - row.mean],
                "arrayminus": [row.mean - row.low],
                "color": colour,
                "width": 0,
            },
            hovertemplate=_hover(titles[row.topic], row, rating),
        )
    figure.add_vline(
        overall,
        line={"color": GREY, "dash": "dot"},
        annotation_text=f"all: {rating.spell(overall)}",
        annotation_position="top",
    )
    figure.update_xaxes(
        title=plain(rating.measure), tickformat=".0%" if rating.counted else "", zeroline=False
    )
    return figure.update_yaxes(
        tickvals=list(range(len(table))),
        ticktext=[plain(shorten(titles[number], 36)) for number in table["topic"]],
        range=[len(table) - 0.5, -0.5],
        zeroline=False,
    )


def _hover(title: str, row: pd.Series, rating: Rating) -> str:
    lines = [
        f"{counted(row.documents, 'document')} ({row.share:.0%})",
        f"{rating.spell(row.mean)} ({rating.spell(row.low)} to {rating.spell(row.high)})",
    ]
    if not np.isnan(row.effect):
        effect, low, high = map(rating.spell_change, (row.effect, row.effect_low, row.effect_high))
        lines.append(f"{effect}{' points' * bool(rating.counted)} against the rest ({low} to {high})")
    return f"<b>{plain(title)}</b><br>{'<br>'.join(map(plain, lines))}<extra></extra>"


def _free_place(
    x: float, y: float, width: float, taken: list[tuple[float, float, float]], zero: float
) -> tuple[int, int] | None:
    """A shift for a dot's label at which it covers no other, nor the `zero` line. It joins `taken`."""
    for up in (0, 11, -11):
        for aside in (9, -9):
            left = x + aside - width * (aside < 0)
            if (
                left >= 0
                and abs(y + up - zero) > _LINE / 3
                and not any(
                    left < end and start < left + width and abs(y + up - level) < _LINE - 2
                    for start, end, level in taken
                )
            ):
                taken.append((left, left + width, y + up))
                return aside, up
    return None
