"""The open project's maps: PCA, made on the spot, and UMAP, made by a background job and saved."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mbay_core.geometry import Correction, draw
from mbay_core.model import Posteriors

from ..analysis.map import MAP_PART, DocumentMap, as_topics_see
from ..analysis.pulls import Pulls, halves, word_pulls
from .topics import current_topics
from .workspace import Workspace


@dataclass(frozen=True, eq=False)
class Maps:
    """The documents as the topics see them, and their layouts."""

    workspace: Workspace
    posteriors: Posteriors
    correction: Correction
    version: tuple[str, ...]  # changes with the two above

    @classmethod
    def of(cls, workspace: Workspace) -> Maps:
        topics = current_topics(workspace)
        version = (repr(topics.units.preparation.tidying), topics.codebook.space.correction) if topics else ()
        seen = workspace.cached("mapped", version, lambda: as_topics_see(topics, workspace.posteriors))
        return cls(workspace, *seen, version)

    @cached_property
    def visible(self) -> NDArray:
        """The embedded documents that pass the filters."""
        return self.workspace.mask & self.posteriors.placed

    def pca(self) -> DocumentMap:
        return self.workspace.cached(
            "pca map", self.version, lambda: DocumentMap.fit(self.posteriors, "pca", self.correction)
        )

    def saved_umap(self) -> DocumentMap | None:
        """Return the map as it was laid out, unless the documents have been tidied otherwise since."""
        saved = self.workspace.part(MAP_PART, DocumentMap.from_bundle)
        return saved if saved and saved.describes(self.posteriors, self.correction) else None

    def umap(self) -> DocumentMap | None:
        """Return the saved map with the documents added since."""
        if (saved := self.saved_umap()) is None:
            return None
        version = (self.version, self.workspace.revision(MAP_PART))
        return self.workspace.cached("umap map", version, lambda: saved.extended(self.posteriors))

    def sample(self, mask: NDArray, most: int) -> NDArray:
        """Draw up to `most` of the marked rows. Under a narrower mask, those drawn stay."""
        shuffled = self.workspace.cached(
            "map order", self.version, lambda: draw(self.posteriors, np.flatnonzero(self.posteriors.placed))
        )
        return shuffled[mask[shuffled]][:most]

    def pulls(self, rows: NDArray) -> list[Pulls]:
        """Return the pulls of embedded documents, as the topics' tidying leaves them."""
        texts = self.workspace.corpus.own_texts.iloc[rows].tolist()
        return word_pulls(self.workspace.model, texts, self.posteriors.language[rows].tolist(), self._ignored)

    def shortfall(self, document_map: DocumentMap) -> float:
        """Return `document_map.shortfall` on this project's texts."""
        workspace = self.workspace

        def measure() -> float:
            texts = workspace.corpus.own_texts
            return document_map.shortfall(halves(workspace.model, texts, self.posteriors, self._ignored))

        version = (self.version, document_map.method == "umap" and workspace.revision(MAP_PART))
        return workspace.cached(f"{document_map.method} shortfall", version, measure, "Sizing the ellipses")

    @property
    def _ignored(self) -> Collection[str]:
        topics = current_topics(self.workspace)
        return topics.units.preparation.tidying.ignore if topics else ()
