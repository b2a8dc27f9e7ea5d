"""Other encoders behind the interface of `Model`, to compare MBay with."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.baselines.transformer import for_queries
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
