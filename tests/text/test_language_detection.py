import pickle

import numpy as np
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from mbay_core.errors import MBayError
from mbay_core.text import detection
from mbay_core.text.detection import assign_languages
from mbay_core.text.languages import language_code

SENTENCES = {
    "de": "Die Stadt will im nächsten Jahr zwei neue Schulen bauen.",
    "sv": "Kommunen vill bygga två nya skolor nästa år.",
    "en": "THE TOWN WANTS TO BUILD TWO NEW SCHOOLS",
    "ru": "В следующем году город построит две новые школы.",
    "zh": "市政府計劃明年興建兩所新學校。",
    "ja": "市は来年、新しい学校を二つ建てる予定だ。",
    "ar": "تعتزم المدينة بناء مدرستين جديدتين في العام المقبل.",
    "hi": "शहर में अगले साल दो नए स्कूल बनाए जाएंगे।",
}


def detect(texts):
    return assign_languages(texts, [""] * len(texts))


def test_sentences_are_detected_alone_and_together():
    codes, confidence = detect(list(SENTENCES.values()))
    assert list(codes) == list(SENTENCES) == [detect([text])[0][0] for text in SENTENCES.values()]
    assert (codes.dtype, confidence.dtype) == (object, np.float32)
    assert ((confidence > 0.9) & (confidence <= 1)).all()


def test_serbian_is_kept_apart_from_croatian_in_both_alphabets():
    texts = [
        "Posle dva meseca deca su ponovo u školi, gde im je uvek lepo.",
        "После два месеца деца су поново у школи, где им је увек лепо.",
        "Poslije dva mjeseca djeca su ponovno u školi, gdje im je uvijek lijepo.",
        "V mestu bodo prihodnje leto zgradili dve lepi novi šoli, je povedal župan.",
    ]
    assert list(detect(texts)[0]) == ["sr", "sr", "hr", "sl"]


def test_given_languages_win_and_placeholders_do_not():
    codes, confidence = assign_languages([SENTENCES["de"]] * 4, ["French", "Elvish", "und", " "])
    assert list(codes) == ["fr", "Elvish", "de", "de"]
    assert list(confidence[:2]) == [1, 1]


def test_texts_without_evidence_get_no_language_even_in_a_corpus():
    blank = ["", " \n", "12,345", "😀", "https://example.org/news/today", "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ", "\ud800"]
    codes, confidence = detect(blank + [SENTENCES["de"]] * 20)
    assert list(codes) == [""] * len(blank) + ["de"] * 20
    assert not confidence[: len(blank)].any()


@pytest.mark.parametrize("language", ["de", "sv"])
@pytest.mark.parametrize("given", [False, True])
def test_an_ambiguous_answer_leans_on_the_corpus(language, given):
    texts = ["ja, absolut", *[SENTENCES[language]] * 30]
    assert assign_languages(texts, ["", *[language if given else ""] * 30])[0][0] == language


def test_one_swedish_sentence_among_thousands_of_german_ones_stays_swedish():
    codes, _ = assign_languages([SENTENCES["sv"], *[SENTENCES["de"]] * 5000], ["", *["de"] * 5000])
    assert codes[0] == "sv"


def test_an_ambiguous_word_is_less_sure_than_a_sentence():
    assert detect(["hotel"])[1][0] < 0.7 < detect([SENTENCES["de"]])[1][0]


def test_markup_and_a_foreign_heading_do_not_decide():
    link = '<a href="x">Danke schön</a> https://example.org/the-story-of-the-week @the_weather_channel'
    article = "Please read this message before you print it. " * 15 + SENTENCES["de"] * 100
    assert [detect([text])[0][0] for text in (link, article)] == ["de", "de"]


def test_texts_beyond_the_sample_keep_their_order(monkeypatch):
    monkeypatch.setattr(detection, "_BATCH", 3)
    steps = []
    texts = [text + "!" * copy for copy in range(5) for text in SENTENCES.values()]
    codes, _ = assign_languages(texts, [""] * 40, lambda *step: steps.append(step[1:]))
    assert list(codes) == list(SENTENCES) * 5
    assert steps == sorted(steps) and steps[-1] == (40, 40)


def test_only_a_sure_and_distant_language_contradicts_the_given_one():
    texts = [SENTENCES["de"], SENTENCES["de"], SENTENCES["de"], "Super", ""]
    assert detection.other_languages(texts, ["en", "German", "Elvish", "en", "en"]) == ["de", "", "", "", ""]
    assert detection.other_language(texts, "en") == "de"
    assert detection.other_language(texts[2:], "en") is None


def test_no_texts_and_unequal_lengths():
    assert [len(part) for part in detect([])] == [0, 0]
    with pytest.raises(MBayError, match="2 texts but 1 languages"):
        assign_languages(["a", "b"], ["en"])


def test_batch_scores_equal_py3langids_whose_model_loads_without_pickle(monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    reference = LanguageIdentifier.from_model_file(MODEL_FILE)
    samples = [text.lower().encode() for text in SENTENCES.values()]
    content, lengths = np.frombuffer(b"".join(samples), np.uint8), np.array([len(s) for s in samples])
    scores = detection._count_ngrams(content, lengths).log1p() @ detection._naive_bayes().log_probabilities
    expected = [reference._raw_score(sample) - reference.nb_pc for sample in samples]
    np.testing.assert_allclose(scores[:, :-1], expected, rtol=1e-4)


def test_detected_codes_are_those_that_spellings_give():
    codes = set(detection.detectable_languages()) - {detection.NOT_LANGUAGE, detection.ROMANISED}
    assert {language_code(code) for code in codes} == codes
