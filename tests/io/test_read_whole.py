"""No text is lost: in mail, threads, wrapped records, pages of articles, reports and renamed workbooks."""

import json
from email.message import EmailMessage

import pytest

from mbay_core import MBayError
from tests.io.samples import days, delimited, mail, read, rows_of, texts_of, warned, workbook

SAID = [
    f"The {thing} arrived with a deep scratch" for thing in ("lamp", "desk", "chair", "shelf", "bed", "sofa")
]
OWN, LATER = SAID[:2]
OUTLOOK = "From: Shop <shop@example.org>\nSent: Monday\nTo: Ann\nSubject: Order\n\n"


@pytest.mark.parametrize("subject", ["Order", "Re: Order"])
@pytest.mark.parametrize(
    "middle",
    [
        "From: Oslo\nTo: Bergen\nDate: 4 May 2024 09:10",
        "--- My journey ---\nVon: Ulm\nNach: Kiel\nDatum: 4. Mai",
        "In May 2024 your agent wrote:\nall is well",
        "On 4 May 2024 at 09:10 you wrote:\nall is well",
        'On 4 May 2024, Bo wrote:\n"all is well"',
        "--\nAnd another thing",
    ],
)
def test_what_only_looks_like_an_earlier_mail_stays(tmp_path, middle, subject):
    body = f"{OWN}\n\n{middle}\n\n{LATER}"
    corpus = read(tmp_path, "a.eml", mail(body, subject))
    assert texts_of(corpus)[0].endswith(body) and corpus.warnings == ()


@pytest.mark.parametrize(
    ("body", "subject"),
    [
        (f"{OWN}\n> Anything else?\n{LATER}", "Re: Order"),
        (f"On 4 May 2024 at 09:10, Shop wrote:\n> Anything else?\n{OWN}\n> And?\n{LATER}", "Re: Order"),
        (f"<p>{OWN}<blockquote><b>Anything</b> else?<br>And?</blockquote>{LATER}", "Re: Order"),
        (f"{OWN}\n-- \nAnything else? Ltd\n\n{LATER}", "Re: Order"),
        (f"{OWN}\n{LATER}\n-----Original Message-----\n{OUTLOOK}Anything else?", ""),
    ],
)
def test_answers_around_a_quotation_stay_and_the_quotation_is_told(tmp_path, body, subject):
    corpus = read(tmp_path, "a.eml", mail(body, subject, html=body.startswith("<")))
    assert texts_of(corpus)[0].split() == f"{OWN} {LATER}".split()
    assert warned(corpus, "left out", "a.eml")


@pytest.mark.parametrize(
    ("body", "subject"),
    [
        (f"{OUTLOOK}{OWN}", "Re: Order"),
        (f"See this.\n{OUTLOOK}{OWN}", "Contact form"),
        (f"See this.\n------- Forwarded message -------\n{OUTLOOK}{OWN}", "Re: Order"),
        (f"> {OWN}", "Re: Order"),
        (f"In May 2024 your agent wrote:\n> {OWN}", "Order"),
        (f"<p>See this.<blockquote type='cite'>{OWN}</blockquote>", "Fwd: Order"),
    ],
)
def test_what_is_passed_on_stays(tmp_path, body, subject):
    assert texts_of(read(tmp_path, "a.eml", mail(body, subject, html=body.startswith("<"))))[0].endswith(OWN)


def test_text_after_a_picture_and_in_an_attached_message_is_read(tmp_path):
    inner, outer = EmailMessage(), EmailMessage()
    inner.set_content(SAID[2])
    outer["From"] = "ann@example.org"
    outer.set_content(OWN)
    outer.add_attachment(b"1", "image", "png", disposition="inline")
    outer.add_attachment(LATER, disposition="inline")
    outer.add_attachment(inner)
    assert texts_of(read(tmp_path, "a.eml", outer.as_bytes())) == ["\n\n".join(SAID[:3])]


