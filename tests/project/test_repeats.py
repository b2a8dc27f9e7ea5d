import pandas as pd
import pytest

from mbay_app.project.repeats import find_repeats, with_unused_ids
from mbay_core import Corpus
from mbay_core.io.corpus import concatenate


def file(texts, source="week.csv", **columns):
    return Corpus.from_table(pd.DataFrame({"text": texts, "source": source, **columns}))


def answers(numbers):
    return [f"Answer number {n}, at some length." if n % 3 else "Good" for n in numbers]


@pytest.mark.parametrize("order", [range(140), [*range(120, 140), *range(120)], range(139, -1, -1)])
def test_an_export_of_old_and_new_rows_adds_only_the_new(order):
    old, new = file(answers(range(120))), file(answers(order), "renamed.csv")
    added = Corpus(new.table[~find_repeats(old, new, ())].reset_index(drop=True))
    assert sorted(added.table["text"]) == sorted(answers(range(120, 140)))
    assert concatenate([old, with_unused_ids(old, added, ())]).table["id"].is_unique


def test_short_answers_of_new_respondents_stay():
    assert not find_repeats(file(answers(range(120))), file(answers(range(120, 140))), ()).any()
    partly = find_repeats(file(answers(range(120))), file(answers(range(100, 140))), ())
    assert partly.tolist() == [True] * 20 + [False] * 20


def test_the_users_own_ids_and_columns_decide_and_ids_are_not_changed():
    texts = answers([1, 2])
    old, new = file(texts, id=["1", "2"], stars=["1", "5"]), file(texts, id=["1", "3"], stars=["2", "5"])
    assert find_repeats(old, new, {"week.csv"}).tolist() == [True, False]
    assert find_repeats(old, new, ()).tolist() == [False, True]
    assert with_unused_ids(old, new, {"week.csv"}) is new


def test_overlapping_files_of_one_upload_and_a_renamed_folder():
    both = concatenate([file(answers(range(30)), "a.csv"), file(answers(range(20, 40)), "b.csv")])
    assert find_repeats(None, both, ()).nonzero()[0].tolist() == list(range(30, 40))
    old, new = (
        file(answers(own), [f"{folder}/{n}.txt" for n in own])
        for folder, own in (("x", [1, 2]), ("y", [2, 4, 1]))
    )
    assert find_repeats(old, new, ()).tolist() == [True, False, True]
