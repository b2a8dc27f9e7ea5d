import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mbay_core.text.languages import language_code, language_name

SPELLINGS = {
    "de": [
        "de",
        "DE",
        " de ",
        "deu",
        "ger",
        "de-AT",
        "de_AT",
        "de_DE.UTF-8",
        "German",
        "Deutsch",
        "allemand",
    ],
    "en": ["eng_Latn", "en-US", "English (United Kingdom)", "American English"],
    "zh": ["zh-Hant", "zh_TW", "cmn", "zho_Hans", "Mandarin", "简体中文", "Chinese (Traditional)", "cn"],
    "no": ["no", "nb", "nob_Latn", "Norwegian", "norsk"],
    "ar": ["arb_Arab", "العربية"],
    "fr": ["Français", "francais", "fre"],
    "he": ["iw"],
    "hi": ["हिन्दी", "hin_Deva"],
    "id": ["id", "Bahasa Indonesia"],
    "ja": ["jp", "日本語"],
    "or": ["ory_Orya", "Odia", "Oriya"],
    "sw": ["swh", "Kiswahili"],
    "tl": ["fil", "tgl", "Tagalog"],
    "ceb": ["ceb", "Cebuano"],
}
COLUMN_NAMES = (
    "text doc label date source target src tgt url title topic row key male en_text is_retweet x-ray"
)


@pytest.mark.parametrize("code", SPELLINGS)
def test_spellings_of_a_language_share_one_code(code):
    assert {spelling: language_code(spelling) for spelling in SPELLINGS[code]} == dict.fromkeys(
        SPELLINGS[code], code
    )


def test_column_names_and_placeholders_are_no_languages():
    names = [*COLUMN_NAMES.split(), "", "NA", "nan", "und", "Germanium", "English teacher", "\udce9"]
    assert [name for name in names if language_code(name)] == []


def test_names_are_english_and_unknown_codes_stay():
    assert [language_name(code) for code in ("de", "zh", "Elvish", "")] == ["German", "Chinese", "Elvish", ""]


@settings(max_examples=200, deadline=None)
@given(st.text(max_size=12) | st.from_regex(r"[a-z]{1,3}([-_][a-z]{1,4}){0,2}", fullmatch=True))
def test_any_spelling_is_accepted_and_no_code_stands_for_another(spelling):
    code = language_code(spelling)
    assert code is None or language_code(code) in (code, None)


def test_a_surveys_form_of_address_is_no_other_language():
    assert [language_code(tag) for tag in ("de-informal", "de-easy", "es-AR-informal")] == ["de", "de", "es"]
