"""Where the bundled files are."""

from importlib.util import find_spec
from pathlib import Path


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
