"""`Model.load` for the encoders other than MBay."""

from __future__ import annotations

from pathlib import Path

from mbay_core._errors import MBayError
from mbay_core.model._card import PRETRAINED, describe_model
from mbay_core.model._model import Model


def load_baseline(path: str | Path | None, device: str, long_documents: str | None) -> Model:
    summary = describe_model(path)
    if summary.encoder == "st":
        from mbay_core.baselines._pretrained import Pretrained
        from mbay_core.baselines._pretrained_files import full_name

        if summary.source.startswith(PRETRAINED):
            name = full_name(summary.source.removeprefix(PRETRAINED))
            return Pretrained(name, device, long_documents or "truncate")
        return Pretrained.open(summary, device, long_documents)
    if long_documents is not None:
        raise MBayError(
            f"Only a sentence-transformer limits a document's length. {summary.encoder} reads it all."
        )
    if summary.encoder == "laser":
        from mbay_core.baselines._laser import Laser

        return Laser.open(summary, device)
    from mbay_core.baselines._bicvm import BiCVM

    return BiCVM.open(summary, device)
