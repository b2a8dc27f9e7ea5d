"""The customer's text is read: not the company's reply, and not half of a review."""

import json

import pytest

from tests.io.samples import days, delimited, read, texts_of, warned

WRITTEN = [
    "The soup was cold when it came",
    "We waited an hour for a table",
    "Lovely terrace with a view of the river",
    "Nobody picked up the phone all week",
    "My voucher was refused at the till",
    "Portions have shrunk since last summer",
]
REPLIES = [
    "Our kitchen had a broken warming shelf that evening, which a fitter has since put right for good.",
    "Saturdays fill up quickly, so from next month every booking will come with a guaranteed seating time.",
    "How kind of you to say so! Do come back in spring, when the wisteria over the railings is in bloom.",
    "A fault at the exchange cut us off for days; meanwhile messages sent through the website do arrive.",
    "That should never have happened. Bring it along again and dessert for your whole party is on us.",
    "Recipes were revised by the new chef, who would gladly hear which dishes left you feeling hungry.",
]
PEOPLE = ["Ann Lee", "Bo Berg", "Cy Roy", "Di Park", "Ed Wu", "Flo Diaz"]


def table(columns):
    return delimited([list(columns), *zip(*columns.values(), strict=True)])


PAIRS = """Review Text|Developer Reply Text
content|replyContent
review_text|owner_answer
Review|Response
Comment|Management response
body|answer
Description|Resolution
Issue|Agent notes
short_description|close_notes
Customer message|Reply to customer
Customer response|Agent response
Feedback|Admin comment
Subject|Solution
Guest comment|Hotel comment
Comment|Manager comments
Verbatim|Action taken
user_message|bot_message
Bewertungstext|Antwort des Inhabers
Meinung|Händlerantwort
Avis|Réponse de l'hôtel
Opinión|Respuesta del propietario
Omdöme|Svar från ägaren
Отзыв|Ответ организации
评价内容|商家回复
口コミ|オーナーからの返信
리뷰|사장님 답글"""


@pytest.mark.parametrize(("own", "reply"), [line.split("|") for line in PAIRS.splitlines()])
@pytest.mark.parametrize("written", [WRITTEN, ["", "", WRITTEN[0], "", "", ""]])
def test_the_customers_text_wins_over_longer_replies_that_all_differ(tmp_path, own, reply, written):
    corpus = read(tmp_path, "a.csv", table({"who": PEOPLE, own: written, reply: REPLIES}))
    assert texts_of(corpus) == written
    assert corpus.table[reply].tolist() == REPLIES
    assert warned(corpus, "taken for the text, not")


@pytest.mark.parametrize("reply", ["owner_answer", "Reply", "Response"])
def test_a_reply_may_stand_before_the_review(tmp_path, reply):
    assert texts_of(read(tmp_path, "a.csv", table({reply: REPLIES, "review": WRITTEN}))) == WRITTEN


@pytest.mark.parametrize("written", [[""] * 6, ["Good", "Bad", "", "Fine", "", "Good"]])
def test_stars_or_single_words_do_not_make_the_owners_reply_the_text(tmp_path, written):
    content = table({"stars": range(6), "Review": written, "Owner response": REPLIES})
    assert texts_of(read(tmp_path, "a.csv", content)) == written


def test_canned_replies_lose_whatever_their_column_is_called(tmp_path):
    canned = [
        f"Dear {name}, we are grateful for your visit and hope to welcome you again." for name in PEOPLE
    ]
    assert texts_of(read(tmp_path, "a.csv", table({"x": WRITTEN, "y": canned}))) == WRITTEN


@pytest.mark.parametrize(
    "beside",
    [
        {"Name": PEOPLE},
        {"Organisation": [f"The {name} Charitable Trust Limited" for name in PEOPLE]},
        {"Survey description": ["A yearly look at what our members think"] * 6},
        {"Product": [f"Kettle with a glass lid, {litres} litres" for litres in range(6)]},
        {"Comment type": ["praise for the staff", "a formal complaint"] * 3},
    ],
)
@pytest.mark.parametrize("name", ["Response", "Answer", "reply", "Antwort"])
def test_an_answer_to_nothing_in_the_file_is_the_text(tmp_path, beside, name):
    assert texts_of(read(tmp_path, "a.csv", table({**beside, name: WRITTEN}))) == WRITTEN


