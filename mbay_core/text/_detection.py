"""The language of each document: the one given, or else the likeliest in the light of the corpus."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from mbay_core.text._languages import is_placeholder, language_code


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def assign_languages(texts: Sequence[str], given: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A language code and a confidence for each text."""
    codes = np.full(len(texts), "", dtype=object)
    confidence = np.zeros(len(texts), dtype=np.float32)
    for row, (text, spelling) in enumerate(zip(texts, given, strict=True)):
        if not is_placeholder(spelling):
            codes[row], confidence[row] = language_code(spelling) or spelling, 1
        elif any(character.isalpha() for character in text):
            code, confidence[row] = _identifier().classify(text[:400])
            codes[row] = {"arz": "ar", "ary": "ar", "wuu": "zh", "yue": "zh", "zxx": ""}.get(code, code)
    return codes, confidence
