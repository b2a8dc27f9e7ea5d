"""What the reader likes to see, kept from day to day. It is no part of a project, so no colleague gets it."""

import json
from contextlib import suppress
from typing import Any

from mbay_core.errors import MBayError
from mbay_core.io import replacing

from .folders import home_folder

_FILE = "preferences.json"


def load_preferences() -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((home_folder() / _FILE).read_bytes()))
    return {}


def save_preference(name: str, value: Any) -> None:
    """A full disk must not stop the reader from choosing a language."""
    with suppress(MBayError), replacing(home_folder() / _FILE) as stream:
        stream.write(json.dumps(load_preferences() | {name: value}).encode())