def thread(comment):
    """Six comments in the order of `SAID`, up to three replies deep."""
    return [comment(0, [comment(1, [comment(2, [comment(3, [])])]), comment(4, [])]), comment(5, [])]


def listed(items):
    return {"kind": "Listing", "data": {"children": items}}


def plain(key):
    return thread(lambda n, under: {"id": f"c{n}", "by": "Ann", "text": SAID[n], key: under})


def snippet(n):
    return {"id": f"c{n}", "snippet": {"textOriginal": SAID[n], "likeCount": 1}}


THREADS = {
    "replies": plain("replies"),
    "any key": {"thread": {"svar": plain("svar")}},
    "two keys": {"comments": plain("antworten")},
    "listings": listed(
        thread(lambda n, under: {"data": {"body": SAID[n], "replies": under and listed(under)}})
    ),
    "edges": thread(lambda n, under: {"node": {"id": n, "msg": SAID[n], "more": {"edges": under}}}),
    "beside likes": thread(
        lambda n, under: {"id": n, "text": SAID[n], "likes": {"data": [{"id": 1}]}, "more": {"data": under}}
    ),
    "a root": {"id": "c0", "text": SAID[0], "kids": [{"id": n, "text": SAID[n]} for n in range(1, 6)]},
    "first in a field": {
        "items": [
            {"snippet": {"top": snippet(n)}, "replies": {"comments": [snippet(n + 1), snippet(n + 2)]}}
            for n in (0, 3)
        ]
    },
    "keyed replies": thread(
        lambda n, under: {"id": n, "text": SAID[n], "replies": {str(each["id"]): each for each in under}}
    ),
    "wrapped in a list": {"responses": [{str(n): {"Q1": text}} for n, text in enumerate(SAID)]},
    "wrapped at the top": [{f"R_{n}": {"Q1": text}} for n, text in enumerate(SAID)],
    "wrapped texts": [{str(n): text} for n, text in enumerate(SAID)],
    "wrapped in names": {"all": {key: {"Q1": text} for key, text in zip("abcdef", SAID, strict=True)}},
    "wrapped in one item": {"responses": [{str(n): {"Q1": text} for n, text in enumerate(SAID)}]},
    "wrapped and unlike": {str(n): {"Q1": text, f"a{n}": 1, f"b{n}": 1} for n, text in enumerate(SAID)},
}


@pytest.mark.parametrize("name", THREADS)
def test_every_reply_and_wrapped_record_is_a_document(tmp_path, name):
    assert texts_of(read(tmp_path, "a.json", json.dumps(THREADS[name]))) == SAID


@pytest.mark.parametrize("name", ["replies", "wrapped at the top"])
def test_so_it_is_in_json_lines(tmp_path, name):
    assert texts_of(read(tmp_path, "a.jsonl", "\n".join(map(json.dumps, THREADS[name])))) == SAID


def test_a_count_beside_wrapped_records_hides_none(tmp_path):
    page = {"found": {"count": 6} | {str(n): {"text": text} for n, text in enumerate(SAID)}}
    assert texts_of(read(tmp_path, "a.json", json.dumps(page)))[-6:] == SAID


def test_a_post_of_another_shape_is_named_and_replies_know_their_depth(tmp_path):
    page = {"post": {"intro": "Tell us how your furniture arrived"}, "comments": plain("replies")}
    corpus = read(tmp_path, "a.json", json.dumps(page))
    assert corpus.table["reply depth"].tolist() == list("012310")
    assert warned(corpus, "'post.intro'")


@pytest.mark.parametrize(
    "more",
    [
        {"rating": 2, "replies": [{"id": 9, "text": "We are sorry"}]},
        {"status": "open", "comments": [{"id": 9, "text": "We are sorry"}]},
        {"tags": [{"id": 9, "text": "late delivery"}]},
        {"entities": [{"id": 9, "text": "deep scratch", "start": 2, "end": 9}]},
    ],
)
def test_a_companys_answers_and_marked_spans_are_no_replies(tmp_path, more):
    records = [{"id": n, "text": text, **more} for n, text in enumerate(SAID)]
    assert texts_of(read(tmp_path, "a.json", json.dumps(records), text_column="text")) == SAID


