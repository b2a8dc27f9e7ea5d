"""Refusing a project's part that a later mbay wrote."""

from mbay_core._errors import MBayError
from mbay_core._storage import Bundle


def check_version(bundle: Bundle, kind: str, newest: int) -> None:
    if bundle.meta["version"] > newest:
        raise MBayError(
            f"This {kind} has format {bundle.meta['version']}, and this mbay reads up to {newest}. "
            "Upgrade mbay to open it."
        )
