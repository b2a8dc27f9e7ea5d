import bz2
import csv
import gzip
import lzma

import pytest

from mbay_core import MBayError, read_corpus
from mbay_core.io.read import iter_corpus
from tests.io.samples import (
    HEADER,
    ROWS,
    TEXTS,
    delimited,
    put,
    read,
    rows_of,
    texts_of,
    unquoted,
    warned,
)

TABLE = [HEADER, *ROWS]
SAVED = {
    "comma.csv": delimited(TABLE),
    "semicolon.csv": delimited(TABLE, delimiter=";"),
    "tab.csv": delimited(TABLE, delimiter="\t"),
    "pipe.csv": delimited(TABLE, delimiter="|"),
    "comma.tsv": delimited(TABLE),
    "unquoted.tsv": unquoted(TABLE),
    "unicode text.txt": delimited(TABLE, delimiter="\t").encode("utf-16"),
    "web export.xls": unquoted(TABLE),
    "no suffix": delimited(TABLE),
    "hint.csv": "sep=;\r\n" + delimited(TABLE, delimiter=";"),
    "lf.csv": delimited(TABLE, lineterminator="\n"),
    "cr.csv": delimited(TABLE).replace("\n", ""),
    "cr cr lf.csv": delimited(TABLE, lineterminator="\r\r\n"),
    "all quoted.csv": delimited(TABLE, quoting=csv.QUOTE_ALL),
    "backslashes.csv": delimited(TABLE, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "spaces.csv": delimited(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title.csv": delimited([["Comments, spring 2024"], [], *TABLE]),
    "padded title.csv": delimited([["Comments", "", "", ""], *TABLE], delimiter=";"),
    "preamble.csv": delimited([["Date", "2024-03-05"], ["Language", "all"], *TABLE]),
    "empty rows.csv": delimited([[], *TABLE[:3], [], [""] * 4, [" "], *TABLE[3:], []]),
    "trailing separator.csv": delimited([[*row, ""] for row in TABLE]),
    "joined exports.csv": delimited(TABLE[:3]) + "\ufeff" + delimited([HEADER, *TABLE[3:]]),
    "markdown table.csv": "".join(f"| {' | '.join(row)} |\n" for row in [HEADER, ["---"] * 4, *ROWS]),
    "code block.csv": f"```csv\n{delimited(TABLE)}```\n",
    "packed.csv.gz": gzip.compress(delimited(TABLE).encode()),
    "packed.tsv.bz2": bz2.compress(unquoted(TABLE).encode()),
    "packed.CSV.xz": lzma.compress(delimited(TABLE).encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_documents_as_typed(tmp_path, name):
    corpus = read(tmp_path, name, SAVED[name])
    assert rows_of(corpus) == ROWS
    assert corpus.metadata_columns == []
    assert set(corpus.take_back().table["note"]) == {""}


def test_a_clean_file_gives_no_warning_and_a_skipped_title_is_told(tmp_path):
    assert read(tmp_path, "a.csv", SAVED["comma.csv"], drop_footers=False).warnings == ()
    assert warned(read(tmp_path, "a.csv", SAVED["title.csv"]), "skipped", "Comments, spring 2024")


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_without_a_header_no_row_is_lost_and_columns_are_found_by_content(tmp_path, delimiter):
    corpus = read(tmp_path, "a.csv", delimited(ROWS, delimiter=delimiter))
    assert rows_of(corpus) == ROWS
    assert warned(corpus, "No header")


@pytest.mark.parametrize("header", [[], [["text"]], [["Remarks"]], [["What did you think of it all?"]]])
@pytest.mark.parametrize("write", [delimited, unquoted])
def test_a_single_column_is_not_cut_at_its_commas(tmp_path, header, write):
    texts = [
        "Good food, slow service.",
        "Too loud, too dark, and dear.",
        "We will come again, surely.",
        *TEXTS,
    ]
    assert texts_of(read(tmp_path, "a.csv", write(header + [[text] for text in texts]))) == texts


@pytest.mark.parametrize("name", ["text", "Q1"])
def test_the_nameless_index_of_pandas_does_not_hide_the_header(tmp_path, name):
    assert texts_of(read(tmp_path, "a.csv", delimited([["", name], *enumerate(TEXTS)]))) == TEXTS


def test_a_title_that_spells_like_a_header_does_not_make_one_column(tmp_path):
    content = delimited([["Comments"], [], ["NPS", "Q3"], *enumerate(TEXTS)], delimiter=";")
    assert texts_of(read(tmp_path, "a.csv", content)) == TEXTS


@pytest.mark.parametrize(
    ("rows", "header_row"),
    [
        (
            [[f"Field {name}", "all", "none"] for name in "abcdef"]
            + [["id", "text", "label"], [1, TEXTS[0], "a"]],
            7,
        ),
        ([["Name", "Remark", "", ""], *([f"N{n}", text, "x", n] for n, text in enumerate(TEXTS))], 1),
        ([["Customer comment", "Product category", "Review date"], ["Too dear", "Lamps", "today"]], 1),
    ],
)
def test_a_header_is_found_under_a_long_preamble_with_gaps_or_over_short_texts(tmp_path, rows, header_row):
    assert len(read(tmp_path, "a.csv", delimited(rows))) == len(rows) - header_row


def test_a_named_single_column_is_not_cut_where_every_text_has_a_semicolon(tmp_path):
    assert texts_of(read(tmp_path, "a.csv", "comment\ngood;fast\nslow;dear\n")) == ["good;fast", "slow;dear"]


def test_a_row_of_codes_is_not_taken_for_the_header_of_parallel_text(tmp_path):
    corpus = read(tmp_path, "a.csv", "language,country,text\nde,FR,Super\nde,FR,Sehr gut\n")
    assert texts_of(corpus) == ["Super", "Sehr gut"]


def test_rows_that_share_some_cells_are_not_two_header_rows(tmp_path):
    rows = [["shop", "North", text] for text in TEXTS]
    assert texts_of(read(tmp_path, "a.csv", delimited([["Channel", "Region", "Remark"], *rows]))) == TEXTS


def test_commas_in_every_text_do_not_outvote_the_semicolon(tmp_path):
    corpus = read(tmp_path, "a.csv", "1;Gut, aber teuer\n2;Schlecht, und spät\n3;Naja, geht so\n")
    assert texts_of(corpus)[0] == "Gut, aber teuer"


def test_a_label_that_spells_like_a_header_is_none(tmp_path):
    rows = [[label, text] for label, text in zip(["question", "comment"] * 2, TEXTS, strict=True)]
    assert rows_of(read(tmp_path, "a.csv", delimited(rows)), ["label", "text"]) == rows


@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "plain words here", "more plain words"],
        ['"Opened in this row', "plain words here", 'and closed in that"'],
        ['"Wholly quoted"', 'a 5" disk', '"Said," he did'],
        ['""', '"', 'so "it" goes'],
    ],
)
@pytest.mark.parametrize("text_first", [False, True])
def test_quotes_in_an_unquoted_tsv_merge_no_rows(tmp_path, texts, text_first):
    rows = [["id", "text"], *([str(number), text] for number, text in enumerate(texts))]
    assert (
        texts_of(read(tmp_path, "a.tsv", unquoted(row[::-1] if text_first else row for row in rows))) == texts
    )


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_quoted_cell_keeps_its_line_breaks(tmp_path, delimiter):
    texts = ['First line,\r\n\r\nthen "another"', "One\nmore", "The end"]
    rows = [["id", "text"], *enumerate(texts)]
    corpus = read(tmp_path, "a.csv", delimited(rows, delimiter=delimiter))
    assert texts_of(corpus) == [text.replace("\r", "") for text in texts]


def test_where_quotes_can_be_read_both_ways_the_user_is_told_and_can_choose(tmp_path):
    content = 'id,text\n1,"Opened here\n2,and closed here"\n'
    assert warned(read(tmp_path, "a.csv", content), "line 2", "--quotes text")
    assert len(read(tmp_path, "a.csv", content, quotes="text")) == 2
    content = content.replace(",", "\t")
    assert warned(read(tmp_path, "a.tsv", content), "line 2", "--quotes wrap")
    assert len(read(tmp_path, "a.tsv", content, quotes="wrap")) == 1


def test_a_stray_quote_in_a_csv_swallows_nothing(tmp_path):
    corpus = read(
        tmp_path, "a.csv", 'id,text,label\n1,"Not closed,a\n2,"Fine, this",b\n3,"A "big" one, too",c\n'
    )
    assert rows_of(corpus, ["text", "label"]) == [
        ['"Not closed', "a"],
        ["Fine, this", "b"],
        ['A "big" one, too', "c"],
    ]
    assert warned(corpus, "lines 2, 4")


def test_a_stray_quote_is_not_closed_by_an_inch_mark_in_a_later_column(tmp_path):
    content = 'id,text,size\n1,"Not closed,4\n2,A lamp, a desk,3\n3,A small screen,5"\n4,A big one,9\n'
    corpus = read(tmp_path, "a.csv", content)
    assert corpus.table["id"].tolist()[2:] == ["3", "4"] and warned(corpus, "do not pair up", "line 2")


def test_a_quote_after_a_backslash_does_not_end_a_cell_at_a_comma(tmp_path):
    content = 'id,text,label\n1,"A screen of 5\\", wide",a\n2,"A lamp of 9\\", tall",b\n'
    assert rows_of(read(tmp_path, "a.csv", content), ["text", "label"]) == [
        ['A screen of 5", wide', "a"],
        ['A lamp of 9", tall', "b"],
    ]


def test_commas_without_quotes_stay_in_a_last_text_and_mark_the_row_otherwise(tmp_path):
    corpus = read(tmp_path, "a.csv", "id,text\n1,Good food, slow service\n2,Fine by me\n")
    assert rows_of(corpus, ["text", "note"]) == [["Good food, slow service", ""], ["Fine by me", ""]]
    corpus = read(tmp_path, "a.csv", "id,text,label\n1,Good food, slow service,mixed\n2,Fine by me,good\n")
    assert corpus.table["note"].tolist() == ["line 2 has 4 cells, but the table 3 columns", ""]
    assert corpus.table["label"].tolist() == ["", "good"]


def test_row_names_written_by_r_do_not_shift_the_columns(tmp_path):
    content = '"text"\t"label"\n"1"\t"The bank raised its rates."\t"money"\n"2"\t"The team won."\t"sport"\n'
    assert rows_of(read(tmp_path, "a.tsv", content), ["id", "text", "label"])[1] == [
        "2",
        "The team won.",
        "sport",
    ]


SENTENCES = {
    "de": "Die Größe der Städte wächst, und die Mieten steigen überall.",
    "fr": "L’été dernier, le château a fermé ses portes à cause d’un incendie.",
    "pl": "Rząd ogłosił wczoraj, że podatki wzrosną w przyszłym roku.",
    "ru": "Правительство объявило о повышении налогов в следующем году.",
    "ja": "日本銀行は来月から金利を引き上げると発表しました。",
    "zh": "我喜欢足球比赛，每个周末都和朋友一起去看。",
}
UNICODE = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("language", "encoding"),
    [(language, encoding) for language in ("de", "zh") for encoding in UNICODE]
    + [
        ("de", "cp1252"),
        ("fr", "cp1252"),
        ("pl", "cp1250"),
        ("ru", "cp1251"),
        ("ja", "shift_jis"),
        ("zh", "gb18030"),
    ],
)
def test_every_encoding_gives_the_same_text(tmp_path, language, encoding):
    corpus = read(tmp_path, "a.csv", delimited([["id", "text"], [1, SENTENCES[language]]]).encode(encoding))
    assert texts_of(corpus) == [SENTENCES[language]]
    assert warned(corpus, "--encoding") == (encoding not in ("utf-8-sig", "utf-16", "utf-32"))


