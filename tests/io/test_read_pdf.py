"""PDFs whose glyphs are painted as browsers and office programs paint them."""

import pytest

from mbay_core import MBayError
from tests.io.samples import pdf_painting, read, texts_of, warned


def painted(*lines, lost=""):
    """A line is its glyphs from the left. A pair is a span: its letters as typed, and its glyphs."""
    spans = [[(None, piece) if isinstance(piece, str) else piece for piece in line] for line in lines]
    glyphs = sorted({glyph for line in spans for _, shown in line for glyph in shown})
    codes = {glyph: f"{number:04X}" for number, glyph in enumerate(glyphs, 1)}
    drawing = "BT /F1 12 Tf 72 720 Td"
    for line in spans:
        for typed, shown in line:
            paint = f" <{''.join(map(codes.get, shown))}> Tj"
            drawing += f" /Span <</ActualText <FEFF{hexed(typed)}>>> BDC{paint} EMC" if typed else paint
        drawing += " 0 -16 Td"
    pairs = [f"<{code}> <{hexed(glyph)}>" for glyph, code in codes.items() if glyph not in lost]
    letters = f"begincmap {len(pairs)} beginbfchar {' '.join(pairs)} endbfchar endcmap"
    font = (
        "<< /Type /Font /Subtype /Type0 /BaseFont /Any /Encoding /Identity-H /ToUnicode 6 0 R"
        " /DescendantFonts [<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Any /DW 500"
        " /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> >>] >>"
    )
    return pdf_painting(
        [f"{drawing} ET"], font, f"<< /Length {len(letters)} >>\nstream\n{letters}\nendstream"
    )


def hexed(text):
    return text.encode("utf-16-be").hex()


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (
            [
                [
                    "ارتفع السعر 2,500 في New York"[::-1]
                    .replace("005,2", "2,500")
                    .replace("kroY weN", "New York")
                ]
            ],
            "ارتفع السعر 2,500 في New York",
        ),
        ([["שלום עולם"[::-1]], ["בוקר טוב"[::-1]]], "שלום עולם\nבוקר טוב"),
        ([["The greeting ", "שלום עולם"[::-1], " is Hebrew"]], "The greeting שלום עולם is Hebrew"),
        ([["م", ("لا", "X"), "س"]], "سلام"),
        ([[("वि", "िव"), "कास ", ("कि", "िक"), "या"]], "विकास किया"),
    ],
)
def test_shaped_and_right_to_left_text_reads_as_it_was_typed(tmp_path, lines, text):
    corpus = read(tmp_path, "a.pdf", painted(*lines))
    assert (texts_of(corpus), corpus.warnings) == ([text], ())


@pytest.mark.parametrize(
    "content",
    [painted(["िवकास िकया"]), painted(["مدينة جميلة"]), painted(["भारत का नगर"], lost="ग")],
    ids=["vowel signs out of order", "reversed", "a glyph without a letter"],
)
def test_a_damaged_text_layer_is_told(tmp_path, content):
    assert warned(read(tmp_path, "a.pdf", content), "a.pdf", "looks damaged (1)")


def test_fonts_that_name_no_letters_are_refused(tmp_path):
    with pytest.raises(MBayError, match="cannot be recovered"):
        read(tmp_path, "a.pdf", painted(["abcdefghijklmnopqrstuvwxyz"], lost="bcdefghijklmnopqrstuvwxyz"))