@pytest.mark.parametrize("codes", ["SE HD BY WC PD SN LP TD NS AN", "HD PD SN LP TD", "HD WC PD SN LP TD AN"])
def test_articles_with_field_codes_in_tables_are_parted(tmp_path, codes):
    page = "<html><body><h1>Results</h1>"
    for n in range(3):
        fields = {"HD": f"HD sets, part {n}", "WC": "312", "PD": f"{n + 4} May 2024", "SN": "Post"}
        fields |= {"LP": f"<p>{SAID[n]}</p>", "TD": "<p>HD sets sell</p><p>BY far</p>", "AN": f"P{n}"}
        rows = (f"<tr><td><b>{code}</b>&nbsp;<td>{fields.get(code, 'News')}" for code in codes.split())
        page += f"<div><table>{''.join(rows)}</table></div>"
    corpus = read(tmp_path, "a.html", page)
    assert [text.split("\n")[:3] for text in texts_of(corpus)] == [
        [f"HD sets, part {n}", SAID[n], "HD sets sell"] for n in range(3)
    ]
    assert days(corpus) == ["2024-05-04", "2024-05-05", "2024-05-06"]


REPORT = [["id", "date", "comment", "score"], *([n, f"2024-05-0{n + 1}", SAID[n], 3] for n in range(6))]
TEXT_FIRST = [[row[2], row[1], row[3]] for row in REPORT]


def saved(folder, suffix, rows):
    return read(folder, f"a.{suffix}", delimited(rows) if suffix == "csv" else workbook(Report=rows))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("table", [REPORT, TEXT_FIRST])
@pytest.mark.parametrize(
    "trailer",
    [
        [[], [], ["Weekly cases"], ["© 2024 Example"], ["Example Ltd"]],
        [["Total", "", 18]],
        [["Grand Total (6 records)"], [], ["Confidential Information - Do Not Distribute"]],
        [[], ["Exported by:", "Ann Lee"], ["Filters:", "Status is open"]],
        [[], ["Applied filters:\nRegion is North"]],
        [[], ["Total", "", 18], ["Exported on 2024-05-30 by Ann"]],
        [[], ["Rapport généré le 30/05/2024"], ["Exemple SA"]],
        [[], ["Offene Fälle"], ["Erstellt von: Ann Lee 30.05.2024 09:00"]],
    ],
)
def test_a_reports_trailer_is_left_out_and_shown(tmp_path, suffix, table, trailer):
    corpus = saved(tmp_path, suffix, table + trailer)
    assert texts_of(corpus) == SAID
    assert warned(corpus, "below the table", next(filter(None, trailer))[0][:12])
    assert not warned(corpus, "line break")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "last",
    ["Too dear", "Total disaster", "Exported files are empty", "Filter: broken", "Delivered on: 30.05.2024"],
)
def test_a_last_answer_after_an_empty_row_stays(tmp_path, suffix, last):
    for rows in (
        [*REPORT, [], ["", "", last]],
        [*REPORT, [], [7, "", last]],
        [*TEXT_FIRST, [], [last]],
        [*TEXT_FIRST, [], [last, "2024-05-09", 1]],
        [["comment"], *zip(SAID), [], [last]],
    ):
        assert texts_of(saved(tmp_path, suffix, rows)) == [*SAID, last]


def test_last_answers_that_end_in_a_number_or_a_date_stay(tmp_path):
    last = ["Refund my order 20240530", "It came on 30.05.2024"]
    for rows in (
        [*REPORT, [], *(["", "", text] for text in last)],
        [*TEXT_FIRST, [], last[:1], [f"{last[1]}!"]],
    ):
        assert len(saved(tmp_path, "xlsx", rows)) == len(SAID) + 2


