"""What is stock text, and what only looks like it."""

import random

import pandas as pd
import pytest

from mbay_core.assets import assets_folder
from mbay_core.text.stock import find_stock, own_words

ANSWERS = pd.read_csv(assets_folder() / "demo-feedback.csv")["text"].tolist()
BANNER = "CAUTION: This mail was sent from outside our network. Think before you follow a link."
NOTICE = "Harbour Hotels is a trading name of Quayside Lodging, registered in Wales under number 88231."
ICELANDIC = "Þessi tölvupóstur er eingöngu ætlaður þeim sem hann er stílaður á og gæti verið trúnaðarmál."
COMPLAINT = "The price is far too high for what you actually get in the end."


def own(texts, known=()):
    found = find_stock(texts, known)
    return [own_words(text, found.get(row, ()))[1] for row, text in enumerate(texts)]


def test_clean_texts_have_none():
    assert not find_stock(ANSWERS)
    assert not find_stock(ANSWERS * 6)


@pytest.mark.parametrize("every", [1, 3, 40])
@pytest.mark.parametrize(
    "form",
    [
        BANNER + "\n\n{text}\n\n" + NOTICE,
        BANNER + " {text}",
        "{text}\n" + ICELANDIC,
        "{text}\n\nThis message and its files are\nmeant for the person named above,\nand for nobody else.",
        "[EXTERNAL] {text}",
        "*** External sender *** {text}",
        "{text}\n\nSent from my iPhone",
        "{text}\n\nLogged by the help desk of Quayside Lodging as ticket {n}, see https://help.example/{n}.",
        "{text}\n\nKind regards,\nGuest{n} Miller\nHead of Purchasing | Firm {n}\nTel. +44 20 7946 0{n}",
        "{text}\n--\nAnn Lee\nSenior Buyer, Firm {n}",
        "Dear Ms Jones,\n\n{text}\n\nMit freundlichen Grüßen\nUte Berg",
    ],
)
def test_what_comes_with_many_texts_is_set_aside(form, every):
    texts = [text if n % every else form.format(text=text, n=n) for n, text in enumerate(ANSWERS)]
    assert own(texts) == ANSWERS


@pytest.mark.parametrize(
    "form",
    [
        "{} This e-mail is confidential and may be privileged.",
        "External email, take care {}",
        "{} Sent from my phone",
    ],
)
def test_no_full_stop_is_needed_between_them(form):
    bare = [text.partition(".")[0] for text in ANSWERS if text.isascii() and "!" not in text]
    assert own(list(map(form.format, bare))) == bare


def test_the_order_of_the_texts_changes_nothing():
    texts = [f"{text} {n}" + f"\n{NOTICE}" * (n % 500 == 0) for n, text in enumerate(ANSWERS * 12)]
    shuffled = random.Random(0).sample(texts, len(texts))
    assert dict(zip(texts, own(texts), strict=True)) == dict(zip(shuffled, own(shuffled), strict=True))


def test_canned_replies_leave_nothing():
    reply = "Hi {}, thanks for reaching out to us. Case {} is with our team, who will answer within two days."
    letter = "Hello {},\n\nWe have received your message and are looking into it ({}).\n\nBest regards,\nTom"
    names = ["Ann", "Bob Smith", "Chen", "Dora", "Emil"]
    replies = [form.format(name, n) for form in (reply, letter) for n, name in enumerate(names)]
    assert own(ANSWERS + replies) == ANSWERS + [""] * 10


@pytest.mark.parametrize(
    "answer",
    ["too expensive", "Too expensive.", "They do not reply.", "Zu teuer", COMPLAINT, f"{COMPLAINT} " * 2],
)
def test_an_answer_that_many_give_counts_every_time(answer):
    answer = answer.strip()
    texts = [answer] * 30 + [f"{answer}\n{text}" for text in ANSWERS[:40]] + ANSWERS[40:]
    assert own(texts) == texts
    assert own([f"{BANNER}\n{text}\n{NOTICE}" for text in texts]) == texts


def test_a_short_remark_counts_though_it_never_stands_alone():
    texts = [f"{text} Would not stay again." for text in ANSWERS[:100]] + ANSWERS[100:]
    assert own(texts) == texts


def test_answers_that_are_put_together_from_a_few_sentences_count():
    pool, draw = [text for text in ANSWERS if len(text) > 60 and text.count(".") == 1][:25], random.Random(0)
    texts = [" ".join(draw.choices(pool, range(1, len(pool) + 1), k=draw.randint(1, 3))) for _ in range(600)]
    assert own(texts) == texts


