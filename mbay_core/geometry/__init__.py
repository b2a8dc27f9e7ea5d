"""What topics, classifiers and the map all do with embeddings."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.geometry.kmeans import k_means, sums
    from mbay_core.geometry.neighbours import largest
    from mbay_core.geometry.offsets import Correction, LanguageOffsets, sample_for_offsets
    from mbay_core.geometry.sampling import draw, draw_texts, lots, outline
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
