"""Tokens, languages and vocabularies."""

from typing import TYPE_CHECKING

from mbay_core.lazy import lazy_exports

if TYPE_CHECKING:
    from mbay_core.text.clauses import passage_spans, run_spans
    from mbay_core.text.detection import assign_languages, other_language
    from mbay_core.text.languages import language_code, language_name, placing_language, stand_in_languages
    from mbay_core.text.tokens import tokenize
else:
    __getattr__, __dir__, __all__ = lazy_exports(__file__)
