"""A corpus laid out in the plane."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mbay_core._errors import MBayError
from mbay_core._offsets import Correction, LanguageOffsets
from mbay_core._posteriors import Posteriors
from mbay_core._progress import Progress, silent
from mbay_core._storage import Bundle
from mbay_core.topics._ellipses import Ellipses
from mbay_core.topics._map_layouts import AnchoredLayout, LinearLayout

Method = Literal["pca", "umap"]

FITTED_DOCUMENTS = 8000
_VERSION = 1
_LAYOUTS: dict[str, type[LinearLayout | AnchoredLayout]] = {"pca": LinearLayout, "umap": AnchoredLayout}
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class DocumentMap:
    """A position for every document, and what it takes to place more without moving these."""

    offsets: LanguageOffsets
    correction: Correction
    layout: LinearLayout | AnchoredLayout
    positions: NDArray[np.float32]  # (documents, 2); NaN for a document without a posterior
    probe: NDArray[np.float32]  # each mean's first coordinate: enough to notice other posteriors

    @classmethod
    def fit(
        cls,
        posteriors: Posteriors,
        method: Method = "pca",
        correction: Correction = "shared",
        seed: int = 0,
        progress: Progress = silent,
        offsets: LanguageOffsets | None = None,
    ) -> DocumentMap:
        """Fit the layout to at most `FITTED_DOCUMENTS` documents, and place all. `offsets` spare a fit."""
        if not posteriors.placed.any():
            raise MBayError("There is nothing to map: the model could place none of the documents.")
        progress("Laying out the map", 0, 0)
        offsets = offsets or LanguageOffsets.fit(posteriors, correction, seed)
        vectors = offsets.apply(posteriors[sample_rows(posteriors.placed, FITTED_DOCUMENTS, seed)]).mean
        layout = LinearLayout.fit(vectors) if method == "pca" else AnchoredLayout.fit(vectors, seed)
        empty = cls(offsets, correction, layout, np.empty((0, 2), np.float32), np.empty(0, np.float32))
        return empty.extended(posteriors, progress)

    @property
    def method(self) -> Method:
        return "pca" if isinstance(self.layout, LinearLayout) else "umap"

    def describes(self, posteriors: Posteriors, correction: Correction) -> bool:
        """Whether these are the posteriors that were mapped, perhaps with more at the end."""
        if correction != self.correction or len(posteriors) < len(self.probe):
            return False
        return np.allclose(posteriors.mean[: len(self.probe), 0], self.probe, atol=1e-4, equal_nan=True)

    def extended(self, posteriors: Posteriors, progress: Progress = silent) -> DocumentMap:
        """The same map with the documents added since."""
        added = self.place(posteriors[len(self.positions) :], progress)
        return replace(self, positions=np.vstack([self.positions, added]), probe=posteriors.mean[:, 0].copy())

    def place(self, posteriors: Posteriors, progress: Progress = silent) -> NDArray[np.float32]:
        positions = np.full((len(posteriors), 2), np.nan, dtype=np.float32)
        placed = np.flatnonzero(posteriors.placed)
        for start in range(0, len(placed), _CHUNK):
            rows = placed[start : start + _CHUNK]
            positions[rows] = self.layout.locate(self.offsets.apply(posteriors[rows]).mean)
            progress("Placing documents", start + len(rows), len(placed))
        return positions

    def ellipses(self, posteriors: Posteriors, seed: int = 0) -> Ellipses:
        """For each placed document, the region that holds its position with probability `COVERAGE`."""
        corrected = self.offsets.apply(posteriors[posteriors.placed])
        return self.layout.ellipses(corrected.mean, corrected.variance, seed)

    def to_bundle(self) -> Bundle:
        offsets = self.offsets.to_bundle()
        meta = {
            "version": _VERSION,
            "method": self.method,
            "correction": self.correction,
            "offsets": offsets.meta,
        }
        arrays = {
            "positions": self.positions,
            "probe": self.probe,
            **{f"layout.{field.name}": getattr(self.layout, field.name) for field in fields(self.layout)},
            **{f"offsets.{name}": array for name, array in offsets.arrays.items()},
        }
        return Bundle(meta, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> DocumentMap:
        def section(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): v for k, v in bundle.arrays.items() if k.startswith(prefix)}

        meta = bundle.meta
        try:
            if meta["version"] > _VERSION:
                raise MBayError(
                    f"The saved map has format {meta['version']}, and this mbay reads up to {_VERSION}. "
                    "Upgrade mbay to open it."
                )
            offsets = LanguageOffsets.from_bundle(Bundle(meta["offsets"], section("offsets.")))
            layout = _LAYOUTS[meta["method"]](**section("layout."))
            return cls(
                offsets, meta["correction"], layout, bundle.arrays["positions"], bundle.arrays["probe"]
            )
        except (KeyError, TypeError) as error:
            raise MBayError("The saved map is incomplete. Lay it out again on the Map page.") from error


def sample_rows(mask: NDArray[np.bool_], most: int, seed: int = 0) -> NDArray[np.intp]:
    """Up to `most` of the marked rows, at random and in order. Under a narrower mask, those drawn stay."""
    rows = np.flatnonzero(mask)
    if len(rows) <= most:
        return rows
    lots = np.random.default_rng(seed).random(len(mask))[rows]
    return np.sort(rows[np.argpartition(lots, most)[:most]])


def inside_polygon(points: NDArray, corners: NDArray) -> NDArray[np.bool_]:
    """Which points (n, 2) lie in the polygon, by the even-odd rule. NaN lies nowhere."""
    boxed = np.flatnonzero(((points >= corners.min(axis=0)) & (points <= corners.max(axis=0))).all(axis=1))
    x, y = points[boxed].T
    odd = np.zeros(len(boxed), dtype=bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        if y0 != y1:
            odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    inside = np.zeros(len(points), dtype=bool)
    inside[boxed] = odd
    return inside


def spread(posteriors: Posteriors) -> NDArray[np.float32]:
    """The part of each posterior's expected squared length that is variance: from 0, certain, to 1."""
    variance = posteriors.variance.sum(axis=1)
    return variance / np.maximum(variance + np.einsum("nk,nk->n", posteriors.mean, posteriors.mean), 1e-18)
