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
