"""Finding, naming and editing topics."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.topics.batch import fit_and_assign
    from mbay_core.topics.carrying import with_documents, with_model
    from mbay_core.topics.levels import Kind, Level
    from mbay_core.topics.naming import Term
    from mbay_core.topics.passages import as_corpus, place_parts
    from mbay_core.topics.quotes import Quote
    from mbay_core.topics.revising import (
        Offer,
        accept,
        add_rows,
        merge_themes,
        offered_topics,
        preview_seed,
        refit,
    )
    from mbay_core.topics.saving import PASSAGES_PART, STEPS_PART, read_passages, read_topics, topic_parts
    from mbay_core.topics.space import Embedding, Points
    from mbay_core.topics.steps import Method
    from mbay_core.topics.tidying import Tidying, split_words
    from mbay_core.topics.topics import Topics, view_of
    from mbay_core.topics.view import TopicView
    from mbay_core.topics.words import RELEVANCE, check_language
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
