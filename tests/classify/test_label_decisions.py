"""Answers and renames stay as they were made, whatever happens after them."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.labelling import Labelling, Recipe, random_sample, review_queue, shares_among
from mbay_core import Posteriors
from mbay_core.classify.examples import NO_LABEL
from mbay_core.classify.names import Names
from mbay_core.io.storage import Store
from tests.classify.planted import DIM, LABELS, planted

POINTS, TABLE = planted((40, 40, 40), ("en", "de"), noise=0.8)
TRUTH, ALL = TABLE["label"], np.ones(240, dtype=bool)
FIXTURES = Path(__file__).parent / "fixtures"


def named(*labels, earlier=None, points=POINTS):
    """A label that is not planted lies where its place in the list does."""
    axes = [LABELS.index(name) if name in LABELS else place for place, name in enumerate(labels)]
    names = Names(labels, np.eye(DIM)[axes])
    return restarted(
        Labelling.start(Recipe("names"), points, names=names, earlier=earlier).up_to_date(points)
    )


def restarted(labelling):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder), "parts", 1)
        store.commit({"labelling": store.put_bundle("labelling", labelling.to_bundle())})
        return opened(Path(folder))


def opened(folder):
    store = Store(folder, "parts", 1)
    return Labelling.from_bundle(store.get_bundle(store.read_manifest()["labelling"]))


def decide(labelling, action, *arguments, points=POINTS):
    return restarted(labelling.after(getattr(labelling.decisions, action)(*arguments), points))


def check(labelling, count=None, answers=TRUTH):
    """Answer for the next of the random sample; without a `count`, for those that are asked again."""
    rows = random_sample(labelling, ALL)[1]
    for row in rows[:count] if count else rows[np.isin(rows, labelling.decisions.answers.index)]:
        labelling = labelling.correct(row, answers[row], POINTS, sampled=True)
    return labelling


def shares(labelling):
    return shares_among(labelling, POINTS, ALL).table.set_index("label").sort_index()


def assert_same(one, other, points=POINTS):
    pd.testing.assert_frame_equal(one.results(points), other.results(points), check_exact=True)


@pytest.fixture(scope="module")
def checked():
    return check(named(*LABELS).correct(100, "money", POINTS), 40)


def test_restoring_merged_labels_gives_the_earlier_state(checked):
    merged = decide(checked, "renamed", "money", "Art")
    assert set(merged.corrected) == {"Art", "sport"}
    restored = decide(decide(merged, "renamed", "Art", "culture"), "without_renames")
    assert restored.decisions.log == checked.decisions.log
    assert_same(restored, checked)
    pd.testing.assert_frame_equal(shares(restored), shares(checked))


def test_an_answer_with_a_merged_label_is_asked_again_once_they_are_parted():
    merged = decide(named(*LABELS), "renamed", "money", "Art").correct(101, "Art", POINTS)
    merged = check(merged, 40, TRUTH.replace("money", "Art"))
    parted = decide(merged, "without_renames")
    assert parted.decisions.answers["label"].equals(merged.corrected.replace("Art", "Art or money"))
    assert set(parted.corrected) == {"sport"} and parted.decisions.taught.empty
    assert 101 in review_queue(parted)
    assert shares(parted)["low"].notna().to_dict() == {"Art": False, "money": False, "sport": True}
    assert decide(parted, "renamed", "money", "Art").corrected.equals(merged.corrected)
    settled = decide(check(parted), "without_answer", 101)
    assert len(random_sample(settled, ALL)[0]) >= 40
    assert (settled.corrected == TRUTH[settled.corrected.index]).all()


def test_renames_belong_to_their_set_of_names(checked):
    merged = decide(checked, "renamed", "money", "Art")
    other = named("money", "sport", earlier=merged)
    assert other.labels == ["money", "sport"]
    assert other.corrected.equals(checked.corrected[checked.corrected != "Art"])
    assert named("Art", "sport", earlier=merged).corrected.equals(merged.corrected)
    assert_same(named(*LABELS, earlier=other), merged)


def test_names_can_be_swapped_and_an_old_name_means_its_label(checked):
    swapped = checked
    for old, new in (("Art", "x"), ("money", "Art"), ("x", "money"), ("sport", "games")):
        swapped = decide(swapped, "renamed", old, new)
    names = {"Art": "money", "money": "Art", "sport": "games"}
    assert swapped.corrected.equals(checked.corrected.replace(names))
    later = swapped.correct(45, "money", POINTS).correct(3, "Sport", POINTS)
    assert later.corrected[[45, 3]].tolist() == ["money", "games"]
    assert decide(later, "without_renames").corrected[[45, 3]].tolist() == ["Art", "sport"]


@pytest.mark.parametrize("nearest", [NO_LABEL, "Art"])
def test_a_sample_counts_only_for_the_labels_that_it_offered(nearest):
    before = check(named("sport", "Art"), 30, TRUTH.replace("money", nearest))
    grown = named(*LABELS, earlier=before)
    found = shares(grown)
    assert found["share"]["money"] > 0.2 and np.isnan(found["low"]["money"])
    assert (found["low"][["Art", "sport"]] < 1 / 3).all() and (found["high"][["Art", "sport"]] > 1 / 3).all()
    assert NO_LABEL not in grown.results(POINTS)["label"].tolist()
    assert list(random_sample(grown, ALL)[1][:30]) == list(before.corrected.index)
    pd.testing.assert_frame_equal(shares(check(grown)), shares(check(named(*LABELS), 30)))


def test_the_basis_says_for_each_label_how_many_answers_it_lacks():
    merged = decide(check(named(*LABELS), 24), "renamed", "money", "Art")
    parted = decide(check(merged, 6, TRUTH.replace(["money", "sport"], "Art")), "without_renames")
    basis = shares_among(parted.correct(review_queue(parted)[0], "weather", POINTS), POINTS, ALL).basis
    assert '30 of them do not count for "weather", and 6 of them do not count for "Art", "money"' in basis


def test_answers_that_wait_for_added_documents_are_counted_aloud():
    first = np.arange(240) < 200
    labelling = named(*LABELS, points=POINTS[first])
    for row in random_sample(labelling, first[:200])[1][:40]:
        labelling = labelling.correct(row, TRUTH[row], POINTS[first], sampled=True)
    grown = labelling.up_to_date(POINTS)
    said, waiting = shares_among(grown, POINTS, ALL).basis, 40 - len(random_sample(grown, ALL)[0])
    asked = 0
    while "do not count yet" in shares_among(grown, POINTS, ALL).basis:
        grown, asked = check(grown, 1), asked + 1
    assert f"count yet: {waiting}. They do once you have checked {asked} more documents" in said
    assert len(random_sample(grown, ALL)[0]) == 40 + asked


def test_a_label_typed_in_review_may_take_from_any_earlier_answer():
    before = check(named("sport", "Art"), 100, TRUTH.replace("money", "Art"))
    typed = before.correct(
        TRUTH.index[TRUTH == "money"].difference(before.corrected.index)[0], "money", POINTS
    )
    found = shares(typed)
    assert np.isnan(found["low"]["money"]) and found["low"]["Art"] < 1 / 3 < shares(before)["low"]["Art"]
    again = shares(check(typed, 40))
    assert ((again["low"] < 1 / 3) & (again["high"] > 1 / 3) & (again["high"] - again["low"] < 0.3)).all()


def test_several_labels_with_a_parted_one_count_for_none_of_them():
    labelling = Labelling.start(Recipe("column", "label", label_separator=";"), POINTS, TRUTH[:120])
    merged = decide(labelling, "renamed", "money", "Art").correct(200, "sport;Art", POINTS, sampled=True)
    answer = decide(merged, "without_renames").decisions.answers.loc[200]
    assert (answer["label"], answer["open"], answer["unoffered"]) == ("Art or money;sport", True, set(LABELS))


def test_undo_takes_only_one_answer_away():
    first = named(*LABELS).correct(5, "money", POINTS).correct(6, "sport", POINTS)
    other = named("sport", "y", earlier=first).correct(5, "y", POINTS)
    assert other.corrected.to_dict() == {6: "sport", 5: "y"}
    undone = decide(decide(other, "without_answer", 5), "without_answer", 6)
    for emptied in (undone, decide(other, "without_answers")):
        assert emptied.corrected.empty
        assert_same(named(*LABELS, earlier=emptied), first)
    assert_same(decide(first.correct(5, "Art", POINTS), "without_answer", 5), first)


def test_a_set_of_names_prefers_its_own_answers():
    first = named(*LABELS).correct(90, "money", POINTS)
    other = named("sport", "Art", earlier=first).correct(90, "Art", POINTS)
    assert named(*LABELS, earlier=other).corrected.to_dict() == {90: "money"}


def test_an_added_name_keeps_renames_and_typed_labels(toy_model, toy_world):
    points = toy_model.infer(toy_world.documents(10, "en")["text"].tolist(), "en")
    *old, new = toy_world.subjects
    recipe = Recipe("names", "\n".join(f"{name}: {toy_world.words(name, 'en')[0]}" for name in old))
    labelling = Labelling.start(recipe, points, names=Names(tuple(old), np.eye(3, points.shape[1])))
    labelling = decide(labelling.correct(0, "odd", points), "renamed", old[0], "mine", points=points)
    grown = labelling.with_label(new, toy_world.words(new, "en")[0], toy_model, points)
    assert grown.labels == sorted(["mine", "odd", *old[1:], new])


def test_added_and_removed_documents_change_no_other_label(checked):
    batches = [planted((n, 9, 9), ["de", "fr"], shift=1.0, seed=n)[0] for n in (20, 60)]
    before, points = checked, POINTS
    for batch in batches:
        grown = Posteriors.concatenate([points, batch])
        numbers = np.searchsorted([240, 316], np.arange(len(grown)), side="right")
        after = checked.up_to_date(grown, batches=numbers)
        pd.testing.assert_frame_equal(after.results(grown)[: len(points)], before.results(points))
        before, points = after, grown
    assert after.classifier.pipeline_.alignment.adaptations["fr"].documents == 38 + 78
    kept = np.arange(len(points)) % 3 > 0
    left, points = restarted(after.among(kept, points[kept])), points[kept]
    pd.testing.assert_frame_equal(left.results(points), after.results(grown)[kept].reset_index(drop=True))
    assert (
        len(random_sample(left, np.arange(len(points)) < 160)[0]) == kept[checked.corrected.index[1:]].sum()
    )
    taught = restarted(left.correct(200, "Art", points))
    assert not taught.judged["probability"].equals(left.judged["probability"])
    assert_same(decide(taught, "without_answer", 200, points=points), left, points)


def test_a_changed_document_is_judged_again_and_keeps_its_answer(checked):
    changed = replace(POINTS, mean=POINTS.mean.copy())
    changed.mean[[0, 100]] = 2 * np.eye(DIM)[1]
    updated = checked.among(ALL, changed)
    assert updated.judged["closest"][[0, 100]].tolist() == ["Art", "Art"]
    assert updated.corrected.equals(checked.corrected)
    assert updated.judged.drop([0, 100]).equals(checked.judged.drop([0, 100]))
    assert np.array_equal(random_sample(updated, ALL)[0], random_sample(checked, ALL)[0])


def test_answers_are_saved_after_the_examples_are_removed():
    labelling = Labelling.start(Recipe("column", "label"), POINTS, TRUTH[:120]).up_to_date(POINTS)
    left = labelling.among(np.arange(240) >= 120, POINTS[120:]).correct(0, "Art", POINTS[120:])
    assert (left.corrected.to_dict(), left.labels) == ({0: "Art"}, labelling.labels)


def test_the_random_order_does_not_depend_on_the_rows():
    order = np.random.default_rng(0).permutation(240)
    plain, shuffled = (random_sample(named(*LABELS, points=own), ALL)[1] for own in (POINTS, POINTS[order]))
    assert np.array_equal(plain, order[shuffled])


@pytest.mark.parametrize("version", [1, 2])
def test_stored_decisions_open_whole(version):
    """Both have an answer under the names a and b, a typed label, a sample, a rename and a merge."""
    points, everything = planted((10, 10, 10), ("en", "de"), noise=0.8)[0], np.ones(60, dtype=bool)
    folder = FIXTURES / f"labelling_v{version}"
    labelling, expected = restarted(opened(folder)), json.loads((folder / "expected.json").read_text())
    assert [list(answer) for answer in labelling.corrected.items()] == expected["answers"]
    assert labelling.results(points)["label"].tolist() == expected["labels"]
    done, waiting = random_sample(labelling, everything)
    assert (done.tolist(), waiting[:3].tolist()) == (expected["checked"], expected["next"])
    found = shares_among(labelling, points, everything).table.set_index("label")["share"]
    assert found.to_dict() == pytest.approx(expected["shares"], abs=1e-3)
    assert named("a", "b", earlier=labelling, points=points).corrected.to_dict() == {0: "a"}
    # Format 1 did not keep which of the merged labels an answer had.
    restored = decide(labelling, "without_renames", points=points).decisions.answers["label"]
    assert set(restored) == {
        "sport",
        "weather",
        NO_LABEL,
        *{1: ["Art or money"], 2: ["Art", "money"]}[version],
    }
