"""The language of each document: the one given, or else the likeliest in the light of the whole corpus.

The corpus is a mixture of languages whose shares are found by EM. A long text outweighs those shares, so a
few Swedish articles among German ones stay Swedish; a short one leans on them. The evidence is byte n-grams
and, where they leave a doubt, whole words.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice

import numpy as np
import pandas as pd
import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from scipy import sparse

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.text.languages import embedding_language, is_placeholder, language_code, speakers
from mbay_core.text.tokens import tokenize, unescaped
from mbay_core.text.vocabulary import Numbering
from mbay_core.text.word_evidence import have_english, vocabularies, word_evidence
from mbay_core.text.word_lists import ROMANISED, is_function_word, romanised_words
from mbay_core.threads import in_parallel, once

_BATCH = 4_000  # texts that are scored at once
_BATCHES_TO_LEARN_FROM = 5  # the most that decide the languages' shares
_EM_STEPS = 20
_WINDOWS = 5  # the stretches of a text that are read
_WINDOW_CHARACTERS = 100
_GLANCE = 64  # bytes

# What is expected of any corpus weighs as much as this many documents, plus this share of the corpus.
_PRIOR_DOCUMENTS = 2.0
_PRIOR_SHARE = 0.2
_FEWEST_SPEAKERS = 100_000  # a rarer language is expected as often as one with so many
_LEAST_CONFIDENCE = 0.1  # below this a text gets no language
# Naive Bayes counts overlapping n-grams as independent, and is far too sure: its scores are divided by
# this times the root of the length in bytes. More lets a corpus swallow short texts in related languages.
_TEMPERATURE = 0.35
_FEWEST_BYTES = 100  # a shorter text counts as this long there, or "OK" would be surely Slovene
_DOUBT = 1e-4  # the words are heard if a second language is this likely, against the first
_WORD_WEIGHT = 0.55  # under 1, as the n-grams have seen the same letters
# Romanised text, such as Hindi in Latin letters, is in no language of the model. Its n-grams are taken for a
# blend of all languages, with a lead in nats for each, since many of those have another script.
_BLEND_LEAD = 0.7
_ROMANISED_SPEAKERS = 100_000_000
_FLOOR = -40  # nats; it keeps float32 clear of subnormal numbers, which are slow to multiply
_ODDS_A_WORD = 50.0  # for or against Serbian, of each word in which it differs from Bosnian
_SURE_ODDS = 1e3  # that another language needs to contradict a given one
_SURE_WORDS = 1.0  # by which its vocabulary must fit better: nats, times the root of the characters
_OWN_WORDS = 0.1  # a text keeps the given language if more than this share are its function words

NOT_LANGUAGE = "zxx"
UNCLEAR = "Unclear (read as English)"  # what users see of `are_unclear`
# The model often takes standard Arabic and Chinese for these varieties, which share most written words.
_WRITTEN_AS = {"ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh"}

# The model takes Serbian in Latin letters for Bosnian or Croatian. They differ in the old vowel yat, here ě,
# which is e in Serbia and je or ije elsewhere, and in a few common words.
_YAT_WORDS = (
    r"(?:prě|poslě|gdě|ovdě|nigdě|uvěk|dvě|vrěme|děo|děte|rěč|lěk|věk|cěo|svět|světu)\b"
    "|děc[aeiou]|dělov|dělu|děvoj|měst|měsec|měr[aeiu]|čověk|lěp|cěn[aeiu]|cěl[aeiou]|rěči|rěk[aeiu]|neděl"
    "|poneděl|sěver|poslědnj|predsědn|uspě|věro|věru|nevěro|priměr|priměn|proměn|zaměn|izměn|ocěn|procěn|rěš"
    "|razumě|viděl|želěl|htěl|živěl|zahtěv|obavěs|obavěš|savět|izvěšt|posět|poběd|osěć|směšt|naměr|uměsto"
    "|umětn|vrědn|slědi|světsk|světl|oděć|lěkar|lěčen|mlěk|pěsm|tělo|věst|sědi|poděl|zvězd|němačk"
)
_SERBIAN = regex.compile(
    rf"\b(?:{_YAT_WORDS.replace('ě', 'e')}|šta\b|hiljad|takođe\b|tokom|opšt|istorij|uslov|milion|evrop)"
)
_NOT_SERBIAN = regex.compile(
    rf"\b(?:{_YAT_WORDS.replace('ě', 'i?je')}|tko\b|tisuć|također|tijekom|opć|povijes|uvjet|milijun|europ)"
)

_MAY_HOLD_MARKUP = ("://", "www.", "@", "<", "&")
_MARKUP = regex.compile(
    r"(?:https?://|www\.)[!-~]+"  # addresses
    r"|(?<![a-z0-9_.+-])[a-z0-9_.+-]*@[a-z0-9_.-]+"  # e-mail and @names
    r"|</?[a-z][^<>]{0,500}>|&#?[a-z0-9]+;"  # HTML
)
_SCRIPTS = (
    "Latin Cyrillic Greek Armenian Georgian Hebrew Arabic Ethiopic Devanagari Bengali Gurmukhi Gujarati "
    "Oriya Tamil Telugu Kannada Malayalam Sinhala Thai Lao Khmer Myanmar Tibetan "
    "Han Hiragana Katakana Hangul"
)
_OTHER_LETTER = regex.compile(r"[^\P{L}a-z]")
_KNOWN_LETTER = regex.compile(
    "[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS.split()) + r"](?<=\p{L})"
)


def assign_languages(
    texts: Sequence[str], given: Sequence[str], progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Give each text a language.

    Args:
        texts: The texts of one corpus.
        given: Each text's language in any spelling, or "" if it is to be detected. A given one wins with
            confidence 1. If it is no known spelling, it is passed on as typed.
        progress: It is called as the texts are read.

    Returns:
        The codes [N], and the probability [N] that each is right. They are "" and 0 if none is detected.
        Romanised text with English words in it gets "en", with the low probability that it is English.
    """
    if len(texts) != len(given):
        raise MBayError(f"There are {len(texts)} texts but {len(given)} languages. Give one for each text.")
    code_of = {each: "" if is_placeholder(each) else language_code(each) or each for each in set(given)}
    codes = np.array([code_of[spelling] for spelling in given], dtype=object)
    confidence = (codes != "").astype(np.float32)
    missing = np.flatnonzero(confidence == 0)
    if len(missing):
        # A hundred times "OK" is one answer, or they would bear each other out.
        distinct = Numbering()
        numbers = [distinct[text] for text, code in zip(texts, codes, strict=True) if not code]
        found, sure = _detect(list(distinct), Counter(codes), progress)
        codes[missing], confidence[missing] = found[numbers], sure[numbers]
    return codes, confidence


