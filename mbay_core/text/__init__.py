"""Tokens, languages and vocabularies."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.text.clauses import clause_spans, sentence_spans
    from mbay_core.text.detection import UNCLEAR, are_unclear, assign_languages, load_detector, other_language
    from mbay_core.text.languages import embedding_language, language_code, language_name, stand_in_languages
    from mbay_core.text.personal import find_personal, masked, without_personal
    from mbay_core.text.tokens import tokenize
    from mbay_core.text.word_lists import is_obscene
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
