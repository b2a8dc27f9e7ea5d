"""Corrections, examples, the queue, waves and the random sample."""

import numpy as np
import pandas as pd
import pytest

from mbay_app import code_accuracy, sample_queue
from mbay_core import Corpus, MBayError, Topics
from mbay_core.topics import Kind, decide, earlier_waves, history, recoding, refit
from tests.codes.guests import as_corpus, guests, rows_about, rows_by_code

BREAKFAST, STAFF, PARKING = 1, 2, 3


def true_codes(table, rows, parking="Parking"):
    subjects = {BREAKFAST: "Breakfast", STAFF: "Staff", PARKING: parking}
    return {row: [n for n, own in subjects.items() if row in rows_about(table, own)] for row in rows}


def test_a_correction_holds_changes_no_other_code_and_is_undone(coded, answers):
    before, row = rows_by_code(coded), int((answers["label"] == "Staff").idxmax())
    corrected = coded.correct(row, STAFF, False).correct(row, PARKING)
    after = rows_by_code(corrected)
    assert row not in after["Staff"] and after["Breakfast"] == before["Breakfast"]
    assert corrected.assignment[row] == PARKING and corrected.probabilities([row]).tolist() == [[0, 0, 1]]
    assert corrected.mentions().query("row == @row")["topic"].tolist() == [PARKING]
    assert len(after["Staff"]) > 0.8 * len(before["Staff"])
    others = answers.index[answers["text"] != answers["text"][row]]
    assert row not in rows_by_code(corrected.teach(true_codes(answers, others)))["Staff"]
    pd.testing.assert_frame_equal(corrected.undo().undo().codes(), coded.codes())


def test_a_code_learns_from_corrections_alone(coded, answers):
    pool, topics = sorted(rows_about(answers, "Pool") - rows_about(answers, "Parking")), coded
    for row in pool[:25]:
        topics = topics.correct(row, PARKING)
    assert len(rows_by_code(topics)["Parking"] & set(pool[25:])) > len(pool[25:]) / 2
    assert len(rows_by_code(topics)["Parking"] - rows_about(answers, "Pool|Parking")) <= 3


def test_answers_that_were_coded_before_teach_and_do_not_join(coded, answers):
    earlier, said = guests(80, seed=3), []
    earlier["label"] = earlier["label"].str.replace("Pool", " parking").str.replace("Staff", "Gone")
    taught = coded.learn(as_corpus(earlier), warn=said.append)
    rows = rows_by_code(taught)
    assert len(rows["Parking"] ^ rows_about(answers, "Pool|Parking")) <= 5 and len(taught.corpus) == 150
    assert rows["Staff"] == rows_by_code(coded)["Staff"]
    assert "'Gone'" in said[0] and "No example has 'Staff'" in said[1]
    with pytest.raises(MBayError, match="None of the examples' labels is a code"):
        coded.learn(as_corpus(earlier.assign(label="Other")))


def test_examples_teach_the_same_however_their_codes_are_laid_out(coded):
    earlier = guests(40, seed=3, subjects=("Breakfast", "Staff", "Parking"))
    with_commas = earlier.assign(label=earlier["label"].str.replace(";", ", "))
    a_row_each = earlier.assign(label=earlier["label"].str.split(";")).explode("label")
    first, *others = (coded.learn(as_corpus(own)).codes() for own in (earlier, with_commas, a_row_each))
    assert all(first.equals(own) for own in others)


def test_an_example_does_not_overrule_a_decision_in_a_saved_codebook(coded, starter, answers, tmp_path):
    coded.correct(row := min(rows_about(answers, "Staff")), STAFF, False).save_codebook(tmp_path)
    again = Topics.from_codebook(starter, coded.corpus, tmp_path).learn(coded.corpus, warn=lambda _: None)
    assert row not in rows_by_code(again)["Staff"]


def test_an_empty_label_means_no_code_unless_those_answers_are_like_the_rest(coded, answers):
    earlier = guests(200, seed=3)
    earlier["label"] = earlier["label"].str.replace("Pool", "").str.strip(";")
    assert (
        coded.learn(as_corpus(earlier), warn=pytest.fail)
        .codebook.teaching.examples["text"]
        .str.count(".")
        .any()
    )
    earlier.loc[60:, "label"] = ""
    with pytest.warns(UserWarning, match="not coded yet"):
        taught = coded.learn(as_corpus(earlier))
    assert len(rows_by_code(taught)["Staff"] ^ rows_about(answers, "Staff")) <= 5


