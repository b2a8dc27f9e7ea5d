import pytest

from mbay_core.text.clauses import clause_spans, run_spans, sentence_spans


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


def test_runs_end_with_a_sentence_and_cover_the_text():
    text = "One thing, and another thing. " * 20
    runs = cut(lambda own: run_spans(own, 100), text)
    assert len(runs) == 5 and " ".join(runs) == text.strip() and all(run.endswith(".") for run in runs)
    assert run_spans("word " * 50, 100) == [(0, 249)]


def test_clauses_keep_numbers_whole_and_skip_what_has_no_letter():
    text = "Costs 1,299 euros, screen is dim - battery fine\n***\n物流快，包装好"
    assert cut(clause_spans, text) == [
        "Costs 1,299 euros,",
        "screen is dim -",
        "battery fine",
        "物流快，",
        "包装好",
    ]
    assert clause_spans("") == []
