"""The dashboard and the commands. Only the names below are public: see docs/library.md."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_app.analysis.code_accuracy import code_accuracy, sample_queue
    from mbay_app.analysis.crosstab import Crosstab
    from mbay_app.analysis.crosstab_files import save_crosstab
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
