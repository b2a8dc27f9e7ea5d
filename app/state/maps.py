"""The open project's maps: PCA, made on the spot, and UMAP, made by a background job and saved."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from numpy.typing import NDArray

from mbay_core.geometry import Correction
from mbay_core.model import Posteriors

from ..analysis.map import MAP_PART, DocumentMap, as_topics_see
from ..analysis.pulls import Pulls, word_pulls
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

    def pulls(self, rows: NDArray) -> list[Pulls]:
        """Return the pulls of embedded documents, as the topics' tidying leaves them."""
        workspace, topics = self.workspace, current_topics(self.workspace)
        texts = workspace.documents["text"].iloc[rows].tolist()
        ignore = topics.units.preparation.tidying.ignore if topics else ()
        return word_pulls(workspace.model, texts, self.posteriors.language[rows].tolist(), ignore)