def test_english_rows_do_not_outweigh_the_few_that_show_the_encoding(tmp_path):
    texts = [TEXTS[0], TEXTS[2], TEXTS[0], TEXTS[2], SENTENCES["ru"]] * 10
    assert texts_of(read(tmp_path, "a.csv", delimited([["text"], *zip(texts)]).encode("cp1251"))) == texts


def test_the_encoding_is_judged_on_the_whole_file(tmp_path):
    rows = [["id", "text"], *([number, "plain words " * 100] for number in range(1000)), [0, SENTENCES["ru"]]]
    assert texts_of(read(tmp_path, "a.csv", delimited(rows).encode("cp1251")))[-1] == SENTENCES["ru"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_wide_characters_whose_bytes_look_like_lines_of_ascii(tmp_path, encoding):
    texts = ["上一上 😀 Ø 早上好", "上午上班 ß Ü"]
    assert texts_of(read(tmp_path, "a.csv", "\n".join(["text", *texts, ""]).encode(encoding))) == texts


def test_a_stray_nul_does_not_make_a_file_utf16(tmp_path):
    assert texts_of(read(tmp_path, "a.csv", "text\nViel größer\nWe won\0\n"))[0] == "Viel größer"


def test_a_stray_byte_far_down_a_utf8_file_costs_one_letter_and_is_told(tmp_path):
    content = ("text\n" + f"{SENTENCES['ru']}\n" * 2000).encode() + b"Gr\xf6ber geht es nicht\n"
    corpus = read(tmp_path, "a.csv", content)
    assert texts_of(corpus)[-2:] == [SENTENCES["ru"], "Gr\ufffdber geht es nicht"]
    assert warned(corpus, "Gr\ufffdber", "--encoding")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", {}, "empty"),
        (b"id,text\n", {}, "no rows"),
        (b"id,score\n1,2\n3,4\n", {}, "No column seems to hold text"),
        (bytes(range(256)), {}, "binary"),
        ("text\n今日は天気がいいですね。".encode("iso2022_jp"), {}, "binary"),
        (b"<!DOCTYPE html><p>Sign in", {}, "web page"),
        (gzip.compress(delimited(TABLE).encode(), mtime=0)[:-30], {}, "cut short"),
        ("text\nété".encode("cp1252"), {"encoding": "utf-8"}, "not valid utf-8"),
        (b"text\nwords", {"encoding": "klingon"}, "no encoding 'klingon'"),
        (b"text\nwords", {"delimiter": "::"}, "one character"),
        (b"text\nwords", {"text_column": "body"}, "no column 'body'.* 'text'"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, content, options, cause):
    with pytest.raises(MBayError, match=f"a.csv: .*{cause}"):
        read(tmp_path, "a.csv", content, **options)


def test_a_long_table_comes_in_chunks_that_add_up(tmp_path):
    path = put(tmp_path, "a.csv", "text\n" + "".join(f"document number {row}\n" for row in range(20_500)))
    chunks = list(iter_corpus(path, chunk_rows=8_000))
    assert max(map(len, chunks)) == 8_000
    assert [key for chunk in chunks for key in chunk.table["id"]] == [str(row + 1) for row in range(20_500)]


def test_real_articles_are_read_line_for_line(shared_data):
    path = shared_data / "labelled" / "news4.tsv.gz"
    header, *rows = (
        line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]
    )
    assert rows_of(read_corpus(path), header) == [[cell.strip() for cell in row] for row in rows]
