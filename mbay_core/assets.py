"""The bundled files, and the colours that the dashboard and the report share."""

from importlib.util import find_spec
from pathlib import Path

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
GREY = "#8A919C"  # no topic, not placed, not selected
SEQUENTIAL = ("#EEF5FB", "#BFDCF0", "#7FBAE0", "#3B8FC7", "#0B65A5", "#083F6B")

# Later rounds through the palette are mixed with this much white (+) or black (-).
_SHADES = (0.0, 0.4, -0.3)


def assets_folder() -> Path:
    """`assets/` in a checkout, the package `mbay_assets` once installed."""
    root = Path(__file__).resolve().parent.parent
    if (root / "run_app.py").exists() and (root / "assets").is_dir():
        return root / "assets"
    spec = find_spec("mbay_assets")
    if spec is not None and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return root / "assets"


def starter_folder() -> Path:
    return assets_folder() / "starter"


def topic_colour(index: int) -> str:
    """The colour of the topic, label or language with this index, as `#RRGGBB`. Grey for a negative index."""
    if index < 0:
        return GREY
    round_, position = divmod(int(index), len(PALETTE))
    shade = _SHADES[round_ % len(_SHADES)]
    target = 255 if shade > 0 else 0
    mixed = (round(value + (target - value) * abs(shade)) for value in _channels(PALETTE[position]))
    return "#{:02X}{:02X}{:02X}".format(*mixed)


def translucent(colour: str, opacity: float) -> str:
    """`#RRGGBB` as a CSS colour that lets the page show through."""
    return "rgba({}, {}, {}, {})".format(*_channels(colour), opacity)


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
