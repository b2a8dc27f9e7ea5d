"""New languages and new words without parallel text, from the teacher's vectors."""

import warnings
from collections.abc import Collection

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io.corpus import Corpus
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.model.posteriors import unit
from mbay_core.model.thinning import thinned_bias
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import language_name
from mbay_core.text.tokens import tokenize
from mbay_core.text.vocabulary import Vocabulary, most_frequent, tally_texts
from mbay_core.training.defaults import ADAPT_DOCUMENTS, ADAPT_WORDS, WORDS
from mbay_core.training.shaping import nearest_rows, standardised, teacher_map
from mbay_core.training.teacher import LABSE, TEACHER_LANGUAGES, Teacher, require_extra
from mbay_core.training.text import Warn, language_codes
from mbay_core.training.word_lists import has_word_list, in_both_alphabets, listed_vocabulary, teacher_words

_WORDS_FOR_A_MAP = 3000  # in each of three languages, if the model stores no map for the teacher
_KNOWN_WORDS = 10_000  # the model's words among which a new word's translations are sought
_WORDS_FOR_AN_OFFSET = 400  # known words that show where the teacher puts a language as a whole
_CORPUS_SHARE = 0.15  # a corpus's own words are rarer in the language at large
_TELLING_LENGTH = 0.75  # the quantile of the rows' lengths that a new name can reach


def add_languages(
    model: MBay,
    languages: Collection[str],
    corpus: Corpus | None = None,
    *,
    vocabulary_size: int = WORDS,
    progress: Progress = silent,
    teacher: Teacher | None = None,
) -> MBay:
    """Return a new model with languages that LaBSE knows. A `corpus` supplies words and their spellings."""
    codes = language_codes(languages)
    for code in codes:
        if code in model.languages:
            raise MBayError(f"The model already has {language_name(code)} ({code}).")
        if code not in TEACHER_LANGUAGES:
            raise MBayError(
                f"The teacher does not know {language_name(code)} ({code}). Add it from parallel text with "
                f"`mbay extend`. It can add: {', '.join(sorted(TEACHER_LANGUAGES - set(model.languages)))}."
            )
    teacher = teacher or _teacher_of(model)
    texts = {} if corpus is None else _texts_by_language(corpus)
    for code in codes:
        if code not in texts and not has_word_list(code):
            raise MBayError(
                f"There is no word list for {language_name(code)} ({code}). "
                f"Give documents in it to take the words from (--text DOCS)."
            )
    teacher.fetch(progress)
    projection = _projection(model, teacher, progress)
    pivot = model.lexicon["en" if "en" in model.languages else model.languages[0]]
    known = pivot.rows - _frequency(pivot.bias, model) @ pivot.rows
    length = np.sqrt(_frequency(pivot.bias, model) @ (known**2).sum(axis=1))
    parts, common = {}, known[:_KNOWN_WORDS]
    for code in codes:
        progress(f"Listing words: {code}", 0, 0)
        counts, spellings = tally_texts(texts.get(code, []), code)
        extra = {} if has_word_list(code) else teacher_words(teacher, code, counts)
        vocabulary, bias = listed_vocabulary(code, vocabulary_size, teacher, counts, spellings, extra)
        vectors = teacher.encode(vocabulary.spellings, progress, f"Encoding words: {code}")
        frequency = _frequency(bias, model)
        rows = standardised(vectors @ projection, frequency)
        rows += standardised(nearest_rows(rows, common, common), frequency)
        rows = length * standardised(rows, frequency)
        if code == "sr":
            vocabulary, indices = in_both_alphabets(vocabulary)
            bias, rows = bias[indices], rows[indices]
        parts[code] = LanguageModel.of(vocabulary, bias, rows)
    return model.with_languages(parts, {"step": "add-language", "languages": codes})


