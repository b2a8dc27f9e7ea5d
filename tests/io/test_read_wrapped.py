"""Cells that an export has wrapped give plain text, and what people typed stays as it is."""

import pytest

from tests.io.samples import TEXTS, delimited, read, rows_of, texts_of, warned


def text_read_from(folder, cell):
    return texts_of(read(folder, "a.csv", delimited([["id", "text"], [1, cell], [2, TEXTS[0]]])))[0]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("Too dark_x000D_\nand loud_x000d_Sorry", "Too dark\nand loud\nSorry"),
        ("It_x2019_s fine_x0009_now _xD83D__xDE00_", "It’s fine\tnow 😀"),
        ("It shows _x005F_x000D_ here", "It shows _x000D_ here"),
        (
            '{"text":"@ann","mention":{"id":"7"}},{"text":" so"},{"text":"\\n"},{"text":"dark"}',
            "@ann so\ndark",
        ),
        ('{"segments":[{"text":"Too "},{"emoji":{"url":"u"}},{"text":"dark","bold":true}]}', "Too dark"),
        ('[{"type":"text","text":"Too dark"}]', "Too dark"),
        ("<p>Too <b>da</b>rk&nbsp;&amp; loud</p><p>Sorry<br/>Ann</p>", "Too dark & loud\nSorry\nAnn"),
        ('<style>p {top: 0}</style><DIV class="a">I <3 it if a < b<img src=a.png></DIV>', "I <3 it if a < b"),
        ("<p>Write to <ann@example.org> or <name></p>", "Write to <ann@example.org> or <name>"),
        ("Too dark<p>Sorry", "Too dark\nSorry"),
        ("It&#39;s &quot;fine&quot;", 'It\'s "fine"'),
        ("(Translated by Google) Too dark", "Too dark"),
    ],
)
def test_wrapped_text_is_made_plain(tmp_path, cell, text):
    assert text_read_from(tmp_path, cell) == text


@pytest.mark.parametrize(
    "cell",
    [
        "I <3 it, as a < b and c > d",
        "The <b> key and the <Enter> key stick",
        "See photo_x1080_b.jpg and example.org/?a=1&copy=2 from R&D; thanks",
        '{"error": "timeout"} is all it says',
        '[{"start": 0, "end": 4, "text": "Oslo", "labels": ["place"]}]',
        "(Google Pixel 8) The screen stays dark",
        "I paid (With Google Pay) and got nothing",
        "Sorry for my English (Using Google Translate) but the room was cold",
    ],
)
def test_what_only_looks_wrapped_stays(tmp_path, cell):
    assert text_read_from(tmp_path, cell) == cell


@pytest.mark.parametrize(
    "form",
    [
        "(Translated by Google) {1}\n\n(Original)\n{0}",
        "(Translated by Google) {1} (Original) {0}",
        "{0}\n\n(Translated by Google)\n{1}",
        "{0} (Übersetzt von Google) {1}",
        "(Traduit par Google) {1}\r\n\r\n(Avis d'origine)\r\n{0}",
        "（Google による翻訳）{1}\n\n（原文）\n{0}",
        "(Imetafsiriwa na Google) {1}\n\n(Asili)\n{0}",
        "(Translated by Google) {1}<br><br>(Original)<br>{0}",
    ],
)
def test_the_original_is_the_text_and_its_translation_a_column(tmp_path, form):
    pairs = [[f"Zimmer {n} war kalt", f"The room with the number {n} was cold"] for n in range(3)]
    corpus = read(tmp_path, "a.csv", delimited([["id", "Q1"], *enumerate(form.format(*p) for p in pairs)]))
    assert rows_of(corpus, ["text", "Q1 (translated)"]) == pairs
    assert warned(corpus, "'Q1 (translated)'")
