"""Telling MBay from the encoders that it is compared with, which give no vector for each word."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeGuard

if TYPE_CHECKING:
    from mbay_core.model._mbay import MBay
    from mbay_core.model._model import Model


def has_word_parameters(model: Model) -> TypeGuard[MBay]:
    from mbay_core.model._mbay import MBay  # late, so that importing a page does not wait for torch

    return isinstance(model, MBay)
