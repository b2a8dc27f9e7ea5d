"""The report's map and trend lines, as SVG coordinates for its template to draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .ellipses import group_ellipse

MAP_WIDTH, MAP_HEIGHT = 900, 520
TREND_WIDTH, TREND_HEIGHT = 320, 56
_MARGIN = 30
_BADGE = 28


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
    """Draw dots for the `shown` rows of `positions`, and an ellipse around all rows of each topic."""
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
    """Draw one topic's share in each period, with its interval. An empty period breaks the line."""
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