@pytest.mark.parametrize("middle", ["3,Fine, really,a\n", "\n3,Fine,a\n", "3,Fine,a\n"])
def test_a_stray_quote_that_a_later_row_closes_merges_nothing(tmp_path, middle):
    rest = "".join(f"{n},{text},a\n" for n, text in enumerate(SAID, 5))
    corpus = read(tmp_path, "a.csv", f'id,text,shop\n2,"Too dark,a\n{middle}4,It is only 5",a\n{rest}')
    assert corpus.table["id"].tolist()[:4] == list("2345")
    assert warned(corpus, "line 2", "--quotes wrap")


def test_nor_does_it_where_the_text_comes_first(tmp_path):
    rest = "".join(f"{text},{mood}\n" for text, mood in zip(SAID, ["good", "bad"] * 3, strict=True))
    corpus = read(tmp_path, "a.csv", f'text,label\n"Too dark,bad\n\nIt is only 5",good\n{rest}')
    assert texts_of(corpus) == ['"Too dark', 'It is only 5"', *SAID]


@pytest.mark.parametrize(
    "text", ["I ordered:\n2,5 kg of nails", "Hello,\nit broke, sadly", "My list\n1, a lamp"]
)
def test_a_quoted_text_whose_lines_have_commas_stays_whole(tmp_path, text):
    rows = [["id", "text"], *enumerate([*SAID, text])]
    assert texts_of(read(tmp_path, "a.csv", delimited(rows))) == [*SAID, text]


PAGE = """\n<html><table><tr><td>Weekly cases</table><table><thead><tr><th>id<th>shop<th>date<th>text</thead>
<tr><td>007<td rowspan=2>Süd<td>2024-05-04<td>Größe &amp; <b>Preis</b><br>a &lt; b
<tr><td>008<td>2024-05-05<td>Too dark for me
<tr><td colspan="2">009<td>2024-05-06<td>Too loud for me</table>"""
XML = """<?xml version="1.0" encoding="{0}"?><Workbook xmlns="{1}" xmlns:ss="{1}">
<Worksheet ss:Name="Cases"><Table>
<Row><Cell><Data>id</Data></Cell><Cell><Data>shop</Data></Cell><Cell><Data>date</Data></Cell>
<Cell><Data>text</Data></Cell></Row>
<Row ss:Index="3"><Cell><Data>007</Data></Cell><Cell ss:MergeDown="1"><Data>Süd</Data></Cell>
<Cell><Data ss:Type="DateTime">2024-05-04T09:00:00.000</Data></Cell>
<Cell><ss:Data>Größe &amp; <B>Preis</B>&#10;a &lt; b</ss:Data>
<Comment><Data>A note</Data></Comment></Cell></Row>
<Row><Cell><Data>008</Data></Cell><Cell ss:Index="3"><Data>2024-05-05</Data></Cell>
<Cell><Data>Too dark for me</Data></Cell></Row>
<Row><Cell ss:MergeAcross="1"><Data>009</Data></Cell><Cell><Data>2024-05-06</Data></Cell>
<Cell><Data>Too loud for me</Data></Cell></Row></Table></Worksheet></Workbook>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "form"), [("a.xls", PAGE), ("a.xls", XML), ("a.xml", XML)], ids=range(3))
def test_a_web_page_or_xml_is_read_as_a_workbook(tmp_path, name, form, encoding):
    content = form.format(encoding, "urn:schemas-microsoft-com:office:spreadsheet").encode(encoding)
    corpus = read(tmp_path, name, content)
    assert rows_of(corpus, ["id", "shop", "text"]) == [
        ["007", "Süd", "Größe & Preis\na < b"],
        ["008", "", "Too dark for me"],
        ["009", "", "Too loud for me"],
    ]
    assert days(corpus) == ["2024-05-04", "2024-05-05", "2024-05-06"]


def test_a_web_archive_named_xls_is_refused_as_what_it_is(tmp_path):
    with pytest.raises(MBayError, match="web archive"):
        read(tmp_path, "a.xls", "MIME-Version: 1.0\nX-Document-Type: Workbook\n")