def test_the_queue_begins_with_doubtful_answers_and_leaves_out_decided_ones(coded, answers):
    queue, doubt = coded.queue(), np.abs(coded.coding().probability - 0.4).min(axis=1)
    assert doubt[queue[:10]].mean() < doubt[queue[-10:]].mean() and answers["text"][queue].is_unique
    assert set(coded.teach({queue[0]: []}).queue()) == set(queue[1:])


def test_teaching_leaves_an_earlier_wave_alone_until_it_is_recoded(coded, starter, answers, tmp_path):
    both = pd.concat([answers, guests(90, seed=1)], ignore_index=True)
    grown = Topics(starter, as_corpus(both), None, coded.steps, dict(coded.spaces))
    wanted = true_codes(both, range(150, 210), parking="Pool|Parking")
    verdicts = {row: {number: number in own for number in grown.numbers} for row, own in wanted.items()}
    taught = grown.after(decide(grown, verdicts, Kind.CODED, wave=150))
    for topics in (grown, taught):
        pd.testing.assert_frame_equal(topics.codes().query("row < 150"), coded.codes())
    pool = rows_about(both, "Pool")
    assert earlier_waves(taught) == 150 and rows_by_code(taught)["Parking"] >= pool - set(range(210))

    taught.save_codebook(tmp_path)
    again, alone = (
        Topics.from_codebook(starter, taught.corpus, tmp_path),
        both["text"].drop_duplicates(keep=False),
    )
    assert (again.coding().given == taught.coding().given)[alone.index].all()
    recoded = taught.after(recoding(taught))
    assert not earlier_waves(recoded) and len(pool - rows_by_code(recoded)["Parking"]) <= 3


def test_deleting_a_topic_changes_no_other_and_it_is_not_found_again(found):
    before, without = found.mentions(), found.delete(2)
    pd.testing.assert_frame_equal(without.mentions(), before.query("topic != 2").reset_index(drop=True))
    assert 2 not in without.assignment and without.probabilities().shape[1] == 3
    gone, again = before.query("topic == 2"), refit(without, 6)
    assert len(again.numbers) == 6 and again.mentions().merge(gone, on=["row", "start"]).empty
    with pytest.raises(MBayError, match="last topic"):
        without.delete(1).delete(3).delete(4)


def test_merged_codes_have_just_the_answers_of_both(coded):
    taught = coded.correct(0, STAFF, False).correct(1, PARKING)
    before, merged = rows_by_code(taught), taught.merge(STAFF, PARKING)
    assert list(rows_by_code(merged).values())[1] == before["Staff"] | before["Parking"]
    assert set(merged.code_frame()["keywords"].iat[-1].split(", ")) >= {"staff", "garage"}
    assert rows_by_code(merged.undo()) == before
    with pytest.raises(MBayError, match="comes from keywords"):
        coded.split(STAFF)


def test_teaching_is_saved_with_the_topics_and_old_lessons_are_folded(coded, starter, tmp_path, monkeypatch):
    def taught():
        topics = coded
        for row in range(8):
            topics = topics.correct(row, 1 + row % 3, bool(row % 2))
        return topics

    whole = taught()
    monkeypatch.setattr(history, "_LESSONS_KEPT", 3)
    (short := taught()).save(tmp_path)
    assert len(short.steps) < len(whole.steps)
    pd.testing.assert_frame_equal(Topics.load(tmp_path, starter).undo().codes(), whole.undo().codes())


def test_a_skipped_answer_can_be_coded_by_hand_and_an_empty_one_cannot(starter, answers, sheet):
    corpus = Corpus.from_table(pd.DataFrame({"text": [*answers["text"][:20], "👍", ""]})).take_back()
    topics = Topics.from_codebook(starter, corpus, sheet)
    assert topics.assignment[20] == -1 and topics.correct(20, STAFF).assignment[20] == STAFF
    for row, message in ((21, "without a text"), (22, "no row 22")):
        with pytest.raises(MBayError, match=message):
            topics.correct(row, STAFF)


def test_a_sample_measures_the_codes_and_corrects_their_shares(coded, answers):
    """To this client, Parking is the pool too. The codes do not learn that from a sample."""
    rows = sample_queue(coded)[:80]
    checked = coded.teach(true_codes(answers, rows, parking="Pool|Parking"), sampled=True)
    assert np.array_equal(checked.coding().odds, coded.coding().odds)
    parking, truth = code_accuracy(checked).iloc[2], len(rows_about(answers, "Pool|Parking")) / 150
    assert parking["checked"] >= 80 and parking["precision"] > 0.95 and 0.4 < parking["recall"] < 0.8
    assert parking["counted"] < parking["low"] < truth < parking["high"]
    assert code_accuracy(coded.teach(true_codes(answers, rows[1:]), sampled=True))["share"].isna().all()
