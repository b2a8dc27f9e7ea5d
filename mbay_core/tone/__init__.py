"""The tone of texts: negative, neutral or positive.

A passage becomes one of `sequences` of words, and a small `network` reads their rows of T in order. `Tone`
holds the network that is bundled for the starter. `pooling` gives a tone to several passages together.
"""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.tone.pooling import TONES, likeliest, overlaps, pooled, stances, tones_of
    from mbay_core.tone.tone import Tone, UnfitModel
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
