"""Files that hold many documents and are no tables: articles, references, chats, subtitles and mail."""

import pytest

from mbay_core import MBayError
from tests.io.samples import TEXTS, days, docx, mail, mbox, read, rows_of, rtf, texts_of, warned, zipped

ARTICLES = [("Rates rise: what now", "The Harbour Post", TEXTS[0]), ("Finale", "Tagblatt", TEXTS[1])]


def nexis(dates, length="Length: 312 words", body="Body", end="End of Document"):
    lines = ["Date and Time: Friday, 8 March 2024 10:00:00 AM CET", "Job Number: 2189", "Documents (2)"]
    for number, (headline, _, _) in enumerate(ARTICLES, 1):
        lines += [f"{number}. {headline}", "Client/Matter: -None-", "Narrowed by:", "News", "Mar 01, 2024"]
    for (headline, paper, text), date in zip(ARTICLES, dates, strict=True):
        lines += [headline, paper, date, "Edition 1", "Copyright 2024 Example", "Section: NEWS; Pg. 4"]
        lines += [length, "Byline: Ann Lee", body, "", text, "Classification", "Language: ENGLISH"]
        lines += ["Subject: BANKING (90%)", "Load-Date: March 9, 2024", "", end]
    return lines


def old_nexis():
    return "Download Request: Selected Items: 1-2\r\n" + "".join(
        f"\r\n      {n} of 2 DOCUMENTS\r\n\r\n\r\n      {paper}\r\n\r\n      March {3 + n}, 2024 Monday\r\n"
        f"      Edition 1\r\n\r\n{headline}\r\n\r\nBYLINE: Ann Lee\r\n\r\nLENGTH: 312 words\r\n\r\n"
        + text.replace(" ", "\r\n", 1)
        + "\r\n\r\nLOAD-DATE: March 9, 2024\r\n\r\nLANGUAGE: ENGLISH\r\n\r\n      Copyright 2024 Example\r\n"
        for n, (headline, paper, text) in enumerate(ARTICLES, 1)
    )


def factiva(coded):
    page = "<html><head><title>Factiva</title></head><body><div>Dow Jones</div>"
    for day, (headline, paper, text) in enumerate(ARTICLES, 4):
        fields = {"SE": "News", "HD": f"<b>{headline}</b>", "BY": "By Ann Lee and another of our staff"}
        fields |= {"WC": "1,312 words", "PD": f"{day} March 2024", "ET": "09:10", "SN": paper, "SC": "HBP"}
        fields |= {"LA": "English", "CY": "(c) 2024 Example", "LP": f"<p>{text}</p>"}
        fields |= {"NS": "ecat : Economic News"} if coded else {}
        fields |= {"AN": f"<p>Document HBP000002024030{day}ek3500001</p>"}
        form = "<tr><td><b>{0}</b>&nbsp;</td><td>{1}</td></tr>" if coded else "<div>{1}</div>"
        page += "".join(form.format(*field) for field in fields.items())
    return page + "<table><tr><td>Search Summary</td></tr></table></body></html>"


ENGLISH = nexis(["March 4, 2024 Monday 10:15 AM GMT", "March 5, 2024 Tuesday"])
GERMAN = nexis(["Montag 4. März 2024", "5. März 2024"], "Länge: 312 Wörter", "Inhalt", "Ende des Dokuments")
BUNDLES = {
    "nexis.DOCX": docx(*ENGLISH),
    "nexis.doc": rtf(*ENGLISH),
    "german.txt": "\r\n".join(GERMAN).encode("utf-16"),
    "old.TXT": old_nexis(),
    "old mac.txt": old_nexis().replace("\n", ""),
    "factiva.html": factiva(False),
    "indexed.html": factiva(True),
    "proquest.txt": "".join(
        f"{'_' * 60}\n\n{headline}\n\nFull text: {text}\n\nSubject: Banks\n\nTitle: {headline}\n\n"
        f"Publication title: {paper}\n\nPublication date: Mar {day}, 2024\n\nProQuest document ID: 1\n\n"
        for day, (headline, paper, text) in enumerate(ARTICLES, 4)
    )
    + f"{'_' * 60}\nContact ProQuest",
}


@pytest.mark.parametrize("name", BUNDLES)
def test_an_article_gets_a_row_with_its_date_publication_and_headline(tmp_path, name):
    corpus = read(tmp_path, name, BUNDLES[name])
    assert rows_of(corpus, ["headline", "publication", "text"]) == [
        [headline, paper, f"{headline}\n{text}"] for headline, paper, text in ARTICLES
    ]
    assert days(corpus) == ["2024-03-04", "2024-03-05"]
    assert corpus.warnings == ()


