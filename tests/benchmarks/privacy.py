"""How much made-up personal data is masked, and how much else in real feedback and news.

python -m tests.benchmarks.privacy --data DIR [--seed N] [--show]

The names come from Mimesis, as the masking has Faker's lists. Phone numbers come from both.
"""

import argparse
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from faker import Faker

from mbay_core.text import find_personal
from tests.benchmarks._data import labelled
from tests.benchmarks._reviews import reviews
from tests.benchmarks._tables import print_table

_EACH = 100
_PLACES = ("closing", "thanks", "greeting", "introduction", "dash", "alone")
# For each country: Faker's locale, a sentence, and the places of a name that differ by language.
_COUNTRIES = {
    "en": ("en_US", "My order is late.", "Best regards,", "Thanks,", "Hi {},", "My name is {}."),
    "en-gb": ("en_GB", "The box was open.", "Yours sincerely", "Cheers", "Dear {},", "My name is {} and"),
    "de": ("de_DE", "Das Paket fehlt.", "Viele Grüße", "Danke,", "Hallo {},", "Mein Name ist {}."),
    "fr": ("fr_FR", "Le colis est perdu.", "Cordialement,", "Merci,", "Bonjour {},", "Je m'appelle {} et"),
    "es": ("es_ES", "No llegó nada.", "Un saludo,", "Gracias,", "Hola {},", "Me llamo {} y"),
    "it": ("it_IT", "Il pacco è rotto.", "Cordiali saluti", "Grazie,", "Gentile {},", "Mi chiamo {}."),
    "pt-br": ("pt_BR", "O pedido atrasou.", "Atenciosamente,", "Obrigado,", "Olá {},", "Meu nome é {}."),
    "nl": ("nl_NL", "Het is kapot.", "Met vriendelijke groet,", "Bedankt,", "Beste {},", "Ik heet {}."),
    "da": ("da_DK", "Pakken er væk.", "Med venlig hilsen", "Tak,", "Hej {},", "Jeg hedder {}."),
    "pl": ("pl_PL", "Paczka zginęła.", "Pozdrawiam,", "Dziękuję,", "Witam {},", "Nazywam się {}."),
    "tr": ("tr_TR", "Kargo gelmedi.", "Saygılarımla,", "Teşekkürler,", "Sayın {},", "Benim adım {}."),
    "ru": ("ru_RU", "Заказ не пришёл.", "С уважением,", "Спасибо,", "Привет, {}!", "Меня зовут {}."),
    "ar-sa": ("ar_AE", "الطلب متأخر.", "مع تحياتي", "شكرا،", "عزيزي {}،", "اسمي {}."),
    "fa": ("fa_IR", "بسته نرسید.", "با احترام", "با تشکر", "سلام {}،", "نام من {} است."),
    "zh": ("zh_CN", "快递还没到。", "此致敬礼", "谢谢，", "{}先生您好，", "我叫{}，"),
    "ja": ("ja_JP", "商品が届きません。", "敬具", "ありがとうございました。", "{}様\n", "{}と申します。"),
    "ko": ("ko_KR", "배송이 늦어요.", "감사합니다.", "감사합니다,", "{}님,", "제 이름은 {}입니다."),
}
_DIGITS = {
    "ar-sa": "٠١٢٣٤٥٦٧٨٩",
    "fa": "۰۱۲۳۴۵۶۷۸۹",
    "zh": "０１２３４５６７８９",
    "ja": "０１２３４５６７８９",
}


def made_up(seed: int) -> Iterator[tuple[str, str, str, str]]:
    """Yield the kind, the country, a text, and the personal data in it."""
    import mimesis  # of the extra `benchmarks`

    chance = random.Random(seed)
    for country, (locale, sentence, closing, thanks, greeting, introduction) in _COUNTRIES.items():
        person, fake = mimesis.Person(mimesis.Locale(country), seed=seed), Faker(locale)
        fake.seed_instance(seed)
        east, other = (
            country in ("zh", "ja", "ko"),
            str.maketrans("0123456789", _DIGITS.get(country, "0123456789")),
        )
        for _ in range(_EACH):
            phone = chance.choice([person.phone_number(), fake.phone_number().split("x")[0]])
            card, iban, apart = fake.credit_card_number(), fake.iban(), chance.choice(["", " ", "-"])
            data = {
                "e-mail address": chance.choice([person.email(), fake.email(safe=False)]),
                "phone number": chance.choice([phone, phone.translate(other)]),
                "card number": apart.join(card[at : at + 4] for at in range(0, len(card), 4)),
                "IBAN": apart.join(iban[at : at + 4] for at in range(0, len(iban), 4)),
            }
            for kind, datum in data.items():
                yield kind, country, ("" if east else " ").join([sentence[:-1], datum, sentence]), datum
            name, gap = person.surname() + person.name() if east else person.full_name(), chance.choice(" \n")
            texts = (
                f"{sentence}{gap}{closing}{gap}{name}",
                f"{sentence}{gap}{thanks}{gap}{name}",
                f"{greeting.format(name)} {sentence}",
                f"{introduction.format(name)} {sentence}",
                f"{sentence}{gap}-- {name}, Senior Buyer",
                f"{sentence}{gap}{name}",
            )
            for place, text in zip(_PLACES, texts, strict=True):
                yield f"name: {place}", country, text, name


def recall(seed: int, show: bool) -> None:
    cases, found = list(made_up(seed)), defaultdict(list)
    for (kind, country, text, datum), masks in zip(cases, find_personal([c[2] for c in cases]), strict=True):
        start, hidden = text.index(datum), {at for own in masks for at in range(own.start, own.end)}
        whole = all(start + at in hidden for at, character in enumerate(datum) if character.isalnum())
        found[kind, country].append(whole)
        if show and not whole and found[kind, country].count(False) == 1:
            print(kind, repr(text), [text[own.start : own.end] for own in masks])
    rows: list[list] = [["Kind", "All", *_COUNTRIES]]
    for kind in dict.fromkeys(kind for kind, _ in found):
        shares = [np.mean(found[kind, country]) for country in _COUNTRIES]
        rows.append([kind, np.mean(shares), *(f"{100 * share:.0f}" for share in shares)])
    print_table("Masked wholly, in %", rows)


def other_masks(data: Path, show: bool) -> None:
    rows: list[list] = [
        ["Corpus", "Documents", "With a mask", "[e-mail]", "[number]", "[name]", "Documents a second"]
    ]
    for name, table in (reviews(data) | {"news4": labelled(data, "news4")}).items():
        texts, start = table["text"].tolist(), time.process_time()
        found = find_personal(texts)
        speed = int(len(texts) / (time.process_time() - start))
        labels = Counter(own.label for masks in found for own in masks)
        rows.append([name, len(texts), sum(map(bool, found)), *(labels[key] for key in rows[0][3:6]), speed])
        for text, masks in zip(texts, found, strict=True):
            for first, last, _ in masks[: 2 * show]:
                print(
                    name,
                    repr(f"{text[max(first - 25, 0) : first]}«{text[first:last]}»{text[last : last + 15]}"),
                )
    print_table("Masks in real texts", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print misses, and the masks in real texts")
    arguments = parser.parse_args()
    recall(arguments.seed, arguments.show)
    other_masks(arguments.data, arguments.show)


if __name__ == "__main__":
    main()
