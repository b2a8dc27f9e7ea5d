"""Finding, naming and editing themes and topics.

A corpus is cut into `passages` and tokenised once. Its `units`, whole documents or passages, are embedded and
projected into a `space` that is fitted to them. The `codebook`, a clustering and the user's edits, gives any
point its topic. `Topics` holds these together, and `description` says what each topic is about.

As codes, topics learn from `lessons`: `teaching` fits their `rules`, `coding` applies those, and `retaining`
keeps them through other edits. A `code_frame` is their spreadsheet, and `sharing` takes them to other
documents.
"""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.topics.answers import Answer, Answers
    from mbay_core.topics.code_frame import read_code_frame
    from mbay_core.topics.codebook import (
        Claim,
        Codebook,
        Group,
        Level,
        Merge,
        Method,
        Regroup,
        Rename,
        RenameTheme,
        Split,
    )
    from mbay_core.topics.coding import Coding
    from mbay_core.topics.description import (
        centres,
        code_names,
        generality,
        lacks_structure,
        listed,
        name_documents,
        passage_quotes,
        qualities,
        quotes,
        sizes,
        wording,
    )
    from mbay_core.topics.history import before_last_edit
    from mbay_core.topics.lessons import Kind, Lesson
    from mbay_core.topics.mentions import with_main, with_stances
    from mbay_core.topics.offers import (
        Offer,
        name_offers,
        offer_for_documents,
        offer_for_keywords,
        offer_for_passages,
        offers_for_misfits,
    )
    from mbay_core.topics.private import masked_texts, own_masks
    from mbay_core.topics.quoting import Quote
    from mbay_core.topics.rebuilding import with_model
    from mbay_core.topics.revising import (
        merge_themes,
        most_topics,
        refit,
        replaced_by,
        with_documents,
        without_texts,
    )
    from mbay_core.topics.rules import CUT
    from mbay_core.topics.saving import (
        SPACES_PART,
        STEPS_PART,
        read_spaces,
        read_steps,
        spaces_bundle,
        steps_bundle,
    )
    from mbay_core.topics.sharing import SharedCodebook, is_as_saved
    from mbay_core.topics.small_groups import find_small_groups
    from mbay_core.topics.teaching import decide, earlier_waves, from_examples, recoding
    from mbay_core.topics.tidying import Tidying, split_words
    from mbay_core.topics.topics import Topics
    from mbay_core.topics.upgrade import upgrade_topics
    from mbay_core.topics.words import RELEVANCE, checked_language
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
