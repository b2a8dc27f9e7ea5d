"""Themes and topics as a treemap in HTML, which a browser can label in any script. See `topics.css`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from ..analysis.findings import percent
from ..colours import ink_on

# Pixels. The map takes the page's width; this one, a laptop's, decides the tiles' shapes.
_WIDTH = 1030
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
            f"left: {self.left / _WIDTH:.3%}; width: {self.width / _WIDTH:.3%}; "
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


def lay_out(tiles: Sequence[Tile], height: float) -> list[tuple[Tile, Box]]:
    """Every tile that has room, each before its parts."""
    return list(_placed(tiles, Box(0, 0, _WIDTH, height)))


def treemap_html(placed: Sequence[tuple[Tile, Box]], height: float) -> str:
    """It also places the buttons that take the clicks: the containers with keys such as `tile-theme-3`."""
    places = "".join(
        f".st-key-tile-{tile.kind}-{tile.number} {{ {box.style.replace(';', ' !important;')} !important }}"
        for tile, box in placed
        if tile.kind
    )
    tiles = "".join(_tile_html(tile, box) for tile, box in placed)
    return f'<div class="treemap" style="height: {height}px">{tiles}</div><style>{places}</style>'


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


def _placed(tiles: Sequence[Tile], box: Box) -> Iterator[tuple[Tile, Box]]:
    shown = [tile for tile in tiles if tile.share > 0]
    for tile, own in zip(shown, _squarified([tile.share for tile in shown], box), strict=True):
        yield tile, own
        if _has_parts(tile, own):
            inner = (own.width - 2 * _INSET, own.height - _HEADER - _INSET)
            yield from _placed(tile.parts, Box(own.left + _INSET, own.top + _HEADER, *inner))
        elif tile.parts and not tile.kind:  # no room for a heading, but its parts take the clicks
            yield from _placed(tile.parts, own)


def _squarified(sizes: Sequence[float], box: Box) -> list[Box]:
    """Bruls, Huizing and van Wijk: a strip along the shorter side grows while that improves its tiles."""
    boxes: list[Box] = []
    while sizes:
        upright = box.width / _TEXT_ASPECT >= box.height
        count = 1
        while count < len(sizes) and _worst(sizes, count + 1, box, upright) <= _worst(
            sizes, count, box, upright
        ):
            count += 1
        strip, box = _strip(sizes, count, box, upright)
        boxes, sizes = boxes + strip, sizes[count:]
    return boxes


def _strip(sizes: Sequence[float], count: int, box: Box, upright: bool) -> tuple[list[Box], Box]:
    """The first `count` tiles along the left or the top edge, and the box that is left."""
    left, top, width, height = box
    total, boxes, done = sum(sizes[:count]), [], 0.0
    depth = total / sum(sizes) * (width if upright else height)
    for size in sizes[:count]:
        length = size / total * (height if upright else width)
        boxes.append(
            Box(left, top + done, depth, length) if upright else Box(left + done, top, length, depth)
        )
        done += length
    return boxes, Box(left + depth, top, width - depth, height) if upright else Box(
        left, top + depth, width, height - depth
    )


def _worst(sizes: Sequence[float], count: int, box: Box, upright: bool) -> float:
    aspects = [own.width / own.height / _TEXT_ASPECT for own in _strip(sizes, count, box, upright)[0]]
    return max(max(aspect, 1 / aspect) for aspect in aspects)
