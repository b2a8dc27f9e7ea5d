"""The colours that the dashboard and the report share."""

import colorsys
import math
from functools import cache
from itertools import product

# Okabe and Ito's colours without their black and yellow, so that each shows on a light and on a dark page,
# then four that stay apart from those under the common kinds of colour blindness.
PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#7B5CF0",
    "#C9C46A",
    "#A23B6C",
    "#7FD6C2",
)
GREY = "#8A919C"  # no topic, skipped, not selected
SEQUENTIAL = ("#EEF5FB", "#BFDCF0", "#7FBAE0", "#3B8FC7", "#0B65A5", "#083F6B")

_COLOURS = 200  # as many as there can be topics; later numbers start over
_LIGHTNESS = (0.52, 0.86)  # in Oklab: what shows on a light and on a dark page
_CHROMA = (0.06, 0.155)  # neither the grey of "no topic" nor garish
_TO_CONES = ((0.4122, 0.5363, 0.0514), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300))
_TO_OKLAB = ((0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087))


def topic_colour(index: int) -> str:
    """Return the `#RRGGBB` of the topic, label or language with this index, or grey if it is negative."""
    if index < 0:
        return GREY
    return PALETTE[index] if index < len(PALETTE) else _colours()[index % _COLOURS]


def ink_on(colour: str) -> str:
    """Return a colour for text on this background."""
    return "#14181E" if oklab(colour)[0] > 0.65 else "#FFFFFF"


def translucent(colour: str, opacity: float) -> str:
    """Turn `#RRGGBB` into a CSS colour that lets the page show through."""
    return "rgba({}, {}, {}, {})".format(*_channels(colour), opacity)


def oklab(colour: str) -> tuple[float, ...]:
    """Return Ottosson's coordinates, lightness first. Their distance is how different two colours look."""
    light = [
        v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4
        for v in (c / 255 for c in _channels(colour))
    ]
    cones = [_dot(row, light) ** (1 / 3) for row in _TO_CONES]
    return tuple(_dot(row, cones) for row in _TO_OKLAB)


@cache
def _colours() -> tuple[str, ...]:
    """Return the palette, and then each time the colour that is farthest from all before it."""
    points = {}
    for hue, lightness, saturation in product(range(48), range(5, 17), (0.35, 0.55, 0.8)):
        channels = colorsys.hls_to_rgb(hue / 48, lightness / 20, saturation)
        colour = "#{:02X}{:02X}{:02X}".format(*(round(255 * channel) for channel in channels))
        point = oklab(colour)
        if _LIGHTNESS[0] < point[0] < _LIGHTNESS[1] and _CHROMA[0] < math.hypot(*point[1:]) < _CHROMA[1]:
            points[colour] = point
    chosen, gaps = [GREY, *PALETTE], dict.fromkeys(points, math.inf)
    for index in range(_COLOURS + 1):
        if index == len(chosen):
            chosen.append(max(gaps, key=gaps.__getitem__))
        taken = oklab(chosen[index])
        gaps = {colour: min(gap, math.dist(points[colour], taken)) for colour, gap in gaps.items()}
    return tuple(chosen[1:])


def _dot(first: tuple[float, ...], second: list[float]) -> float:
    return sum(a * b for a, b in zip(first, second, strict=True))


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
