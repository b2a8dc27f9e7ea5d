"""What each public corpus calls a language."""

import re
from collections.abc import Sequence

from langcodes import Language, tag_is_valid

from mbay_core._errors import MBayError
from mbay_core.text._languages import language_code

MASAKHANEWS_LANGUAGES = "am en fr ha ig lg ln om pcm rn sn so sw ti xh yo"

# Where a corpus departs from the three-letter code, mostly to name one variety of a macrolanguage.
_FLORES = {
    **{"ar": "arb", "ay": "ayr", "az": "azj", "din": "dik", "fa": "pes", "ff": "fuv", "kr": "knc"},
    **{"ku": "kmr", "lv": "lvs", "mg": "plt", "mn": "khk", "ms": "zsm", "ne": "npi", "no": "nob"},
    **{"om": "gaz", "or": "ory", "ps": "pbt", "qu": "quy", "sq": "als", "sw": "swh", "tl": "tgl"},
    **{"uz": "uzn", "yi": "ydd"},
}
_NTREX = {
    **{"ar": "arb", "az": "aze-Latn", "ckb": "ckb-Arab", "ff": "fuc", "ku": "kmr", "no": "nob"},
    **{"sd": "snd-Arab", "sn": "sna-Latn", "sr": "srp-Cyrl", "tg": "tgk-Cyrl", "tl": "fil", "zh": "zho-CN"},
}


def known_code(spelling: str) -> str:
    code = language_code(spelling)
    if code is None:
        raise MBayError(f"{spelling!r} is not a language. Give codes or names, as in --languages en,de.")
    return code


def three_letters(code: str) -> str:
    return Language.make(code).to_alpha3()


def flores_tag(spelling: str) -> str:
    """SIB-200's folder for a language, such as `deu_Latn`. `zh-Hant` and `zh-TW` choose the script."""
    code = known_code(spelling)
    if re.fullmatch(r"[a-z]{3}_[A-Z][a-z]{3}", spelling):
        return spelling
    script = Language.get(spelling if tag_is_valid(spelling) else code).maximize().script
    return f"{_FLORES.get(code) or three_letters(code)}_{'Hang' if script == 'Kore' else script}"


def ntrex_file(code: str) -> str:
    name = "src.eng" if code == "en" else f"ref.{_NTREX.get(code) or three_letters(code)}"
    return f"NTREX-128/newstest2019-{name}.txt"


def opus_pairs(spellings: Sequence[str]) -> list[list[str]]:
    """The pairs to ask OPUS for, in turn. Its corpora differ: Chinese is `zh`, `zh_CN`, `zh_cn` or `cmn`."""
    codes = [known_code(spelling) for spelling in spellings]
    if len(codes) != 2 or codes[0] == codes[1]:
        raise MBayError("An OPUS corpus comes in pairs. Give two languages, as in --languages de,en.")
    typed = [
        spelling if re.fullmatch(r"[a-z]{2,3}(_[A-Za-z]+)?", spelling) else code
        for spelling, code in zip(spellings, codes, strict=True)
    ]
    return [sorted(typed)] if typed == codes else [sorted(typed), sorted(codes)]
