"""Topics across languages.

The names below are the public library: see docs/library.md. Each package also names, in its `__init__.py`,
what it offers to the app. Those names may change between releases.
"""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.classify import Classifier
    from mbay_core.errors import MBayError
    from mbay_core.io import Corpus, read_corpus
    from mbay_core.model import Model, Posteriors
    from mbay_core.tone import Tone
    from mbay_core.topics import Topics
    from mbay_core.training import extend, train
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