def other_languages(texts: Sequence[str], given: Sequence[str]) -> list[str]:
    """Return for each text the language that it is surely in, or "" if that may be the given one.

    Given languages that cannot be detected are trusted, and a close neighbour does not count as another.
    ROMANISED stands for any that is unclear.
    """
    known, others = detectable_languages(), [""] * len(texts)
    codes = {spelling: code for spelling in set(given) if (code := language_code(spelling)) in known}
    glanced = chain.from_iterable(_glance(texts[at : at + _BATCH]) for at in range(0, len(texts), _BATCH))
    suspects = [row for row, code in enumerate(glanced) if codes.get(given[row], code) != code]
    marked, doubted = Counter(given), Counter(given[row] for row in suspects)
    for start in range(0, len(suspects), _BATCH):
        rows = suspects[start : start + _BATCH]
        read = [_windows(texts[row], _WINDOW_CHARACTERS) for row in rows]
        by_words = word_evidence(read, known) / np.sqrt([[len(text) + 1] for text in read])
        by_all = likelihoods([texts[row] for row in rows]) * world_prior()
        for row, odds, words in zip(rows, by_all, by_words, strict=True):
            own, best = known.index(codes[given[row]]), odds.argmax()
            # Any letters look like some language: without known words, the column must mostly hold.
            if words[best] and words[best] > words[own] + _SURE_WORDS:
                needed = _SURE_ODDS
            elif 2 * doubted[given[row]] < marked[given[row]]:
                needed = _SURE_ODDS**2
            else:
                continue
            if odds[best] > needed * odds[own] and not _may_be_in(texts[row], known[own], known[best]):
                is_clear = odds[best] > odds.sum() / 2 and known[best] != NOT_LANGUAGE
                others[row] = known[best] if is_clear else ROMANISED
    return others