@pytest.mark.parametrize("asked", ["Question", "Question text", "Item"])
def test_a_surveys_answers_win_over_its_questions(tmp_path, asked):
    questions = [f"What about our {thing}?" for thing in ("food", "wine", "rooms", "bar", "pool", "spa")]
    assert texts_of(read(tmp_path, "a.csv", table({asked: questions, "Answer": WRITTEN}))) == WRITTEN


@pytest.mark.parametrize(
    "columns",
    [
        {"Response": REPLIES, "Comment": WRITTEN},
        {"Other comments": WRITTEN, "Hotel comments": REPLIES},
        {"Subject": WRITTEN, "Notes": REPLIES},
    ],
)
def test_of_two_texts_that_may_both_be_the_customers_the_longer_wins(tmp_path, columns):
    assert texts_of(read(tmp_path, "a.csv", table(columns))) == REPLIES


def test_the_reply_can_be_chosen_and_gives_no_date(tmp_path):
    dates = {"Reply date": ["2024-05-09"] * 6, "Sent": ["2024-05-01"] * 6}
    content = table({"Review": WRITTEN, "Reply": REPLIES, **dates})
    assert set(days(read(tmp_path, "a.csv", content))) == {"2024-05-01"}
    assert texts_of(read(tmp_path, "a.csv", content, text_column="reply")) == REPLIES


def test_a_nested_reply_is_not_the_text_and_a_name_is_not_the_id(tmp_path):
    reviews = [
        {"author": {"nick": f"guest{row}"}, "comment": own, "ownerResponse": {"text": reply}}
        for row, (own, reply) in enumerate(zip(WRITTEN, REPLIES, strict=True))
    ]
    corpus = read(tmp_path, "a.json", json.dumps(reviews))
    assert texts_of(corpus) == WRITTEN
    assert corpus.table["id"].tolist() == list("123456")


def test_the_thread_under_a_ticket_is_not_its_text(tmp_path):
    tickets = [
        {
            "id": row,
            "opening": {"body": own},
            "parts": [{"id": 1, "body": reply * 3}, {"id": 2, "body": None}],
        }
        for row, (own, reply) in enumerate(zip(WRITTEN, REPLIES, strict=True))
    ]
    assert texts_of(read(tmp_path, "a.json", json.dumps(tickets))) == WRITTEN


SIDES = """Positive_Review|Negative_Review
pros|cons
likedText|dislikedText
What did you like?|What didn't you like?
Vorteile|Nachteile
Points positifs|Points négatifs
Достоинства|Недостатки
优点|缺点"""


@pytest.mark.parametrize(("pros", "cons"), [line.split("|") for line in SIDES.splitlines()])
def test_pros_and_cons_are_one_text(tmp_path, pros, cons):
    content = table({pros: [*WRITTEN[:2], ""], cons: ["", *WRITTEN[3:5]], "Hotel response": REPLIES[:3]})
    corpus = read(tmp_path, "a.csv", content)
    assert texts_of(corpus) == [WRITTEN[0], f"{WRITTEN[1]}\n{WRITTEN[3]}", WRITTEN[4]]
    assert warned(corpus, "were taken for the text")
    assert len(read(tmp_path, "a.csv", content, keep_apart=True)) == 6
    assert texts_of(read(tmp_path, "a.csv", content, text_column=cons)) == ["", *WRITTEN[3:5]]


def test_a_comment_joins_the_pros_and_cons_unless_it_repeats_them(tmp_path):
    sides = {"pros": WRITTEN[:2], "cons": WRITTEN[2:4]}
    corpus = read(tmp_path, "a.csv", table({**sides, "comment": WRITTEN[4:]}))
    assert texts_of(corpus) == ["\n".join(WRITTEN[::2]), "\n".join(WRITTEN[1::2])]
    whole = [f"{WRITTEN[0]}. {WRITTEN[2]}", f"{WRITTEN[1]}. {WRITTEN[3]}"]
    assert texts_of(read(tmp_path, "b.csv", table({**sides, "text": whole}))) == whole


@pytest.mark.parametrize("name", ["Anything else", "Topic"])
def test_free_text_is_never_the_label(tmp_path, name):
    corpus = read(tmp_path, "a.csv", table({"text": REPLIES * 2, name: WRITTEN + ["Nothing"] * 6}))
    assert set(corpus.table["label"]) == {""}


def test_long_labels_that_recur_and_lists_of_labels_are_labels(tmp_path):
    for labels in (WRITTEN[:2] * 3, [f"food, wine list, staff, table {row}" for row in range(6)]):
        corpus = read(tmp_path, "a.csv", table({"text": REPLIES, "Topic": labels}))
        assert corpus.table["label"].tolist() == labels
