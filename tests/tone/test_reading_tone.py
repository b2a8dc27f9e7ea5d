"""The bundled model of tone, through the library and the commands."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from typer.testing import CliRunner

from mbay_app.cli.main import cli
from mbay_core import MBayError, Tone, Topics, read_corpus
from mbay_core.assets import assets_folder
from mbay_core.model.language import LanguageModel
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.tone import TONES, pooled, tones_of
from mbay_core.tone.sequences import MARKS, Sequences
from tests.benchmarks._data import labelled

NEGATED = {
    "en": ("The chair is comfortable.", "The chair isn't comfortable."),
    "de": ("Das Essen war gut.", "Das Essen war nicht gut."),
    "fr": ("Je recommande ce magasin.", "Je ne recommande pas ce magasin."),
    "ru": ("Мне понравился этот отель.", "Мне не понравился этот отель."),
    "tr": ("Bu ürün iyi.", "Bu ürün iyi değil."),
    "hi": ("खाना अच्छा था।", "खाना अच्छा नहीं था।"),
    "zh": ("我喜欢这家店。", "我不喜欢这家店。"),
    "ja": ("このホテルは良いです。", "このホテルは良くないです。"),
}


def mbay(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def _with_the_starter(monkeypatch):
    monkeypatch.delenv("MBAY_MODEL", raising=False)


def test_it_fits_the_starter_and_takes_under_five_megabytes(tone):
    assert sum(path.stat().st_size for path in (assets_folder() / "tone").glob("*.*")) < 5e6
    assert len(tone.model.languages) > 50


@pytest.mark.parametrize("code", NEGATED)
def test_negation_turns_praise_into_a_complaint(tone, code):
    assert tone.predict(NEGATED[code], code)["tone"].tolist() == ["positive", "negative"]


def test_questions_requests_and_facts_are_neutral(tone):
    texts = ["Do you deliver on Saturdays?", "Bitte ändern Sie meine Adresse.", "La tienda está en Madrid."]
    assert set(tone.predict(texts)["tone"]) == {"neutral"}


def test_emoji_count_after_a_full_stop_and_alone(tone):
    fact = "It came on Tuesday."
    texts = [fact, f"{fact} 😡", f"{fact}👍🏽", f"{fact}\n:(", "😍", "👎👎"]
    assert tone.predict(texts)["tone"].tolist() == ["neutral", *["negative", "positive"] * 2, "negative"]


@pytest.mark.parametrize(
    "text", ["👍 Great hotel. 👎 Awful wifi", "Great hotel. 👎 Awful wifi", "Great hotel. 👍 Awful wifi. 👎"]
)
def test_an_emoji_between_two_clauses_turns_neither(tone, text):
    passages = tone.passages([text], np.array(["en"]))
    assert tones_of(passages, passages).tolist() == ["positive", "negative"]


def test_a_paragraph_of_a_long_text_has_its_own_tone(tone):
    rant, praise = "The wifi was terrible and slow. " * 9 + "\n", "The breakfast was wonderful. " * 9 + "\n"
    passages = tone.passages([rant + praise + 5 * rant], np.array(["en"]))
    spans = pd.DataFrame({"row": 0, "start": [0, len(rant)], "end": [len(rant), len(rant + praise)]})

    assert tones_of(spans, passages).tolist() == ["negative", "positive"]


def test_tokens_keep_their_order_and_times_are_no_emoticons(starter):
    found = Sequences.of(["not good, at 10:(30 ok?", "", "so/so :)"], "en", starter.lexicon.counter("en"))
    names = [*MARKS, *(starter.lexicon["en"].vocabulary.words[own] for own in found.words.indices)]

    assert " ".join(names[token] for token in found.tokens) == "not good pause at ok question so so glad"
    assert found.lengths.tolist() == [6, 0, 3]


def test_a_document_without_a_tone_keeps_its_row_and_says_why(tone):
    found = tone.predict(["", "Superb!", "ሰላም ዓለም እንዴት ነህ", "12345"], ["en", "en", "am", "en"])

    assert found["note"].tolist() == [
        "no text",
        "",
        "the model lacks Amharic (am)",
        "no word that the model knows",
    ]
    assert found["tone"].notna().tolist() == found["negative"].notna().tolist() == [False, True, False, False]
    assert tone.predict(["12345", "Sehr gut, danke"], ["th", "de"])["tone"].isna().tolist() == [True, False]
    assert tone.predict([]).columns.tolist() == ["language", "tone", *TONES, "note"]


def test_a_texts_tone_does_not_depend_on_the_others(tone, hotels):
    table = hotels.corpus.table
    together = tone.predict(hotels.corpus)[list(TONES)].to_numpy()
    backwards = tone.predict(table[["text", "language"]][::-7])[list(TONES)].to_numpy()

    np.testing.assert_allclose(backwards, together[::-7], atol=1e-4)
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-5)


def test_each_mention_has_a_tone_of_its_own(starter, hotels):
    texts = [*hotels.corpus.table["text"], "Lovely, friendly staff, but the bathroom was filthy."]
    topics = Topics.fit(starter, texts)
    last = topics.mentions(tone=True).query(f"row == {len(texts) - 1}")

    said = {texts[-1][start:end]: own for start, end, own in last[["start", "end", "tone"]].to_numpy()}
    assert said["friendly staff,"] == "positive" and said["but the bathroom was filthy."] == "negative"
    assert topics.mentions().columns.tolist() == ["row", "start", "end", "topic"]


def test_facts_do_not_cancel_an_opinion_and_the_stronger_side_wins():
    rows = [(0, 0, 5, 0.9, 0.1, 0), *((0, at, at + 5, 0, 1, 0) for at in (5, 10, 15))]
    rows += [(2, 0, 5, 0.6, 0.4, 0), (2, 5, 9, 0, 0.05, 0.95)]
    passages = pd.DataFrame(rows, columns=["row", "start", "end", *TONES])
    spans = pd.DataFrame(
        [(0, 0, 20), (0, 5, 20), (1, 0, 9), (2, 0, 5), (2, 0, 9)], columns=["row", "start", "end"]
    )

    assert tones_of(spans, passages).codes.tolist() == [0, 1, -1, 0, 2]
    np.testing.assert_allclose(pooled(passages[:1], np.array([0]), 1), [[0.9, 0.1, 0]])


def test_added_languages_and_words_are_read(starter):
    dutch, english = starter.lexicon["nl"], starter.lexicon["en"]
    words, like = english.vocabulary, english.vocabulary.index["terrible"]
    longer = LanguageModel(
        Vocabulary([*words.words, "zzgrotty"], [*words.spellings, "zzgrotty"]),
        *(np.concatenate([own, own[[like]]]) for own in (english.bias, english.rows, english.groups)),
    )
    grown = starter.with_languages({"af": dutch, "en": longer}, {"step": "add-language"})

    found = Tone.load(grown).predict(
        ["Die kos was baie goed", "Die kos was nie goed nie", "zzgrotty"], ["af", "af", "en"]
    )
    assert found["tone"].tolist()[::2] == ["positive", "negative"] and found["language"][1] == "af"


def test_other_models_are_refused(starter, toy_model, tiny):
    english = starter.lexicon["en"]
    turned = LanguageModel(english.vocabulary, english.bias, english.rows[:, ::-1].copy(), english.groups)
    for model in (toy_model, starter.with_languages({"en": turned}, {}), type(starter).load(f"st:{tiny}")):
        with pytest.raises(MBayError, match="Tone needs the built-in starter"):
            Tone.load(model)


def test_the_command_writes_a_row_for_each_document(tmp_path, toy_model_folder):
    docs, out = tmp_path / "in.csv", tmp_path / "out.csv"
    docs.write_text("id,text\na,The food was awful\nb,\nc,Das Zimmer war wunderbar\n", encoding="utf-8")
    mbay("tone", docs, "--out", out)

    found = pd.read_csv(out)
    assert found.columns.tolist() == ["id", "language", "tone", *TONES, "note", "source"]
    assert found["tone"].fillna("").tolist() == ["negative", "", "positive"]
    with pytest.raises(MBayError, match="Tone needs"):
        mbay("tone", docs, "--out", out, "--model", toy_model_folder)


def test_topics_have_tone_for_feedback_and_for_news_only_on_request(tmp_path):
    feedback, news = (assets_folder() / name for name in ("demo-feedback.csv", "demo.csv"))
    for docs, flags, shown in ((feedback, [], True), (news, [], False), (news, ["--tone"], True)):
        said = mbay("topics", docs, "--out", tmp_path, *flags).output
        mentions, themes = (pd.read_csv(tmp_path / name) for name in ("mentions.csv", "themes.csv"))

        assert mentions["tone"].notna().mean() == shown
        assert ("negative_share" in themes) == shown != ("tone is left out" in said)
        assert (
            "gives each sentence and clause a tone" in (tmp_path / "report.html").read_text("utf-8")
        ) == shown
        if docs == feedback:
            whole = Tone.load().predict(read_corpus(docs))["tone"]
            assert pd.read_csv(tmp_path / "documents.csv")["tone"].tolist() == whole.tolist()


def test_working_in_chunks_changes_no_table(tmp_path, monkeypatch):
    comments = pd.read_csv(assets_folder() / "demo-feedback.csv")
    comments.loc[100:199, "text"] = ""  # a whole chunk without a passage
    comments.loc[400:, "label"] = "late"
    comments.to_csv(tmp_path / "in.csv", index=False)
    for chunk in (100, 1000):
        monkeypatch.setattr("mbay_app.cli.topic_files._CHUNK", chunk)
        mbay("topics", tmp_path / "in.csv", "--with-text", "--out", tmp_path / str(chunk))

    assert "negative_share" in pd.read_csv(tmp_path / "100" / "themes.csv")
    for name in ("documents.csv", "mentions.csv", "themes.csv", "topics.csv"):
        assert (tmp_path / "100" / name).read_bytes() == (tmp_path / "1000" / name).read_bytes()


def test_reviews_and_requests_that_it_was_not_trained_on(tone, shared_data):
    reviews = labelled(shared_data, "phones").query(
        "split == 'train' and sentiment in ['negative', 'positive']"
    )
    found = tone.predict(reviews[["text", "language"]])
    reviews = reviews.assign(said=np.where(found["positive"] > found["negative"], "positive", "negative"))
    for _, own in reviews.groupby("language"):
        assert balanced_accuracy_score(own["sentiment"], own["said"]) > 0.85

    requests = labelled(shared_data, "xsid").query("split == 'train'")
    assert (tone.predict(requests[["text", "language"]])["tone"] == "neutral").mean() > 0.8
