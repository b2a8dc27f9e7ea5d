"""A corpus laid out in the plane. Layouts are plain arrays, so a stored one can position new documents."""

from __future__ import annotations

import os
import warnings
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import platformdirs
from numpy.typing import NDArray

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry import Correction, LanguageOffsets, draw, largest
from mbay_core.io import Bundle, Corpus, check_version
from mbay_core.model import Model, Posteriors, unit
from mbay_core.topics import Topics

from .ellipses import COVERAGE, paired_covariance, sampled_covariance, share_inside
from .pulls import Halves, Pulls, halves, word_pulls

FEWEST_FOR_UMAP = 30
_NEIGHBOURS = 15
_SAMPLES = 96  # for each ellipse under UMAP
_REACHABLE = 600  # the anchors nearest to a document, among which its samples are positioned
_ANCHORED_AT_ONCE = 1024
_SAME = 1e-5  # a cosine distance this small is rounding

_OVERSHOOT = 1.1  # samples along a text's own words spread over UMAP's anchors more than real rewordings do

# A text has 1 + shortfall · `Pulls.unsaid` times the covariance that its words show.
_SHORTFALLS = np.geomspace(0.5, 100, 127)
_USUAL_SHORTFALL = 16.0  # for a corpus with too few texts that can be split
_FEWEST_PAIRS = 50
_CROWDING = 15  # so many ellipses of the whole map's size are still legible

Method = Literal["pca", "umap"]

FITTED_DOCUMENTS = 8000
_VERSION = 1
_CHUNK = 8192
_MEASURED_AT_ONCE = 2048
_STAGES = {
    "pca": "Laying out the map",
    "umap": "Laying out the map (the first UMAP after installing takes a few minutes)",
}

MAP_PART = "map"


@dataclass(frozen=True, eq=False)
class LinearLayout:
    """The first two principal components."""

    centre: NDArray[np.float32]  # (K,)
    axes: NDArray[np.float32]  # (2, K)

    @classmethod
    def fit(cls, vectors: NDArray) -> LinearLayout:
        centre = vectors.mean(axis=0)
        centred = (vectors - centre).astype(float)
        leading = np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1][:2]
        # An eigenvector's sign is arbitrary: fix it, or the map may flip between machines.
        leading = leading * np.sign(leading[np.arange(len(leading)), np.abs(leading).argmax(axis=1)])[:, None]
        axes = np.zeros((2, len(centre)), dtype=np.float32)
        axes[: len(leading)] = leading
        return cls(centre, axes)

    def locate(self, vectors: NDArray) -> NDArray[np.float32]:
        return (vectors - self.centre) @ self.axes.T

    def around(self, vector: NDArray, source: NDArray) -> LinearLayout:
        """Return the layout for `vector` and its surroundings, had the document `source` not been mapped."""
        return self

    def covariance(self, vector: NDArray, moves: NDArray, seed: int, paired: bool = False) -> NDArray:
        """Return the covariance of `vector`'s position, if each row of `moves` is added times N(0, 1)."""
        carried = self.shifts(vector, moves)
        return carried.T @ carried

    def shifts(self, vector: NDArray, moves: NDArray) -> NDArray:
        """Return how far each row of `moves` takes `vector` on the map."""
        return moves @ self.axes.T