def test_versions_of_a_review_and_reprints_of_a_story_count():
    words = ["cold", "warm", "tasty", "stale", "burnt", "salty"]
    versions = [f"{COMPLAINT} And the soup that came to our table was {word}." for word in words]
    reprints = [f"{headline}\n{NOTICE} {COMPLAINT[4:]} {ICELANDIC}" for headline in words]
    assert own(texts := versions + ANSWERS[:10]) == texts
    assert own(texts := reprints + ANSWERS) == texts


@pytest.mark.parametrize(
    "cell",
    ["[deleted]", "[Removed by moderator]", "<Media omitted>", "N/A", "n.a.", "Not provided", "#NAME?",
     "#WERT!", "-99", "...", "—", "(no comment)", "NULL", "Keine Angabe", "R.A.S.", "Néant", "特になし。",
     "없음", "No Positive"],
)  # fmt: skip
def test_a_placeholder_is_no_answer(cell):
    assert own([cell, f"{BANNER}\n{cell}"], ["Think before you follow a link.", BANNER[:53]]) == ["", ""]


@pytest.mark.parametrize(
    "text",
    ["No wifi", "No response", "Nothing works", "10/10", "👍", ":-(", "['too slow']", "Deleted my account",
     "No", "Great room. Nothing. Else I'd say so.", "Good\n---\nCheap", "Nice hotel\nThanks\nBreakfast",
     "Hello, the lift is broken\nPlease fix it"],
)  # fmt: skip
def test_a_short_answer_is_no_placeholder(text):
    assert own([text], ["Nothing."]) == [text]


def test_a_placeholder_among_joined_columns_goes_alone():
    assert own(["No Negative\nQuiet room", "Thin walls\nなし"]) == ["Quiet room", "Thin walls"]


@pytest.mark.parametrize("after", ["PS The Box Was Wet", "also the box was wet", "箱が濡れていました。"])
def test_what_follows_a_signature_stays(after):
    (rest,) = own([f"It came late.\nBest regards\nAnn Lee\n{after}"])
    assert rest.split() == ["It", "came", "late.", *after.split()]


def test_a_form_letter_counts_whoever_signs_it():
    names = ["Ann Lee", "Bo Diaz", "Cy Wong", "Di Ruiz", "Ed Moss", "Flo Hart"]
    letters = [f"Dear Sir or Madam,\n{COMPLAINT}\nKind regards,\n{name}" for name in names]
    signed = [f"{COMPLAINT[4:]}\n{name}" for name in names]
    assert own(letters + signed + ANSWERS) == [COMPLAINT] * 6 + signed + ANSWERS


@pytest.mark.parametrize(
    "reason",
    [
        "I found a better offer with another provider in town.",
        "Bitte kündigen Sie meinen Vertrag zum nächsten möglichen Zeitpunkt.",
        "Noise from outside the hotel.",
        "Dziękujemy za miły pobyt.",
    ],
)
def test_what_a_customer_would_say_counts_though_it_never_stands_alone(reason):
    texts = [f"{reason}\n{text}" for text in ANSWERS[:30]] + ANSWERS[30:]
    assert own(texts) == texts


def test_a_notice_on_copies_of_one_answer_goes_alone():
    texts = [f"{BANNER[:53]}\nToo expensive"] * 8 + [f"{COMPLAINT}\nSent from my iPad"] * 4
    assert own(texts + ANSWERS) == ["Too expensive"] * 8 + [COMPLAINT] * 4 + ANSWERS


@pytest.mark.parametrize(
    "text",
    [
        "This feature was removed",
        "[App crashes on login]",
        "[Billing]\nplease help",
        "Ordered a charger.\nMissing.\nCalled twice.",
        "What support did:\nnothing",
        "It is late. -- and wet too",
        "It is late. Regards, and please send it soon.",
    ],
)
def test_prose_that_looks_like_stock_stays(text):
    assert own([text]) == [text]


def test_names_around_a_canned_reply_and_a_signature_on_one_line_go():
    names = ["Ann", "Bob Smith", "Chen", "Dora"]
    replies = [
        f"Thanks for reaching out, {name}! We will look into this today. Best, {name}" for name in names
    ]
    flat = "It came late. Best regards, Ann Lee Acme Ltd | Tel 0123 456"
    answered = f"Great Hotel\n{replies[0]}"
    assert own([*replies, flat, answered, *ANSWERS]) == [""] * 4 + ["It came late.", "Great Hotel", *ANSWERS]
