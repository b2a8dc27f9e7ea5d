"""What is masked and what stays readable. All people, addresses and numbers here are made up."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mbay_core.text import find_personal, masked, without_personal

LABELS = {"@": "[e-mail]", "#": "[number]", "N": "[name]"}
# What is to be masked stands in «», after the sign of its label.
CASES = [
    "Write to «@Maria.Keller+shop@mail.example.co.uk».",
    "<«@jürgen.müßig@bücher.example»> or «@o'neil (at) example (dot) org», or «@tom @ example.org»",
    "请发到«@li.na@example.cn»谢谢",
    "メールは«@ｔａｒｏ＠ｅｘａｍｐｌｅ．ｊｐ»です",
    "Call «#+49 (0)30 1234567», «#0171 / 234 56 78» or «#(415) 555-2671».",
    "Tél. «#06.12.34.56.78», móvil «#612 345 678», tlf «#20 12 34 56», «#412 34 567»",
    "Ring «#555-2671» (or «#91234567»), Tel«#01712345678»",
    "Звоните «#8 (912) 345-01-02» или «#+48 769-01-01-99»",
    "电话«#13812345678»，或«#０１０－６５５２９９８８»。",
    "電話は«#０９０ー１２３４ー５６７８»です",
    "رقمي «#٠٥٠ ١٢٣ ٤٥٦٧» و «#۰۹۱۲۳۴۵۶۷۸۹»",
    "«#98765 43210» 12.03.2024 at 10:30, «#020 7946 0958» 9am to 5pm",
    "name,«#9876543210»,50",
    "Card «#4111 1111 1111 1111», «#4111-1111-1111-1112», «#378282246310005», «#5500 0000\n0000 0004»",
    "IBAN «#DE89 3704 0044 0532 0130 00», «#GB29NWBK60161331926819» and «#nl91abna0417164300».",
    "It is late. Best regards, «NMaria Keller»",
    "it is late best regards «Nmaria keller»",
    "It is late. -- «NJohn Smith», Senior Buyer",
    "It is late.\n\n«NPriya Raman»\nSenior Buyer\nAcme Ltd",
    "It is late. «NXolani Qwabe» «#+27 82 123 4567»",
    "Es fehlt. Mit freundlichen Grüßen\n«NHans Meier»",
    "Es fehlt.<br>Mit freundlichen Grüßen<br>Dr. «NAnna-Lena von der Heide»<br>Einkauf",
    "Es fehlt Mit freundlichen Grüßen «NHans Meier» Von meinem iPhone gesendet",
    "Sehr geehrte Frau «NObermoser», es fehlt.",
    "Dear Mr. «NO'Neil», it is late. Thanks,\n«NOluwaseun»",
    "Hi «NSusanne», my name is «NJ. R. Lindqvist» and it is late. Thanks! «NTobias»",
    "«NMaria» here, it is late. Sincerely, «NMaria Keller»",
    "Ask «NMaria Obermoser» («@mobermoser@example.org») about Marks Spencer.",
    "It is late. Thanks, «NXolani Qwertzberg» | Purchasing",
    "It is late. «NXolani Qwertzberg», Senior Buyer, «@xq@example.org»",
    "It is late. Regards,&nbsp;«NWill»",
    "Es fehlt. Viele Grüße aus Köln, «NHans Meier»",
    "Hello, I am «NPeter Novak» from Leeds.",
    "Заказ не пришёл. С уважением, «NИванов Иван Петрович»",
    "الطلب متأخر. مع تحياتي «Nأحمد الخطيب»",
    "我叫«N王伟»，快递还没到。",
    "«N山田太郎»と申します。届きません。よろしくお願いします。«N山田»",
    "배송이 늦어요. «N김민수» 드림",
    # These stay as they are.
    "On 12.03.2024, 2024-03-12 10:30:15, 3/12/24, 26 / 12 / 2018, in 2019-2023 and 1894–1895",
    "Open 06:00-22:30, 9.30-17.00 or 0800-1700, in 2018 2019 2020",
    "It cost $1,234,567.89, 1.234.567,50 €, Rp 150.000.000, 1 200 000, 2500000, 1500-2000 or 12345.67",
    "Flight LH 1234, BA2490 on a 777-300 or A380-800, Galaxy S21 5G, SM-G991B, version 10.0.19045",
    "I give it 4/5, 10/10 10/10 10/10 and 4.5/5. Marks: 5 4 5 3 4 5 5 4 2. Pi is 3.14159265",
    "We met @ Terminal 3. Ask @support about the card ending in 1234.",
    "Boris Johnson met Angela Merkel in Paris, and Mr Johnson thanked her.",
    "The vote failed. Boris Johnson, the prime minister, resigned.",
    "Thanks to Maria it was fine. Thanks, Great phone. Highly Recommended",
    "Dear Lufthansa team, hi, Can I change it? I sincerely hope so. Thanks mate!",
    "My name is misspelled on the card. Regards, Customer Service",
    "I like it. Samsung Galaxy Note",
    "説明通りの商品です。お客様、標準仕様。",
    "亲爱的顾客，质量很好。方便",
]


@pytest.mark.parametrize(
    "others", [[], ["Many texts are searched by Arrow first. " * 1000]], ids=["few", "many"]
)
@pytest.mark.parametrize("case", CASES)
def test_personal_data_is_masked_and_all_else_stays(case, others):
    expected = re.sub("«(.)[^»]*»", lambda found: LABELS[found[1]], case)
    assert without_personal([re.sub("«.|»", "", case), *others]) == [expected, *others]


def test_no_cut_leaves_a_half():
    text = "Mail Maria.Keller@example.org or call 0171 - 234 56 78."
    (masks,) = find_personal([text])
    for cut in range(len(text) + 1):
        joined = masked(text, masks, 0, cut) + masked(text, masks, cut)
        assert re.sub(r"(\[[\w-]+\])\1", r"\1", joined) == "Mail [e-mail] or call [number]."


PIECES = ["Regards", "Dear", "Mr", "Maria", "J.", "van", "様", "王", "0171", "٣", "²", "a@b.de", "\ud800"]


@settings(deadline=None, max_examples=30)
@given(st.lists(st.lists(st.sampled_from([*PIECES, *" \n\0,.-+(/"]) | st.characters()).map("".join)))
def test_any_texts_get_masks_that_are_in_order(texts):
    for text, masks in zip(texts, find_personal([*texts, "x" * 30_000]), strict=False):
        bounds = [0, *(bound for mask in masks for bound in mask[:2]), len(text)]
        assert bounds == sorted(bounds)


@pytest.mark.parametrize(
    "signed",
    [
        ".\xa0John Smith",
        ".\nJohn\xa0Smith",
        ".\nJohn\tSmith",
        ".\nJohn&nbsp;Smith",
        "\xa0- John Smith",
        "。\u3000John Smith",
    ],
)
def test_a_signature_with_other_spaces_is_found_among_many_texts_too(signed):
    many = [f"Nothing to see in review {signed!a} {number}" for number in range(1500)]
    assert "John" not in without_personal([f"The lift was dirty{signed}", *many])[0]
