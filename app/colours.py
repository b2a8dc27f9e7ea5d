"""The colours that the dashboard and the report share."""

# Okabe and Ito's colours without their black and yellow, so that each shows on a light and on a dark page,
# then four that stay apart from those under the common kinds of colour blindness.
PALETTE = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#7B5CF0",
    "#C9C46A",
    "#A23B6C",
    "#7FD6C2",
)
GREY = "#8A919C"  # no topic, skipped, not selected
TONE_COLOURS = {"negative": "#D1495B", "neutral": "#B4BAC3", "positive": "#1B9AAA"}
SEQUENTIAL = ("#EEF5FB", "#BFDCF0", "#7FBAE0", "#3B8FC7", "#0B65A5", "#083F6B")

# Each further colour is the farthest in Oklab from grey and from all before it, among those with a lightness
# of 0.52 to 0.86 and a chroma of 0.06 to 0.155. There are as many as there can be topics.
_FURTHER = """
78693A E8B0E8 8FA112 998CF2 F2998C 8B53AC 64B4A0 3A7878 AC8B53 B4646E 3991C6 5C8A0F F5C2A3 A3CCF5
A9A9D6 75D781 9975BD B24334 F28CBF C58E87 EB8547 C888DD B4AA64 F07585 AEE29C 14B87A 646EB4 8A7E28
30D1E8 4B9B9B 4A783A AC5396 5EEDB8 5E94ED 7EBD75 A15912 17CFA1 47EBEB D16F61 CD98B9 878EC5 E8B0B7
C2A3F5 CF8A17 9B734B 699B4B DDB288 7575D7 428A6F 75ABBD 4B879B 88BDDD A5CD98 D19961 D1617D B275D7
8CA6F2 EDB85E 0F8A4D A2B234 4B739B AE87C5 B464B4 17B8CF DDD288 A18F12 B87A14 9CDAE2 A7D161 6482B4
9B554B 73730D B47864 39A3C6 397FC6 C6B439 BD7587 4DCBBC A3B8F5 30A3E8 DD889D E29CDA B86614 AC5374
53AC53 ABBD75 CAA9D6 87C5A6 75BDBD F08575 53AC80 9CE2BF CB7C4D 6199D1 6F8A42 CDC798 19E6CC 4D6DCB
B8A314 B4648C 0F8A8A EDA65E 9E98CD 75D1F0 80AC53 B85214 F5A3CC F5A3F5 75A6D7 BD75BD 919B4B D77581
CB5D4D 8A6B0F 127DA1 9B4B87 EDC95E 9664B4 6496B4 75D7A6 AC6953 D775BE D16199 7E75BD 3A7859 BAD6A9
14B8A3 DD88C8 A16B12 8888DD C5879E 12A18F 8A5D42 BED775 E29CAE A153AC B998CD 9975D7 DD9388 8A8A0F
F28C99 C587BD 618BD1 CF7317 12A159 D78175 F28CD9 47C2EB E8BA30 D1B561 B28CF2 BD9975 B88F14 75E0F0
7864B4 A17D12 53ACAC CBCB4D CFA117 64B46E C5B587 D1A761 93DD88 CD989E 9B4B69 E2A59C 3483B2 61D1D1
D18B61 ED945E 8EC587 128FA1 78783A 4B8A42 61B5D1 5EA6ED DEBADE A888DD 75BD90 A1AC53 889DDD 8A8A42
AC5353 8C99F2 F5A3AD 8A6F42 617DD1 4B9B5F F2B28C E0A3F5
"""
_COLOURS = (*PALETTE, *(f"#{digits}" for digits in _FURTHER.split()))


def topic_colour(index: int) -> str:
    """Return the `#RRGGBB` of the topic, label or language with this index, or grey if it is negative."""
    return GREY if index < 0 else _COLOURS[index % len(_COLOURS)]


def ink_on(colour: str) -> str:
    """Return a colour for text on this background."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "#14181E" if 0.299 * red + 0.587 * green + 0.114 * blue > 137 else "#FFFFFF"


def translucent(colour: str, opacity: float) -> str:
    """Turn `#RRGGBB` into a CSS colour that lets the page show through."""
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(colour[1:]), opacity)
