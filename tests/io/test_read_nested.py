import json

import pytest

from tests.io.samples import TEXTS, days, delimited, read, rows_of, texts_of, warned, zipped


def telegram_chat(name, texts):
    messages = [
        {
            "id": hash(text) % 10**6,
            "type": "message",
            "date": "2024-03-05T09:10:00",
            "text": [text[:6], {"type": "bold", "text": text[6:12]}, text[12:]],
            "text_entities": [{"type": "plain", "text": text}],
        }
        for text in texts
    ]
    return {"name": name, "type": "private_group", "messages": messages}


RECORDS = [{"text": text} for text in TEXTS]
NESTED = {
    "telegram account": {
        "about": "Here is the data that you have asked us for, with all of your chats. " * 5,
        "contacts": {"list": [{"first_name": "Ann Lee"}, {"first_name": "Bo Berg"}]},
        "chats": {"list": [telegram_chat("A", TEXTS[:2]), telegram_chat("B", TEXTS[2:3])]},
        "left_chats": {"list": [telegram_chat("C", TEXTS[3:])]},
    },
    "telegram chat": telegram_chat("A", TEXTS),
    "only lists": {"participants": [{"name": "Ann"}], "messages": [{"content": text} for text in TEXTS]},
    "pages": [{"data": RECORDS[:2], "meta": {"next": "ab"}}, {"data": RECORDS[2:], "meta": {}}],
    "graph": {"data": {"shop": {"reviews": {"edges": [{"node": {"body": text}} for text in TEXTS]}}}},
    "products": [{"description": "A lamp of brass", "reviews": part} for part in (RECORDS[:2], RECORDS[2:])],
    "by id": {"version": 2, "posts": {f"p{n}": record for n, record in enumerate(RECORDS)}},
    "by channel": {"general": {"messages": RECORDS[:2]}, "random": {"messages": RECORDS[2:]}},
    "unnamed": {
        "survey": {"title": "Spring", "rows": [{"Q1": text, "tags": [{"k": "a"}]} for text in TEXTS]}
    },
    "groups": {"train": RECORDS[:3], "test": RECORDS[3:], "dev": []},
    "keyed": {name: {"body": text, name: 1, "by": "Ann"} for name, text in zip("abcd", TEXTS, strict=True)},
    "beside errors": {"errors": [{"message": "Too fast"}] * 2, "data": [{"Q1": text} for text in TEXTS]},
    "bare": {"count": 4, "lines": TEXTS},
    "blocks": [
        {
            "body": {
                "type": "doc",
                "content": [{"type": "paragraph", "content": [{"type": "text", "text": t}]}],
            }
        }
        for t in TEXTS
    ],
}


@pytest.mark.parametrize("name", NESTED)
def test_records_are_found_wherever_they_are_and_structure_stays_out_of_the_text(tmp_path, name):
    assert texts_of(read(tmp_path, "a.json", json.dumps(NESTED[name]))) == TEXTS


def test_a_message_knows_its_chat_and_its_text_can_be_named(tmp_path):
    corpus = read(tmp_path, "a.json", json.dumps(NESTED["telegram account"]), text_column="text")
    assert rows_of(corpus, ["text", "chats.name"])[2] == [TEXTS[2], "B"]
    assert days(corpus) == ["2024-03-05"] * 4


def test_posts_stay_the_documents_and_their_comments_can_be_chosen(tmp_path):
    posts = [{"text": "A post", "comments": [{"id": 7, **record} for record in RECORDS]}, {"text": "Another"}]
    lines = "\n".join(map(json.dumps, posts))
    assert texts_of(corpus := read(tmp_path, "a.jsonl", lines)) == ["A post", "Another"]
    assert warned(corpus, "'comments.text'")
    assert texts_of(read(tmp_path, "a.jsonl", lines, text_column="comments.text")) == TEXTS
    assert texts_of(read(tmp_path, "a.jsonl", lines, text_column="comments")) == ["\n".join(TEXTS), ""]


def test_a_full_text_beside_a_cut_one_is_pointed_out(tmp_path):
    tweets = [{"text": f"{text[:35]}…", "extended_tweet": {"full_text": text}} for text in TEXTS]
    assert warned(read(tmp_path, "a.json", json.dumps(tweets)), "not 'extended_tweet.full_text'")


def test_an_archive_of_x_gives_its_posts(tmp_path):
    post = {"tweet": {"id_str": "9", "created_at": "Tue Mar 05 09:10:00 +0000 2024", "full_text": TEXTS[0]}}
    files = {"data/tweets.js": f"window.YTD.tweets.part0 = {json.dumps([post], indent=1)}"}
    corpus = read(tmp_path, "a.zip", zipped(files | {"data/block.js": "window.YTD.block.part0 = []"}))
    assert (rows_of(corpus, ["id", "text"]), days(corpus)) == ([["9", TEXTS[0]]], ["2024-03-05"])


def test_garbled_text_is_repaired_and_sound_text_left_alone(tmp_path):
    texts = ["Всё о наших делах", "Et voilà", "我喜欢足球比赛", "Good 👍"]
    messages = [{"timestamp_ms": 1709629800000, "content": text.encode().decode("latin-1")} for text in texts]
    corpus = read(tmp_path, "a.json", json.dumps({"messages": messages}))
    assert (texts_of(corpus), days(corpus)) == (texts, ["2024-03-05"] * 4)
    assert warned(corpus, "garbled")
    sound = ["«\xa0Un café\xa0» à l’été", "NÃO É SÓ", "РОССИЯ и СССР", "√2 is no fraction"]
    assert texts_of(corpus := read(tmp_path, "a.csv", delimited([["text"], *zip(sound)]))) == sound
    assert corpus.warnings == ()
