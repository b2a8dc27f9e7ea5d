"""A rating by topic: how often each is mentioned against how far it moves the rating, and the means."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mbay_core.errors import counted

from ..analysis.ratings import Rating
from ..colours import GREY, translucent
from ..safe_text import shorten
from .theme import base_figure, interval_figure, plain, take_spot, topic_dot

_LABELLED = 16
# Pixels: about the plot's size on a laptop, a label's height, and a letter's width.
_WIDTH, _HEIGHT, _LINE, _LETTER = 940, 360, 15, 6.3
_SHIFTS = np.array([(aside, up) for up in (0, 11, -11) for aside in (9, -9)])  # of a label from its dot


def effect_figure(table: pd.DataFrame, names: Mapping[int, str], rating: Rating, verb: str) -> go.Figure:
    """Draw each topic's effect against its share. `table` is as `topic_ratings` gives it."""
    scale = 100 if rating.counted else 1
    table = table.dropna(subset="effect")
    figure = base_figure(_HEIGHT + 70, showlegend=False, margin={"t": 8})
    for row in table.itertuples():
        dot, y = topic_dot(row.topic, 14, row.clear), scale * row.effect
        line = {"array": [scale * row.effect_high - y], "color": translucent(dot["color"], 0.45), "width": 0}
        hover = _hover(f"{row.topic} · {names[row.topic]}", row, rating)
        figure.add_scatter(x=[row.share], y=[y], marker=dot, error_y=line, hovertemplate=hover)
    # The wide interval of a topic of three documents must not flatten the rest.
    reach = 1.5 * scale * table["effect"].abs().max() or 1
    low = np.clip(scale * table["effect_low"].min(), -reach, 0) - reach / 20
    high = np.clip(scale * table["effect_high"].max(), 0, reach) + reach / 20
    right = 1.3 * table["share"].max()
    pixels = np.array([_WIDTH / right, scale * _HEIGHT / (high - low)])
    # Labels keep clear of the dots, of the line at zero, and of what lies left of the axis.
    taken = [np.array([dot, (14, 14)]) for dot in table[["share", "effect"]].to_numpy() * pixels]
    taken += [np.array([(0, 0), (2 * _WIDTH, 0)]), np.array([(-_WIDTH, 0), (2 * _WIDTH, 4 * _HEIGHT)])]
    important = table.assign(pull=(table["effect"] * table["share"]).abs()).nlargest(_LABELLED, "pull")
    for row in important.itertuples():
        text = shorten(names[row.topic], 30)
        width = _LETTER * (len(text) + 3)
        spots = (row.share, row.effect) * pixels + _SHIFTS + np.sign(_SHIFTS) * (width / 2, 0)
        if (free := take_spot(spots, (width, _LINE), taken)) is not None:
            aside, up = _SHIFTS[free]
            label = {"text": f"<b>{row.topic}</b> {plain(text)}", "xanchor": "left" if aside > 0 else "right"}
            figure.add_annotation(
                label, x=row.share, y=scale * row.effect, xshift=aside, yshift=up, showarrow=False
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
    """Draw each topic's mean in its interval, the lowest first."""
    hovers = [_hover(titles[row.topic], row, rating) for row in table.itertuples()]
    figure = interval_figure(table.assign(hover=hovers, clear=True).sort_values("mean"), "mean", titles)
    label = {"annotation_text": f"all: {rating.spell(overall)}", "annotation_position": "top"}
    figure.add_vline(overall, line={"color": GREY, "dash": "dot"}, **label)
    tickformat = ".0%" if rating.counted else ""
    return figure.update_xaxes(title=plain(rating.measure), tickformat=tickformat, zeroline=False)


def tone_effects_figure(
    table: pd.DataFrame, titles: Mapping[int, str], rating: Rating, reach: tuple[float, float]
) -> go.Figure:
    """Draw some rows of `tone_effects` in their intervals, on an axis that `reach`es so far."""
    scale, unit = (100, " points") if rating.counted else (1, "")
    spell = rating.spell_change
    hovers = [
        f"<b>{plain(titles[row.topic])}</b><br>{counted(row.documents, 'document')} ({row.share:.0%})<br>"
        f"{spell(row.effect)}{unit} ({spell(row.low)} to {spell(row.high)})<br>"
        f"{spell(row.pull)}{unit} on the mean of all<extra></extra>"
        for row in table.itertuples()
    ]
    rows = table.assign(hover=hovers, **{name: scale * table[name] for name in ("effect", "low", "high")})
    return interval_figure(rows, "effect", titles).update_xaxes(
        title=plain(f"Change in {shorten(rating.column, 30)}{', in points' * bool(rating.counted)}"),
        range=[scale * end for end in reach],
        tickformat="+~g",
        zeroline=True,
        zerolinecolor=GREY,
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
