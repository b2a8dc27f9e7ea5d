"""Topics across languages.

The names in `__all__` are the public library, and everything else is private: see docs/library.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mbay_core.classify.classifier import Classifier
    from mbay_core.corpus.corpus import Corpus
    from mbay_core.corpus.read import read_corpus
    from mbay_core.errors import MBayError
    from mbay_core.model.base import Model
    from mbay_core.posteriors import Posteriors
    from mbay_core.topics.topics import Topics
    from mbay_core.training.api import extend, train

__all__ = [
    "Classifier",
    "Corpus",
    "MBayError",
    "Model",
    "Posteriors",
    "Topics",
    "extend",
    "read_corpus",
    "train",
]

# Imported on first use, so that `mbay --help` and the first screen do not wait for torch.
_HOMES = {
    "Classifier": "classify.classifier",
    "Corpus": "corpus.corpus",
    "read_corpus": "corpus.read",
    "Model": "model.base",
    "extend": "training.api",
    "train": "training.api",
    "MBayError": "errors",
    "Posteriors": "posteriors",
    "Topics": "topics.topics",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
