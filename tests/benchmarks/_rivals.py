"""Sentence-transformers made affordable on one core, by 8-bit dense layers."""

from assets.starter.recipe.quick_teacher import in_eight_bits
from mbay_core.baselines.transformer import Pretrained, full_name

TOKENS = 128  # what the MBay paper lets every transformer read
# Among other things, they show which inputs of each layer run large.
_CALIBRATION = (
    "The council will vote on next year's budget on Tuesday, after weeks of talks.",
    "Warum wurde meine Karte gestern gesperrt?",
    "Сборная выиграла матч со счётом 2:1.",
    "新款手机的电池很耐用，但是屏幕太暗了。",
    "नई फ़िल्म शुक्रवार को सिनेमाघरों में आएगी",
    "No sé si lloverá mañana, pero llevaré el paraguas.",
)


def rival(name: str, long_documents: str, int8: bool = True) -> Pretrained:
    model = Pretrained(full_name(name), "cpu", long_documents)
    model._encoder.max_seq_length = TOKENS
    if int8:
        in_eight_bits(model._encoder, [list(_CALIBRATION)])
    return model
