import pandas as pd
import pytest

from mbay_app.analysis.overview import document_report, embedded_as_neighbours
from mbay_core import Corpus, Model
from mbay_core.model.posteriors import unit
from mbay_core.text import UNCLEAR, are_unclear, assign_languages
from mbay_core.text.word_lists import is_function_word

ENGLISH = [
    "The battery is empty by noon",
    "My parcel was delivered a week late",
    "The camera takes blurred photos",
    "Nobody answers when I call the shop",
]
HINDI = [
    "iski battery ek din bhi nahi chalti hai",
    "mera parcel bahut der se deliver hua",
    "camera se photo saaf nahi aati hai",
]
LACKING = {
    "so": "Baytariga taleefanku si dhakhso ah ayuu u dhammaadaa, mana jecli",
    "st": "Betri ea mohala ona e fela kapele haholo mme ha ke e rate ho hang",
    "af": "Die battery hou nie baie lank nie en ek is glad nie tevrede nie",
    "pcm": "Dis phone no dey work at all, una don collect my money and I no fit use am",
}


def detect(texts):
    return assign_languages(texts, [""] * len(texts))


def test_short_answers_take_the_language_of_their_survey_however_often_they_come():
    codes, _ = detect([*ENGLISH, *["OK", "No", "Good", "Top", "set alarm for 7 am"] * 200])
    assert set(codes) == {"en"}


def test_a_language_that_the_starter_lacks_is_still_named_among_english_texts():
    codes, _ = detect(
        [*LACKING.values(), *(f"{text} ({number})" for text in ENGLISH for number in range(50))]
    )
    assert list(codes[: len(LACKING)]) == list(LACKING)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("vi", "san pham rat tot nhung giao hang hoi cham"),
        ("cs", "zbozi prislo pozde a krabice byla rozbita"),
    ],
)
def test_a_text_typed_without_its_accents_keeps_its_language(code, text):
    assert detect([text, *ENGLISH])[0][0] == code


@pytest.mark.parametrize("others", [[], ENGLISH])
def test_romanised_hindi_is_read_as_english_without_confidence(others):
    assert are_unclear(*detect([*HINDI, *others])).tolist() == [True] * 3 + [False] * len(others)


def test_romanised_text_without_an_english_word_gets_no_language():
    assert detect(["mujhe yeh bilkul pasand nahi aaya", *ENGLISH])[0][0] == ""


def test_romanised_hindi_lies_by_its_english_words_and_is_shown_as_unclear():
    model, corpus = Model.load(), Corpus.from_table(pd.DataFrame({"text": [*HINDI, *ENGLISH]}))
    posteriors = model.infer(corpus)
    directions = unit(posteriors.mean)
    assert (directions[:3] @ directions[3:].T).argmax(axis=1).tolist() == [0, 1, 2]
    assert document_report(corpus, posteriors)["language"].tolist() == [UNCLEAR] * 3 + ["English"] * 4
    assert embedded_as_neighbours(corpus.table, posteriors, model.languages) == {("", "en"): 3}
    bare, padded = model.infer(["battery", "battery ki hai tha"], "en").mean
    assert bare == pytest.approx(padded, abs=1e-5)


def test_romanised_function_words_name_no_topic():
    words = ["hai", "Bahut", "ki", "battery", "ton", "naan"]
    assert [word for word in words if is_function_word(word, "en")] == words[:3]
