"""Themes and topics as a treemap in HTML, which a browser can label in any script. See `topics.css`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import squarify

from ..analysis.findings import percent
from ..colours import ink_on

# Pixels. The map takes the page's width; this one, a laptop's, decides the tiles' shapes.
WIDTH = 1030
_HEADER = 27
_INSET = 4
_TEXT_ASPECT = 1.7  # names are wider than high, and so the tiles are


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def style(self) -> str:
        return (
            f"left: {self.left / WIDTH:.3%}; width: {self.width / WIDTH:.3%}; "
            f"top: {self.top:.1f}px; height: {self.height:.1f}px"
        )


@dataclass(frozen=True)
class Tile:
    name: str
    share: float
    colour: str
    kind: str = ""  # "theme" or "topic", if a click opens it
    number: int = 0
    parts: Sequence[Tile] = ()


def lay_out(tiles: Sequence[Tile], box: Box) -> Iterator[tuple[Tile, Box]]:
    """Yield every tile that has room, each before its parts. The layout is the squarified treemap."""
    shown, narrowed = [tile for tile in tiles if tile.share > 0], box.width / _TEXT_ASPECT
    areas = squarify.normalize_sizes([tile.share for tile in shown], narrowed, box.height)
    for tile, spot in zip(shown, squarify.squarify(areas, 0, box.top, narrowed, box.height), strict=True):
        own = Box(box.left + spot["x"] * _TEXT_ASPECT, spot["y"], spot["dx"] * _TEXT_ASPECT, spot["dy"])
        yield tile, own
        if _has_parts(tile, own):
            inner = (own.width - 2 * _INSET, own.height - _HEADER - _INSET)
            yield from lay_out(tile.parts, Box(own.left + _INSET, own.top + _HEADER, *inner))
        elif tile.parts and not tile.kind:  # no room for a heading, but its parts take the clicks
            yield from lay_out(tile.parts, own)


def treemap_html(laid_out: Sequence[tuple[Tile, Box]], height: float) -> str:
    """Draw the tiles, and lay the buttons with keys such as `tile-theme-3` over them."""
    buttons = "".join(
        f".st-key-tile-{tile.kind}-{tile.number} {{ {box.style.replace(';', ' !important;')} !important }}"
        for tile, box in laid_out
        if tile.kind
    )
    tiles = "".join(_tile_html(tile, box) for tile, box in laid_out)
    return f'<div class="treemap" style="height: {height}px">{tiles}</div><style>{buttons}</style>'


def _tile_html(tile: Tile, box: Box) -> str:
    if tile.kind:
        role, paint = "solid", f"background: {tile.colour}; color: {ink_on(tile.colour)}"
    else:
        role, paint = "frame" if tile.parts else "part", f"--topic: {tile.colour}"
    number = f"<b>{tile.number}</b> " if tile.kind else ""
    return (
        f'<div class="tile {role}{" headed" * _has_parts(tile, box)}" style="{box.style}; {paint}">'
        f"<p><span>{number}<bdi>{escape(tile.name)}</bdi></span><small>{escape(percent(tile.share))}</small></p></div>"
    )


def _has_parts(tile: Tile, box: Box) -> bool:
    return bool(tile.parts and box.height > 2 * _HEADER and box.width > 6 * _INSET)