@dataclass(frozen=True, eq=False)
class AnchoredLayout:
    """Where UMAP put a sample of documents, the anchors. Any other vector goes among its nearest anchors."""

    anchors: NDArray[np.float32]  # (anchors, K), of length 1
    anchor_positions: NDArray[np.float32]  # (anchors, 2)

    @classmethod
    def fit(cls, vectors: NDArray, seed: int) -> AnchoredLayout:
        # Copies of one text would be each other's only neighbours, and fly off as an island.
        anchors = np.unique(unit(vectors).astype(np.float32), axis=0)
        if len(anchors) < FEWEST_FOR_UMAP:
            raise MBayError(
                f"UMAP needs at least {FEWEST_FOR_UMAP} different documents, and there are {len(anchors)}. "
                "Use the PCA map, or add documents."
            )
        return cls(anchors, _umap(anchors, seed))

    def locate(self, vectors: NDArray) -> NDArray[np.float32]:
        """Return a weighted mean of the nearest anchors' positions. An anchor lands on its own."""
        nearest, distances = nearest_anchors(unit(vectors), self.anchors, min(_NEIGHBOURS, len(self.anchors)))
        # The weights fade out toward the farthest anchor. Stored maps rely on this very formula.
        closeness = 1 / np.sqrt(np.where(distances < _SAME, 1e-12, distances))
        weights = (closeness - 0.99 * closeness[:, -1:]) ** 2
        spots = self.anchor_positions[nearest]
        # Neighbours may lie on different islands. Keep to the heaviest, or the mean would lie between them.
        x, y = spots[..., 0], spots[..., 1]
        kernel = 1 / (1 + (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2) ** 2
        densest = np.einsum("nij,nj->ni", kernel, weights).argmax(axis=1)
        weights *= kernel[np.arange(len(kernel)), densest]
        return np.einsum("nj,nji->ni", weights / weights.sum(axis=1, keepdims=True), spots).astype(np.float32)

    def around(self, vector: NDArray, source: NDArray) -> AnchoredLayout:
        near = largest((self.anchors @ vector)[None], min(_REACHABLE, len(self.anchors)))[0]
        # A document's own anchor would catch every move, and make it look certain.
        near = near[self.anchors[near] @ unit(source) < 1 - _SAME]
        return AnchoredLayout(self.anchors[near], self.anchor_positions[near])

    def covariance(self, vector: NDArray, moves: NDArray, seed: int, paired: bool = False) -> NDArray:
        """Estimate from samples what `LinearLayout.covariance` gives exactly.

        If `vector` is itself only one of the samples, they are `paired` with each other: measured from it,
        they would count its own jump among the anchors too. It is also shortened by the noise that it holds.
        """
        random = np.random.default_rng([seed % 2**32, *np.packbits(vector > 0)])  # whatever its row
        drawn = random.standard_normal((_SAMPLES // (1 + paired), len(moves)), dtype=np.float32) @ moves
        if not paired:
            return sampled_covariance(self.shifts(vector, drawn))
        signal = max(1 - float(np.square(moves).sum()) / max(float(vector @ vector), 1e-9), 0.05)
        return paired_covariance(self.locate(signal**0.5 * vector + drawn)) / _OVERSHOOT

    def shifts(self, vector: NDArray, moves: NDArray) -> NDArray:
        spots = self.locate(np.vstack([vector, vector + moves]))
        return spots[1:] - spots[0]


def _umap(vectors: NDArray, seed: int) -> NDArray[np.float32]:
    """Lay out unit vectors with umap-learn."""
    # The import makes numba compile for a minute or two, unless it finds the result of an earlier one here.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(platformdirs.user_cache_path("mbay", False) / "numba"))
    from umap import UMAP

    reducer = UMAP(
        n_neighbors=_NEIGHBOURS,
        # With few documents, tight islands would be specks on an empty page.
        min_dist=float(np.interp(len(vectors), [300, 3000], [0.8, 0.25])),
        metric="cosine",
        # Exact neighbours are quick at this size, and spare compiling the approximate search.
        precomputed_knn=nearest_anchors(vectors, vectors, _NEIGHBOURS),
        compatibility_layout=True,
        random_state=seed,
        n_jobs=1,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="precomputed_knn")  # of `transform`, which is not used
        return reducer.fit_transform(vectors).astype(np.float32)


def nearest_anchors(vectors: NDArray, anchors: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """Return each unit vector's nearest anchors and their cosine distances, nearest first.

    Lengths are left alone, so an anchor that was shortened counts as further away.
    """
    nearest = np.empty((len(vectors), count), dtype=np.int32)
    distances = np.empty((len(vectors), count), dtype=np.float32)
    for start in range(0, len(vectors), _ANCHORED_AT_ONCE):
        rows = slice(start, start + _ANCHORED_AT_ONCE)
        cosines = vectors[rows] @ anchors.T
        found = largest(cosines, count)
        found = np.take_along_axis(found, np.argsort(-np.take_along_axis(cosines, found, 1)), 1)
        nearest[rows], distances[rows] = found, 1 - np.take_along_axis(cosines, found, 1)
    return nearest, np.where(distances < _SAME, np.float32(0), distances)


_LAYOUTS: dict[str, type[LinearLayout | AnchoredLayout]] = {"pca": LinearLayout, "umap": AnchoredLayout}


@dataclass(frozen=True, eq=False)
class DocumentMap:
    """A position for every document, and what it takes to position more without moving these."""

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
        """Fit the layout to at most `FITTED_DOCUMENTS` documents, and position all. `offsets` spare a fit."""
        if not posteriors.placed.any():
            raise MBayError("There is nothing to map: all documents were skipped.")
        progress(_STAGES[method], 0, 0)
        offsets = offsets or LanguageOffsets.fit(posteriors, correction, seed)
        rows = draw(posteriors, np.flatnonzero(posteriors.placed), FITTED_DOCUMENTS, seed)
        vectors = offsets.apply(posteriors[rows]).mean
        layout = LinearLayout.fit(vectors) if method == "pca" else AnchoredLayout.fit(vectors, seed)
        empty = cls(offsets, correction, layout, np.empty((0, 2), np.float32), np.empty(0, np.float32))
        return empty.extended(posteriors, progress)

    @property
    def method(self) -> Method:
        return "pca" if isinstance(self.layout, LinearLayout) else "umap"

    def describes(self, posteriors: Posteriors, correction: Correction) -> bool:
        """Say whether these are the posteriors that were mapped, perhaps with more at the end."""
        if correction != self.correction or len(posteriors) < len(self.probe):
            return False
        return np.allclose(posteriors.mean[: len(self.probe), 0], self.probe, atol=1e-4, equal_nan=True)

    def extended(self, posteriors: Posteriors, progress: Progress = silent) -> DocumentMap:
        """Return the same map with the documents added since."""
        added = self.position(posteriors[len(self.positions) :], progress)
        return replace(self, positions=np.vstack([self.positions, added]), probe=posteriors.mean[:, 0].copy())

    def position(self, posteriors: Posteriors, progress: Progress = silent) -> NDArray[np.float32]:
        """Return where documents lie on this map, of shape (documents, 2). Skipped ones get NaN."""
        positions = np.full((len(posteriors), 2), np.nan, dtype=np.float32)
        embedded = np.flatnonzero(posteriors.placed)
        for start in range(0, len(embedded), _CHUNK):
            rows = embedded[start : start + _CHUNK]
            positions[rows] = self.layout.locate(self.offsets.apply(posteriors[rows]).mean)
            progress("Positioning documents", start + len(rows), len(embedded))
        return positions

    def covariances(
        self, posteriors: Posteriors, pulls: Sequence[Pulls], shortfall: float, seed: int = 0
    ) -> NDArray:
        """Return the (documents, 2, 2) covariances of embedded documents' positions under redrawn words."""
        shown = [
            self.layout.around(vector, vector).covariance(vector, own.vectors, seed, paired=True)
            for vector, own in zip(self.offsets.apply(posteriors).mean, pulls, strict=True)
        ]
        return self._widened(np.reshape(shown, (-1, 2, 2)), pulls, shortfall)

    def shortfall(self, halves: Halves, seed: int = 0) -> float:
        """Return the widening of short texts' ellipses at which `COVERAGE` of the halves agree."""
        if len(halves.pulls) < 2 * _FEWEST_PAIRS:
            return _USUAL_SHORTFALL
        vectors, sources = (self.offsets.apply(own).mean for own in (halves.posteriors, halves.sources))
        spots, shown = np.empty((len(vectors), 2)), np.empty((len(vectors), 2, 2))
        for row, (vector, source, own) in enumerate(zip(vectors, sources, halves.pulls, strict=True)):
            layout = self.layout.around(vector, source)
            spots[row] = layout.locate(vector[None])[0]
            shown[row] = layout.covariance(vector, own.vectors, seed, paired=True)

        def agreeing(shortfall: float) -> float:
            covariances = self._widened(shown, halves.pulls, shortfall)
            return share_inside(spots[::2] - spots[1::2], covariances[::2] + covariances[1::2])

        return float(_SHORTFALLS[bisect_left(_SHORTFALLS[:-1], COVERAGE, key=agreeing)])

    def posterior_covariances(self, posteriors: Posteriors, seed: int = 0) -> NDArray:
        """Return the same under the paper's posterior. For PCA with the axes A, that is A·diag(σ²)·Aᵀ."""
        corrected = self.offsets.apply(posteriors)
        found = [
            self.layout.around(vector, vector).covariance(vector, np.diag(deviation), seed)
            for vector, deviation in zip(corrected.mean, np.sqrt(corrected.variance), strict=True)
        ]
        return np.reshape(found, (-1, 2, 2))

    def legible(self, covariances: NDArray) -> int:
        """Return how many of these ellipses, from the first on, can be told apart when drawn together."""
        sizes = np.trace(covariances, axis1=1, axis2=2).cumsum()
        return max(int((sizes <= _CROWDING * np.trace(self._scatter)).sum()), _CROWDING)

    def word_arrows(self, posterior: Posteriors, pulls: Pulls, most: int = 8) -> dict[str, NDArray]:
        """Return the words that pull one document furthest on the map, each with its move."""
        vector = self.offsets.apply(posterior).mean[0]
        shifts = self.layout.around(vector, vector).shifts(vector, pulls.vectors)
        reach = np.linalg.norm(shifts, axis=1)
        return {pulls.words[word]: shifts[word] for word in np.argsort(-reach)[:most] if reach[word] > 1e-6}

    def _widened(self, shown: NDArray, pulls: Sequence[Pulls], shortfall: float) -> NDArray:
        """One word shows no scatter that could be widened, and could lie anywhere on the map."""
        sizes, unsaid = np.reshape([(own.size, own.unsaid) for own in pulls], (-1, 2)).T[..., None, None]
        return shown * (1 + shortfall * unsaid) + self._scatter / sizes**3

    @cached_property
    def _scatter(self) -> NDArray:
        """The covariance of the documents' positions."""
        return np.cov(self.positions[~np.isnan(self.positions[:, 0])].T, bias=True)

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
            check_version(meta["version"], _VERSION, "This project", "map")
            offsets = LanguageOffsets.from_bundle(Bundle(meta["offsets"], section("offsets.")))
            layout = _LAYOUTS[meta["method"]](**section("layout."))
            return cls(
                offsets, meta["correction"], layout, bundle.arrays["positions"], bundle.arrays["probe"]
            )
        except (KeyError, TypeError) as error:
            raise MBayError("The saved map is incomplete. Lay it out again on the Map page.") from error


def positions_table(
    document_map: DocumentMap,
    model: Model,
    corpus: Corpus,
    posteriors: Posteriors,
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Return each document's position, with its covariance if the model has word parameters."""
    covariances, embedded = np.full((len(corpus), 2, 2), np.nan), np.flatnonzero(posteriors.placed)
    texts = corpus.own_texts
    shortfall = (
        document_map.shortfall(halves(model, texts, posteriors, seed=seed), seed) if model.lexicon else 0
    )
    for start in range(0, len(embedded) if model.lexicon else 0, _MEASURED_AT_ONCE):
        progress("Measuring ellipses", start, len(embedded))
        rows = embedded[start : start + _MEASURED_AT_ONCE]
        pulls = word_pulls(model, texts.iloc[rows].tolist(), posteriors.language[rows].tolist())
        covariances[rows] = document_map.covariances(posteriors[rows], pulls, shortfall, seed)
    x, y = document_map.positions.T
    return corpus.table[["id"]].assign(
        x=x,
        y=y,
        var_x=covariances[:, 0, 0].astype(np.float32),
        cov_xy=covariances[:, 0, 1].astype(np.float32),
        var_y=covariances[:, 1, 1].astype(np.float32),
        language=posteriors.language,
        note=posteriors.note,
        source=corpus.table["source"],
    )


def inside_polygon(points: NDArray, corners: NDArray) -> NDArray[np.bool_]:
    """Mark the points (n, 2) that lie in the polygon, by the even-odd rule. NaN lies nowhere."""
    boxed = np.flatnonzero(((points >= corners.min(axis=0)) & (points <= corners.max(axis=0))).all(axis=1))
    x, y = points[boxed].T
    odd = np.zeros(len(boxed), dtype=bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        if y0 != y1:
            odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    inside = np.zeros(len(points), dtype=bool)
    inside[boxed] = odd
    return inside


def as_topics_see(topics: Topics | None, posteriors: Posteriors) -> tuple[Posteriors, Correction]:
    """Return the posteriors after the topics' tidying, and their correction, so that both agree."""
    if topics is None:
        return posteriors, "shared"
    return topics.units.document_posteriors, topics.codebook.space.correction