def adapt(
    model: MBay,
    corpus: Corpus,
    *,
    least_documents: int = ADAPT_DOCUMENTS,
    most_words: int = ADAPT_WORDS,
    progress: Progress = silent,
    warn: Warn = warnings.warn,
    teacher: Teacher | None = None,
) -> MBay:
    """Return a new model that also has the corpus's frequent unknown words, up to `most_words` a language."""
    teacher = teacher or _teacher_of(model)
    projection = _projection(model, teacher, progress)
    parts = {}
    for code, texts in _texts_by_language(corpus).items():
        if code not in model.languages:
            warn(f"The model lacks {language_name(code)}, so its {len(texts):,} documents add no words.")
            continue
        part = model.lexicon[code]
        progress(f"Finding unknown words: {code}", 0, 0)
        used_in = _unknown_words(texts, code, part.vocabulary)
        words = most_frequent(
            {word: len(rows) for word, rows in used_in.items()}, most_words, least_documents
        )
        if not words:
            continue
        counts, spellings = tally_texts(texts, code)
        words = [word for word in words if word in spellings]
        spelled = [spellings[word] for word in words]
        # The teacher has never met most names of products and drugs; the documents that use them tell more.
        rows = _from_documents(model, code, texts, [used_in[word] for word in words])
        if code in TEACHER_LANGUAGES:
            # The teacher's rows are measured from its mean over a sample of the language's known words.
            sample = part.vocabulary.spellings[:: max(1, len(part.bias) // _WORDS_FOR_AN_OFFSET)]
            taught = teacher.encode(sample + spelled, progress, f"Encoding words: {code}") @ projection
            rows += (taught[len(sample) :] - taught[: len(sample)].mean(axis=0)) / 2
        shares = np.array([counts[word] for word in words]) / max(counts.total(), 10**5)
        bias = np.log(_CORPUS_SHARE * shares)
        parts[code] = LanguageModel.of(
            Vocabulary(part.vocabulary.words + words, part.vocabulary.spellings + spelled),
            np.concatenate([part.bias, bias]),
            np.vstack([part.rows, rows]),
        )
    if not parts:
        raise MBayError(
            f"No word that the model lacks is in {least_documents} documents or more: nothing to add."
        )
    added = {code: len(part.bias) - len(model.lexicon[code].bias) for code, part in parts.items()}
    return model.with_languages(parts, {"step": "adapt", "words": added})


def _teacher_of(model: MBay) -> Teacher:
    require_extra()
    return Teacher(LABSE, model.device.type)


def _frequency(bias: np.ndarray, model: MBay) -> np.ndarray:
    return np.exp(thinned_bias(bias, model.settings))


def _texts_by_language(corpus: Corpus) -> dict[str, list[str]]:
    usable = corpus.table.assign(text=corpus.own_texts)[corpus.table["note"] == ""]
    codes, _ = assign_languages(usable["text"].tolist(), usable["language"].tolist())
    return {code: usable["text"][codes == code].tolist() for code in dict.fromkeys(codes) if code}


def _projection(model: MBay, teacher: Teacher, progress: Progress) -> np.ndarray:
    """Return the map from teacher vectors to rows of T: the stored one, or one fitted to common words."""
    if "teacher_map" in model.shared and model.about.get("teacher") == teacher.name:
        return model.shared["teacher_map"]
    known = [code for code in model.languages if code in TEACHER_LANGUAGES][:3]
    if not known:
        raise MBayError(f"The teacher knows none of this model's languages ({', '.join(model.languages)}).")
    parts, common = [model.lexicon[code] for code in known], slice(_WORDS_FOR_A_MAP)
    taught = [
        (p.vocabulary.spellings[common], p.rows[common], _frequency(p.bias[common], model)) for p in parts
    ]
    return teacher_map(teacher, taught, progress)


def _unknown_words(texts: list[str], code: str, vocabulary: Vocabulary) -> dict[str, list[int]]:
    used_in: dict[str, list[int]] = {}
    for number, text in enumerate(texts):
        for word in set(tokenize(text, code)).difference(vocabulary.index):
            used_in.setdefault(word, []).append(number)
    return used_in


def _from_documents(model: MBay, code: str, texts: list[str], used_in: list[list[int]]) -> np.ndarray:
    """Return rows that point where each word's documents do, as long as a telling word's if they agree."""
    part = model.lexicon[code]
    centre = _frequency(part.bias, model) @ part.rows
    directions = unit(model.lexicon.evidence(texts, code).matrix @ (part.rows - centre))
    length = np.quantile(np.linalg.norm(part.rows - centre, axis=1), _TELLING_LENGTH)
    pointing = np.array([directions[rows].mean(axis=0) for rows in used_in]).reshape(-1, model.dim)
    return centre + length * pointing
