import pytest

from mbay_core.text.clauses import passage_spans, sentence_spans


def cut(spans, text):
    return [text[start:end] for start, end in spans(text)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid 3.50 at shop.example.", "Why?!", "“Too much.”"],
        ["Sie kam am 3. Mai, z. B. per Post.", "Gut…"],
        ["बैटरी अच्छी है।", "कैमरा खराब है।"],
        ["هل وصل الطلب؟", "لم يصل بعد."],
        ["แบตเตอรี่ใช้งานได้นานมาก", "กล้องถ่ายรูปไม่ชัด"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert cut(sentence_spans, " ".join(sentences)) == sentences


def test_no_space_is_needed_where_people_type_none():
    assert cut(sentence_spans, "电池很好。屏幕太暗！") == ["电池很好。", "屏幕太暗！"]
    assert cut(sentence_spans, "It came late.The box was wet") == ["It came late.", "The box was wet"]


@pytest.mark.parametrize(
    "clauses",
    [
        ["Lovely staff,", "filthy room"],
        ["I think that it is the best phone that I know", "but the screen is dim."],
        ["Ich finde, dass es das beste Handy ist, das ich kenne,", "der Bildschirm ist dunkel."],
        ["Думаю, что это лучший телефон, который я знаю,", "но экран тусклый."],
        ["Le téléphone est rapide", "mais l'écran est sombre."],
        ["私が買った電話は、速いですが、", "画面が暗いです。"],
        ["我买的是 Nord 2，", "但屏幕很暗。"],
    ],
)
def test_languages_are_cut_between_their_points_and_not_at_grammatical_commas(clauses):
    assert cut(passage_spans, " ".join(clauses)) == clauses


def test_one_more_clause_does_not_halve_the_passages():
    for sentences in (6, 7, 11):
        passages = cut(passage_spans, "The bed was soft, the room was loud. " * sentences)
        assert len(passages) == 12
        assert not any("." in passage[:-1] for passage in passages)


def test_a_text_is_long_by_what_it_says_and_not_by_its_characters():
    translations = ["The screen is much too dark. ", "屏幕实在是太暗了呀。", "画面があまりにも暗すぎます。"]
    assert [len(passage_spans(text * 45)) for text in translations] == [12] * 3
    assert [len(passage_spans(text * 115)) for text in translations] == [4] * 3


def test_a_long_text_is_cut_into_runs_of_sentences():
    for repeats, count in ((20, 12), (200, 7)):
        text = "One thing, and another thing. " * repeats
        runs = cut(passage_spans, text)
        assert (
            len(runs) == count and " ".join(runs) == text.strip() and all(run.endswith(".") for run in runs)
        )
    assert passage_spans("word " * 500) == [(0, 2499)]


@pytest.mark.parametrize(
    "text", ["One sentence of a long text. " * 200, "这是一个很长的句子。" * 300, "line\r\n" * 900]
)
def test_paragraphs_lose_nothing(text):
    paragraphs = cut(lambda own: passage_spans(own, paragraphs=True), text)
    assert len(paragraphs) > 3
    assert "".join("".join(paragraphs).split()) == "".join(text.split())


def test_punctuation_inside_markup_cuts_nothing():
    clauses = ["It didn&#39;t work,", "see https://example.org/a?b=1,c.", "<a title='x, y'>Bad</a>"]
    assert cut(passage_spans, " ".join(clauses)) == clauses


def test_an_e_mail_address_is_not_cut():
    clauses = ["Write to Anna.Maria.Keller@Example.Org.", "Thanks"]
    assert cut(passage_spans, " ".join(clauses)) == clauses


def test_clauses_keep_numbers_whole_and_skip_what_has_no_letter():
    text = "Costs 1,299 euros, screen is dim - battery fine\n***\n物流快，包装好"
    assert cut(passage_spans, text) == [
        "Costs 1,299 euros,",
        "screen is dim -",
        "battery fine",
        "物流快，",
        "包装好",
    ]
    assert passage_spans("") == []