def _glance(texts: Sequence[str]) -> list[str]:
    """Guess the languages from a few letters in the middle, which clears most texts many times faster."""
    model = _naive_bayes()
    middles = (text[max(len(text) - _GLANCE, 0) // 2 :][:_GLANCE] for text in texts)
    scores = _scores([middle.lower().encode(errors="ignore")[:_GLANCE] for middle in middles])
    columns = model.language_of_class.argmax(axis=1)[scores[:, :-1].argmax(axis=1)]
    return [model.codes[column] for column in columns.tolist()]


def _may_be_in(text: str, code: str, found: str) -> bool:
    """Say whether `found` is only a close neighbour, or the language of a title or name inside the text."""
    if embedding_language(found, [code]) == code or embedding_language(code, [found]) == found:
        return True
    words = tokenize(_windows(text, _WINDOW_CHARACTERS))
    if found == ROMANISED:  # which names and jargon look like too
        return set(words).isdisjoint(romanised_words())
    own = sum(is_function_word(word, code) and not is_function_word(word, found) for word in words)
    return own > _OWN_WORDS * len(words)


def other_language(texts: Sequence[str], given: str) -> str | None:
    """Return the language that most of the texts are surely in, unless that may be the given one."""
    counts = Counter(other_languages(texts, [given] * len(texts)))
    most = (code for code, count in counts.items() if count > len(texts) / 2)
    return next((code for code in most if code not in ("", ROMANISED)), None)


def are_unclear(codes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Mark the texts that are read as English only for the English words in them."""
    return (codes == "en") & (confidence < _LEAST_CONFIDENCE)


def _detect(texts: list[str], given: Counter[str], progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    languages = np.array(detectable_languages(), dtype=object)
    # In shuffled order the first texts are a fair sample, however the corpus is sorted.
    order = np.random.default_rng(0).permutation(len(texts))

    def evidence() -> Iterator[np.ndarray]:
        progress("Detecting languages", done := 0, len(texts))
        parts = ([texts[row] for row in order[at : at + _BATCH]] for at in range(0, len(texts), _BATCH))
        for found in in_parallel(likelihoods, parts):
            progress("Detecting languages", done := done + len(found), len(texts))
            yield found

    batches = evidence()
    sample = np.concatenate(list(islice(batches, _BATCHES_TO_LEARN_FROM)))
    known = np.array([given[code] for code in languages], dtype=np.float32) * (len(sample) / len(texts))
    first, shares = _fit_mixture(sample, known)
    posteriors = chain([first], (_normalised(batch * shares) for batch in batches))
    english = detectable_languages().index("en")
    decided = [
        (languages[each.argmax(axis=1)], each.max(axis=1), each[:, english].copy()) for each in posteriors
    ]
    codes, confidence, as_english = (
        np.concatenate(own)[np.argsort(order)] for own in zip(*decided, strict=True)
    )
    detected = (codes != NOT_LANGUAGE) & (confidence >= _LEAST_CONFIDENCE)
    if len(rows := np.flatnonzero(codes == ROMANISED)):
        codes[rows], confidence[rows] = "en", as_english[rows]
        detected[rows] = have_english([texts[row] for row in rows])
    return np.where(detected, codes, ""), confidence * detected


def _fit_mixture(likelihood: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return posteriors [N, languages] and unnormalised shares. `known` counts the given languages."""
    documents = known.sum() + np.count_nonzero(likelihood.any(axis=1))
    base = known + world_prior() * np.float32(_PRIOR_DOCUMENTS + _PRIOR_SHARE * documents)
    posterior = _normalised(likelihood * base)
    for _ in range(_EM_STEPS):
        # A text is left out of its own prior: otherwise a lone guess would confirm itself.
        posterior = _normalised(likelihood * (base + (posterior.sum(axis=0) - posterior)))
    return posterior, base + posterior.sum(axis=0)


@cache
def world_prior() -> np.ndarray:
    """Return what to expect of any text: Spanish before Aragonese, by the root of their speakers."""
    counted = [max(speakers(code), _FEWEST_SPEAKERS) for code in detectable_languages()[:-1]]
    weights = np.sqrt([*counted, _ROMANISED_SPEAKERS])
    return (weights / weights.sum()).astype(np.float32)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class _NaiveBayes:
    """An automaton that finds byte n-grams, and the log probability of each n-gram in each class."""

    transitions: np.ndarray
    first_transition: np.ndarray
    ngram_of_state: np.ndarray
    log_probabilities: np.ndarray
    codes: tuple[str, ...]
    language_of_class: np.ndarray


def load_detector() -> None:
    """Read its tables ahead of their use. That takes a second, most of it beside other threads."""
    _naive_bayes()
    vocabularies()


def detectable_languages() -> tuple[str, ...]:
    """Return the codes of the columns of `likelihoods`: NOT_LANGUAGE among them, and ROMANISED last."""
    return _naive_bayes().codes


def likelihoods(texts: Sequence[str]) -> np.ndarray:
    """Return shape [texts, languages], each row up to a factor, and zero for a text without known letters.

    These are py3langid's scores, computed for all texts at once: its own call is many times slower.
    """
    model = _naive_bayes()
    samples = [_sample(text) for text in texts]
    scores, lengths = _scores(samples), np.fromiter(map(len, samples), np.intp, len(samples))
    accented = [not sample.isascii() and bool(_OTHER_LETTER.search(sample.decode())) for sample in samples]
    scores[np.array(accented, bool), -1] = -np.inf  # such a text is not romanised
    scores -= scores.max(axis=1, keepdims=True)
    scores /= _TEMPERATURE * np.sqrt(np.maximum(lengths, _FEWEST_BYTES, dtype=np.float32))[:, None]
    by_language = np.exp(np.maximum(scores, _FLOOR)) @ model.language_of_class
    by_language[lengths == 0] = 0
    _hear_words(by_language, samples)
    _separate_serbian(by_language, samples)
    return by_language


def _scores(samples: list[bytes]) -> np.ndarray:
    lengths = np.fromiter(map(len, samples), np.intp, len(samples))
    counts = _count_ngrams(np.frombuffer(b"".join(samples), np.uint8), lengths)
    np.log1p(counts.data, out=counts.data)
    return counts @ _naive_bayes().log_probabilities


def _hear_words(by_language: np.ndarray, samples: list[bytes]) -> None:
    """Weigh in the vocabularies where the n-grams leave a doubt, or fit no language better than the blend."""
    possible = by_language > _DOUBT * by_language.max(axis=1, keepdims=True)
    if len(rows := np.flatnonzero((possible.sum(axis=1) > 1) | possible[:, -1])):
        words = word_evidence([samples[row].decode() for row in rows], detectable_languages())
        scores = np.log(by_language[rows]) + _WORD_WEIGHT * words
        by_language[rows] = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _FLOOR))


def _separate_serbian(by_language: np.ndarray, samples: list[bytes]) -> None:
    """Share the likelihood of Bosnian, Croatian and Serbian anew. Other languages lose nothing by it."""
    group = [detectable_languages().index(code) for code in ("bs", "hr", "sr")]
    for row in np.flatnonzero(by_language[:, group[:2]].sum(axis=1) > 1e-3):  # in Latin letters
        bosnian, croatian, serbian = before = by_language[row, group]
        text = samples[row].decode()
        lead = np.clip(len(_SERBIAN.findall(text)) - len(_NOT_SERBIAN.findall(text)), -3, 3)
        after = np.array([bosnian, croatian, max(serbian, bosnian) * _ODDS_A_WORD**lead])
        by_language[row, group] = after * (before.max() / after.max())


def _sample(text: str) -> bytes:
    """Read windows spread over the text, so that the cost is bounded and a heading does not decide."""
    text = unescaped(text)
    width, wanted = _WINDOW_CHARACTERS, _WINDOWS * _WINDOW_CHARACTERS
    prose = _prose(text, 2 * width)
    # Where markup or blanks fill the text, narrow windows may hold too little else.
    if len(text) > 2 * wanted and ("<" in text or len(prose) < 1.5 * wanted):
        prose = _prose(text, 20 * width)
    text = unicodedata.normalize("NFKC", _windows(prose, width))
    return f" {text} ".encode(errors="ignore") if _KNOWN_LETTER.search(text) else b""


def _prose(text: str, width: int) -> str:
    # The model knows capitals, but Headlines Written Like This mislead it.
    text = _windows(text, width).replace("İ", "i").lower()
    if any(mark in text for mark in _MAY_HOLD_MARKUP):
        text = _MARKUP.sub(" ", text)
    return " ".join(text.split())


def _windows(text: str, width: int) -> str:
    if len(text) <= _WINDOWS * width:
        return text
    stride = len(text) // _WINDOWS
    margin = (stride - width) // 2
    return " ".join(text[start : start + width] for start in range(margin, _WINDOWS * stride, stride))


def _count_ngrams(content: np.ndarray, lengths: np.ndarray) -> sparse.csr_array:
    """Step all texts, which `content` holds end to end, through the automaton together."""
    model = _naive_bayes()
    starts = (np.cumsum(lengths) - lengths)[np.argsort(-lengths)]
    still_running = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
    state = np.zeros(len(lengths), np.intp)
    visited = np.empty(len(content), np.intp)
    for step, running in enumerate(still_running):
        position = starts[:running] + step
        state = model.transitions[model.first_transition[state[:running]] + content[position]]
        visited[position] = state
    ngrams = model.ngram_of_state[visited]
    found = ngrams >= 0
    ends = np.append(0, np.cumsum(found))[np.append(0, np.cumsum(lengths))]
    shape = (len(lengths), len(model.log_probabilities))
    uses = sparse.csr_array((np.ones(ends[-1], np.float32), ngrams[found], ends), shape=shape)
    # The product adds up an n-gram's uses, without the sorting that `sum_duplicates` needs.
    return uses @ sparse.eye_array(shape[1], dtype=np.float32, format="csr")


@once
def _naive_bayes() -> _NaiveBayes:
    # From 0.4 on, py3langid keeps its model as plain arrays and reads them with allow_pickle=False.
    source = LanguageIdentifier.from_model_file(MODEL_FILE)
    of_class = [_WRITTEN_AS.get(code) or language_code(code) or code for code in source.nb_classes]
    language, codes = pd.factorize(np.array([*of_class, ROMANISED]))
    table = np.empty((len(source.nb_ptc), len(language)), np.float32)
    table[:, :-1] = source.nb_ptc
    for part in np.array_split(table, 20):  # to spare a copy of it all
        part[:, -1] = np.log(np.exp(part[:, :-1]).mean(axis=1)) + _BLEND_LEAD
    return _NaiveBayes(
        transitions=np.asarray(source.tk_nextmove),
        first_transition=np.asarray(source.tk_row, dtype=np.intp) * 256,
        ngram_of_state=np.asarray(source.tk_output, dtype=np.int32),
        log_probabilities=table,
        codes=tuple(codes.tolist()),
        language_of_class=np.diag(1 / np.bincount(language)).astype(np.float32)[language],
    )