@pytest.mark.parametrize(
    ("between", "separator"),
    [("\n=====\n", "==="), ("\nStory 12 of 40\n", "story 1 of 40"), (" ||| ", "|||"), ("\n# ", "#")],
)
def test_a_separator_cuts_any_text(tmp_path, between, separator):
    assert texts_of(read(tmp_path, "a.txt", between.join(TEXTS), separator=separator)) == TEXTS


def test_a_separator_is_suggested_and_one_that_parts_nothing_is_told(tmp_path):
    content = docx(TEXTS[0], "*****", TEXTS[1], "*****", TEXTS[2])
    assert warned(read(tmp_path, "a.docx", content), "'*****'", "--separator")
    assert texts_of(read(tmp_path, "a.docx", content, separator="*****")) == TEXTS[:3]
    assert warned(read(tmp_path, "a.docx", content, separator="###"), "parts nothing")


REFERENCES = {
    "a.ris": "Provider: Example\r\n\r\n"
    + "TY  - JOUR\r\nT1  - On rates\r\nAU  - Lee, A\r\nAU  - Roy, C\r\nN2  - They rose\r\nand fell.\r\n"
    "Y1  - 2021/03/05/\r\nER  -\r\n" * 2,
    "savedrecs.txt": "\ufeffFN Clarivate\nVR 1.0\n"
    + "PT J\nAU Lee, A\n   Roy, C\nTI On\n   rates\nAB They rose and fell.\nCR Roe K, 2000\nPY 2021\nER\n\n"
    * 2
    + "EF",
    "tabs.txt": (
        "PT\tAU\tTI\tAB\tCR\tPY\r\n" + "J\tLee, A; Roy, C\tOn rates\tThey rose and fell.\tRoe K\t2021\r\n" * 2
    ).encode("utf-16"),
    "pubmed.txt": "PMID- 1\nDP  - 2021 Mar\nTI  - On rates\nAB  - They rose\n      and fell.\nAU  - Lee, A\n"
    "AU  - Roy, C\n\n" * 2,
    "a.enw": "%0 Journal Article\n%A Lee, A\n%A Roy, C\n%T On rates\n%D 2021\n%X They rose and fell.\n\n" * 2,
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_reference_is_its_title_and_abstract(tmp_path, name):
    corpus = read(tmp_path, name, REFERENCES[name])
    assert rows_of(corpus, ["text", "authors"]) == [["On rates\nThey rose and fell.", "Lee, A; Roy, C"]] * 2
    assert days(corpus) == ["2021-01-01"] * 2


@pytest.mark.parametrize(
    "stamp",
    [
        "13/03/2024, 21:10 - ",
        "3/13/24, 9:10\u202fPM - ",
        "[13.03.24, 21:10:00] ",
        "\u200e[3/13/24, 9:10:00 PM] ",
        "13/3/24, 9:10 p.\xa0m. - ",
        "2024/3/13 下午9:10 - ",
        "13.3.2024 klo 21.10 - ",
        "١٣\u200f/٣\u200f/٢٠٢٤، ٩:١٠ م - ",
        "[21:10, 13/03/2024] ",
    ],
)
def test_a_chat_gives_dated_messages_without_their_senders(tmp_path, stamp):
    lines = ["Messages are encrypted.", "Ann:\xa0Note: it is late\n\nand cold", "Bo: <Media omitted>"]
    lines += ["Bo: \u200eimage omitted", "+44 20 7946 0000: See you - at 10:30 <This message was edited>"]
    corpus = read(tmp_path, "_chat.txt", "".join(f"{stamp}{line}\r\n" for line in lines))
    assert rows_of(corpus, ["sender", "text"]) == [
        ["Ann", "Note: it is late\n\nand cold"],
        ["+44 20 7946 0000", "See you - at 10:30"],
    ]
    assert set(corpus.table["date"].astype(str)) == {"2024-03-13 21:10:00"}
    assert warned(corpus, "skipped", "lines 1, 5, 6")


SUBTITLES = {
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\n<i>We won</i>\n\nthe cup\n\n"
    "2\n00:00:02,000 --> 00:00:03,000\n42\n",
    "a.txt": "WEBVTT\n\nNOTE made up\n\nab-1\n00:01.000 --> 00:02.000 align:start\n"
    "<v Ann>We won\nthe cup</v>\n\n"
    "NOTE more\n\nab-2\n00:02.000 --> 00:03.000\n42",
    "rolling.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n \nWe<00:01.500><c> won the cup</c>\n\n"
    "00:02.000 --> 00:02.010\nWe won the cup\n \n\n00:02.010 --> 00:03.000\nWe won the cup\n42\n",
    "a.sbv": "0:00:01.000,0:00:02.000\nWe won the cup\n\n0:00:02.000,0:00:03.000\n42\n",
    "a.ass": "[Script Info]\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,{\\i1}We won\\Nthe cup\n"
    "Dialogue: 0,0:00:02.00,0:00:03.00,A,,0,0,0,,42\n",
}


@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_give_their_cues(tmp_path, name):
    assert texts_of(read(tmp_path, name, SUBTITLES[name])) == ["We won the cup", "42"]


def test_subtitles_can_be_one_document(tmp_path):
    assert texts_of(read(tmp_path, "a.srt", SUBTITLES["a.srt"], text_unit="file")) == ["We won the cup\n42"]


OWN = "Die Größe passt nicht.\nFrom now on, send L."
REPLIES = [
    mail(f"{OWN}\n\nOn Tue, 5 Mar 2024 at 08:00, Shop <\nshop@example.org> wrote:\n\n> Did it fit?\n>> Yes"),
    mail(f"5 марта 2024 г., в 08:00, Shop написал(а):\n> Did it fit?\n\n{OWN}\n-- \nJörg, Example Ltd"),
    mail(f"{OWN}\n\n-----Original Message-----\nFrom: Shop\nSent: Monday\nTo: Jörg\n\nDid it fit?"),
    mail(f"{OWN}\n\nVon: Shop <s@example.org>\nGesendet: Montag\nAn: Jörg\nBetreff: Order\n\nDid it fit?"),
    mail(f"{OWN}\n\nOn 5 March 2024, Shop wrote:\nDid it fit?"),
    mail(
        f"<p>{OWN.replace(chr(10), '<br>')}</p><div class='gmail_attr'>Shop:</div><blockquote>Fit?",
        html=True,
    ),
]


def test_mail_comes_without_what_it_quotes(tmp_path):
    files = {f"{number}.eml": content for number, content in enumerate(REPLIES)}
    for corpus in (read(tmp_path, "a.zip", zipped(files)), read(tmp_path, "Inbox", mbox(*REPLIES))):
        assert rows_of(corpus, ["text", "sender"]) == [[OWN, "Jörg <j@example.org>"]] * len(REPLIES)
        assert set(corpus.table["date"].astype(str)) == {"2024-03-05 09:10:00"}


def test_a_first_mail_keeps_its_subject_a_form_its_fields_and_a_forward_its_content(tmp_path):
    form = "Name: Ann\nEmail: a@example.org\nDate: 2024-03-05 09:10\nMessage: It broke."
    forward = "See below.\n---------- Forwarded message ---------\nFrom: A\nDate: Monday\nTo: B\n\nIt broke."
    corpus = read(tmp_path, "a.mbox", mbox(mail(form, "Contact"), mail(forward, "Fwd: Lamp"), b"no mail\n"))
    assert texts_of(corpus) == [f"Contact\n{form}", "Lamp\nSee below.\n\nIt broke.", ""]
    assert "no e-mail" in corpus.table["note"][2]


EPUB = zipped({"mimetype": "application/epub+zip", "META-INF/container.xml": "<a/>", "EPUB/1.xhtml": "Words"})


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.epub", EPUB, "EPUB"),
        ("a.bib", "@book{a,\n title={A}}", "BibTeX"),
        ("a.xml", '<?xml version="1.0"?>\n<rss version="2.0"></rss>', "feed"),
        ("a.xls", "<html><table><tr><td>Words", "web page"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(99), "binary data"),
        ("messages.html", '<div class="history"><div class="message default clearfix">Hi', "Telegram"),
        ("a.mbay", zipped({"manifest.json": "{}"}), "Import a project"),
    ],
)
def test_other_formats_are_refused_by_their_names(tmp_path, name, content, named):
    with pytest.raises(MBayError, match=named):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    "line", ["09:10 Ann says hello", "<record>Words</record>", "\ttitle = {A},", "BEGIN:VEVENT"]
)
def test_records_of_an_unknown_format_draw_a_warning_and_prose_none(tmp_path, line):
    assert warned(read(tmp_path, "a.txt", f"{line}\n" * 4), "format that is not known")
    assert not warned(read(tmp_path, "a.txt", "\n".join(TEXTS)), "format that is not known")
