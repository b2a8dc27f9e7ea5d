"""The built-in model on sentences written for this test. The subjects are model-labelled."""

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.overview import mistaken_languages
from mbay_app.cli.console import Tally
from mbay_core import Classifier, Corpus, Model, read_corpus
from mbay_core.assets import starter_folder
from mbay_core.model.posteriors import LOW_COVERAGE

SUBJECTS = {
    "sport": "The team won the football match with a late goal.",
    "money": "The central bank raised interest rates as inflation hit the economy.",
    "health": "Doctors at the hospital treat patients with a new medicine.",
}
SENTENCES = [
    ("de", "money", "Zentralbankzinsen und Inflationserwartungen"),
    ("ru", "health", "Врачами назначены лекарства тяжелобольным пациентам"),
    ("zh", "money", "银行提高利率，经济增长放缓"),
    ("zh", "money", "銀行提高利率，經濟增長放緩"),
    ("ja", "money", "日本銀行は金利を引き上げる"),
    ("ko", "sport", "축구에서는 선수들이 골을 넣었다"),
    ("ko", "health", "병원에서 의사가 환자를 치료했다"),
    ("ar", "sport", "فاز الفريق بمباراة كرة القدم"),
    ("hi", "health", "अस्पताल में डॉक्टर मरीजों का इलाज कर रहे हैं"),
    ("tr", "money", "Merkez bankası faizleri artırdı"),
    ("bn", "sport", "ফুটবল ম্যাচে দল গোল করে জিতেছে"),
    ("ta", "health", "மருத்துவமனையில் நோயாளிகளுக்கு சிகிச்சை"),
    ("sv", "money", "Riksbanken höjer räntan när inflationen stiger"),
    ("el", "sport", "Η ομάδα κέρδισε τον αγώνα ποδοσφαίρου"),
    ("sw", "health", "Madaktari wanawatibu wagonjwa hospitalini kwa dawa mpya"),
    ("th", "money", "ธนาคารกลางขึ้นอัตราดอกเบี้ยเพราะเงินเฟ้อ"),
    ("sr", "health", "Лекари у болници лече пацијенте новим леком"),
]


@pytest.fixture(scope="module")
def starter():
    return Model.load(starter_folder())


def subject_of(starter, text, language):
    known = starter.infer(list(SUBJECTS.values()), "en").mean
    similarity = known @ starter.infer([text], language).mean[0] / np.linalg.norm(known, axis=1)
    return list(SUBJECTS)[similarity.argmax()]


def test_it_has_its_languages_and_stays_small(starter):
    assert " ".join(sorted(starter.languages)) == (
        "ar bg bn ca cs da de el en es et fa fi fr gu he hi hr hu id is it ja kn ko lt lv mk ml mr ms nl no "
        "or pa pl pt ro ru sk sl sr sv sw ta te th tl tr uk ur vi zh"
    )
    sizes = [path.stat().st_size for path in starter_folder().iterdir()]
    assert max(sizes) <= 10_000_000
    assert sum(sizes) <= 95_000_000


@pytest.mark.parametrize(("language", "subject", "text"), SENTENCES)
def test_a_sentence_lands_on_its_subject_in_english(starter, language, subject, text):
    assert subject_of(starter, text, language) == subject
    assert starter.infer([text]).language[0] == language


def test_a_subject_after_600_neutral_words_is_found(starter):
    neutral = "and then it was as they had said that it would be when some of them were there again today "
    endings = {
        "sport": "The tennis champion beat her rival in the final and lifted the trophy of the tournament.",
        "money": "Shares fell on the stock market after investors saw the company's profits and debts.",
        "health": "A vaccine against the disease protected patients from infection in a clinical trial.",
    }
    for subject, ending in endings.items():
        assert subject_of(starter, 30 * neutral + ending, "en") == subject


def test_repeated_filler_hardly_moves_a_document(starter):
    filler = 40 * "would which also that this they very with some from more about other there and "
    alone, padded = starter.infer([SUBJECTS["money"], filler + SUBJECTS["money"]], "en").mean
    assert alone @ padded > 0.7 * np.linalg.norm(alone) * np.linalg.norm(padded)


def test_a_wrong_language_column_is_pointed_out(starter, capsys):
    corpus = Corpus.from_table(pd.DataFrame({"text": list(SUBJECTS.values()), "language": "de"}))
    Tally().add(corpus.table, starter.infer(corpus)).warn_of_low_coverage()
    assert "marked de look like en" in capsys.readouterr().err
    assert mistaken_languages(corpus.table, starter.infer(corpus)) == {"de": "en"}


def test_a_text_that_says_nothing_is_never_sure(starter):
    demo = read_corpus(starter_folder().parent / "demo.csv").table.query("language == 'en'")
    classifier = Classifier().fit(starter.infer(demo["text"].tolist(), "en"), demo["label"])
    documents = starter.infer(["n/a", "no comment", "Thanks", SUBJECTS["sport"]], "en")
    assert (classifier.classify(documents)["status"] == "sure").tolist() == [False, False, False, True]


def test_text_written_as_html_entities_is_detected_and_placed(starter):
    text = "银行提高利率，经济增长放缓"
    plain, encoded = starter.infer([text, text.encode("ascii", "xmlcharrefreplace").decode()]).mean
    assert np.array_equal(plain, encoded)


def test_text_given_the_wrong_language_has_low_coverage(starter):
    swedish = "Regeringen föreslår höjda skatter för att betala skolor och sjukvård nästa år"
    assert (
        starter.infer([swedish], "de").coverage[0]
        < LOW_COVERAGE
        < starter.infer([SUBJECTS["money"]]).coverage[0]
    )
    welsh = "Mae'r llywodraeth yn cynnig codi trethi i dalu am ysgolion y flwyddyn nesaf"
    assert starter.infer([welsh]).note[0] == "the model lacks Welsh (cy)"


def test_serbian_is_placed_alike_in_both_alphabets(starter):
    latin, cyrillic = starter.infer(["Banka je povećala kamate", "Банка је повећала камате"], "sr").mean
    assert np.allclose(latin, cyrillic, atol=1e-4)


def test_only_the_languages_in_use_are_read():
    model = Model.load(starter_folder())
    model.infer(["Regeringen höjer skatten"], "sv")
    assert model.lexicon.in_memory == ("sv",)
    assert "http" not in model.lexicon["ru"].vocabulary.index


def test_words_keep_their_spelling(starter):
    vocabulary = starter.lexicon["de"].vocabulary
    assert [vocabulary.spellings[vocabulary.index[word]] for word in ("grösse", "fussball")] == [
        "Größe",
        "Fußball",
    ]


def test_a_language_can_be_read_without_its_rare_words():
    lexicon = Model.load(device="cpu").lexicon
    unread = lexicon.commonest("fi", 3e-5)["fi"]
    assert "fi" not in lexicon.in_memory
    whole, size = lexicon["fi"], len(unread.vocabulary)
    assert np.exp(whole.bias[size:]).max() < 3e-5 <= np.exp(whole.bias[size - 1])
    for part in (unread, lexicon.commonest("fi", 3e-5)["fi"]):
        assert part.vocabulary.spellings == whole.vocabulary.spellings[:size]
        assert (part.rows == whole.rows[:size]).all()
