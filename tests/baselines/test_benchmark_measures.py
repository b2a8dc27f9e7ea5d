import numpy as np
import pytest

from mbay_core.baselines.pairs import finds
from tests.benchmarks._mining import candidates, margins, mining_f1
from tests.benchmarks._results_measures import with_error


def test_a_tie_or_a_skipped_text_finds_nothing():
    among = np.array([[1.0, 0], [0, 1], [0, 1]])
    assert finds(np.array([[1.0, 0], [0, 1], [0, 0]]), among, np.array([0, 1, 0])).tolist() == [1, 0, 0]


def test_margins_of_a_case_worked_out_on_paper():
    # The cosines are (1 0.6), (0 0.8); the rows' means are 0.8 and 0.4, the columns' 0.5 and 0.7.
    found = margins(np.eye(2), np.array([[1, 0], [0.6, 0.8]]), k=2)
    np.testing.assert_allclose(found, [[1 / 0.65, 0.6 / 0.75], [0, 0.8 / 0.55]])


def test_no_text_is_mined_twice():
    assert candidates(np.array([[9, 1], [8, 2], [0, 1]])) == [(0, 0), (1, 1)]


def test_each_half_is_judged_by_the_others_threshold():
    # The even rows choose 7 and the odd ones 4, so that rows 0, 1, 2 and 4 are accepted: three rightly.
    scores = np.diag([9.0, 8, 7, 4, 5, 3])
    assert mining_f1(scores, {(row, row) for row in range(4)}) == pytest.approx(2 * 3 / (4 + 4))


def test_answers_about_one_text_do_not_shrink_the_standard_error():
    correct, texts = np.array([1, 1, 1, 0]), np.arange(4)
    expected = (0.75, (0.75 * 0.25 / 4) ** 0.5)
    assert with_error(correct, texts) == pytest.approx(expected)
    assert with_error(np.tile(correct, 3), np.tile(texts, 3)) == pytest.approx(expected)
