"""Making MBay models from parallel text or from a teacher, on one machine or under torchrun."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.training.api import extend, train
    from mbay_core.training.cluster import (
        ProcessGroup,
        current_cluster,
        require_one_process,
        under_torchrun,
        working_in,
    )
    from mbay_core.training.defaults import ADAPT_DOCUMENTS, ADAPT_WORDS, EXTEND_EPOCHS, WORDS
    from mbay_core.training.grow import adapt, add_languages
    from mbay_core.training.run import remove_checkpoint
    from mbay_core.training.teacher import TEACHER_LANGUAGES, download_needed, has_extra
    from mbay_core.training.text import language_codes
    from mbay_core.training.torchrun import ClusterStopped, ContactLost, TorchrunCluster
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
