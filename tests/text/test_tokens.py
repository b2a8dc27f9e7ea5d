import unicodedata
from collections import Counter

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from mbay_core.text.bulk import count_folded
from mbay_core.text.tokens import fold, locate, tokenize
from mbay_core.text.vocabulary import Vocabulary, WordCounter, tally_texts


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("आधुनिक मानक हिन्दी", ["आधुनिक", "मानक", "हिन्दी"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("Größe été", ["grösse", "été"]),
        ("İstanbul ISTANBUL", ["istanbul", "istanbul"]),
        ("می\u200cخواهم بروم", ["می\u200cخواهم", "بروم"]),
        ("الْكِتَابُ", ["الكتاب"]),
        ("м'яч м’яч", ["мяч", "мяч"]),
        ("l'économie", ["l", "économie"]),
        ("我喜欢足球比赛", ["我", "喜欢", "足球", "比赛"]),
        ("日本銀行は金利を引き上げる", ["日本", "銀行", "は", "金利", "を", "引き上げる"]),
        ("ฉันชอบดูฟุตบอล", ["ฉัน", "ชอบ", "ดู", "ฟุตบอล"]),
        ("น้ำมันทำให้ราคาสำคัญ", [fold(word) for word in ("น้ำมัน", "ทำให้", "ราคา", "สำคัญ")]),
        ("if a<b and c>d or <script>", ["if", "a", "b", "and", "c", "d", "or", "script"]),
        ("IBM은 2024년", ["ibm", "은", "년"]),
        ("5G and covid19, not 2024 or 😀", ["5g", "and", "covid19", "not", "or"]),
    ],
)
def test_words_are_whole_in_every_script(text, words):
    assert tokenize(text) == words


@pytest.mark.parametrize(
    "untidy",
    [
        unicodedata.normalize("NFD", "l'été du Fußball & café"),
        "ｌ'été ｄｕ Ｆｕßｂａｌｌ ＆ café",
        '<div style="color: black"><P>l\'été du</P><br/>Fußball <a href="http://a.example">café</a></div>',
        "l'été du Fußball & café info@football.example Www.football.example",
        "l'été du Fuß\u00adball & ca\u00adfé",
        "l&#39;&eacute;t&eacute; du Fu&szlig;ball &amp; caf&amp;eacute;",
        "l’été\u00a0du FUSSBALL™ & café",
        "\ufeffl'été https://example.org/sport?page=news du\u200bFußball & café www.example.org/politics",
    ],
)
def test_untidy_text_gives_the_words_of_the_clean_one(untidy):
    assert tokenize(untidy) == ["l", "été", "du", "fussball", "café"]


def test_traditional_chinese_is_simplified_and_japanese_is_not():
    assert tokenize("經濟發展", "zh") == tokenize("经济发展", "zh") == ["经济", "发展"]
    assert tokenize("銀行", "ja") == ["銀行"]


def test_words_are_shown_as_people_spell_them():
    counts, spellings = tally_texts(["Die Größe der Größe, die GRÖSSE.", "Die NATO"], "de")
    assert counts["grösse"] == 3
    assert [spellings[word] for word in ("grösse", "nato", "die")] == ["Größe", "NATO", "die"]


def test_words_are_found_in_the_original_text():
    text = "see http://a.example/ball Fuß\u00adball, caf&eacute; 臺灣經濟"
    spans = locate(text, tokenize(text, "zh"), "zh")
    assert [text[start:end] for start, end in spans] == [
        "see",
        "Fuß\u00adball",
        "caf&eacute;",
        "臺灣",
        "經濟",
    ]


def counted(words, text, **options):
    counts = WordCounter(Vocabulary(words, words), "").count([text], **options)
    return dict(zip(words, counts.matrix.toarray()[0].tolist(), strict=True)), counts.coverage[0]


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("Fußballverein", {"fussball": 8 / 14, "verein": 6 / 14}),
        ("правительством", {"правительство": 13 / 14}),
        ("축구를", {"축구": 2 / 3}),
        ("economie", {"économie": 1}),
        ("qqqqqq", {}),
    ],
)
def test_unknown_words_count_through_their_stems_and_parts(text, shares):
    words = ["fussball", "verein", "правительство", "축구", "économie"]
    counts, coverage = counted(words, text)
    assert counts == pytest.approx(dict.fromkeys(words, 0) | shares)
    assert coverage == pytest.approx(sum(shares.values()))


def test_ignored_words_do_not_come_back_through_stems():
    assert counted(["football", "club"], "Footballs club", ignore=["FOOTBALLS"])[0] == {
        "football": 0,
        "club": 1,
    }


def test_repeats_are_tempered_across_spellings():
    assert counted(["goal"], "goal Goal, GOAL! goal.", repeat_power=0.5) == ({"goal": 2}, 1)


@seed(0)
@settings(max_examples=300, deadline=None)
@given(st.text(st.characters(), max_size=40))
def test_any_text_gives_words_that_can_be_located_and_counted(text):
    words = tokenize(text)
    assert all(word and not any(letter.isspace() for letter in word) for word in words)
    assert tokenize(unicodedata.normalize("NFD", text)) == words
    spans = locate(text, words)
    assert len(spans) == len(words)
    assert all(0 <= start <= end <= len(text) for start, end in spans)
    assert WordCounter(Vocabulary(["a"], ["a"]), "").count([text]).tokens[0] == len(words)


@seed(0)
@settings(max_examples=200, deadline=None)
@given(st.lists(st.text("abzäéßøжщαωकखिीகா", min_size=1, max_size=8).map("b{}".format), max_size=8))
def test_words_written_with_punctuation_are_read_back(words):
    assert tokenize("“" + "”, (".join(words) + ").") == [fold(word) for word in words]


def assert_counted_as_tokenized(texts, language=""):
    counts, words = count_folded(texts, language)
    spelled = words.tolist()
    assert len(set(spelled)) == len(spelled)
    for text, row in zip(texts, counts, strict=True):
        found = {spelled[column]: count for column, count in zip(row.indices, row.data, strict=True)}
        assert found == Counter(tokenize(text, language)), text


AWKWARD = [
    *"aAİßǰ5²½ .'’ʼ´-\n\r\xa0\u00ad\u200b\u200c\u200d\u0301\u0338=™ﬁΣём\ud800😀",
    *"कि़्ொன்ണ്أَـ한\u1100\u1161經济，…ｶﾞน้ำ",
    *["\u0bc6\u0bbe", "İ\u094d", "<b>", "&amp;", "&#20013;", "a@b.cd", "www.a.bc", "http://a"],
]


@seed(0)
@settings(max_examples=400, deadline=None)
@given(st.lists(st.lists(st.sampled_from(AWKWARD), max_size=12).map("".join), max_size=6), st.booleans())
def test_many_texts_at_once_give_the_words_of_each(texts, chinese):
    assert_counted_as_tokenized(texts, "zh" if chinese else "")


def test_every_character_is_counted_as_the_rules_read_it():
    characters = [chr(point) for point in range(0x10000)]
    blocks = [characters[start : start + 128] for start in range(0, len(characters), 128)]
    assert_counted_as_tokenized([" ".join(f"{c} a{c}b м'{c} 1{c} क{c}" for c in block) for block in blocks])
