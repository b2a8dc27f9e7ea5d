import numpy as np
import pytest

from mbay_core.baselines.pairs import finds
from tests.benchmarks._mining import candidates, margins, mining_f1
from tests.benchmarks._results_measures import with_error
from tests.benchmarks._results_page import render_page


def test_a_tie_or_an_unplaced_text_finds_nothing():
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


def test_the_page_tells_losses_as_it_tells_wins():
    def figures(level, **training):
        accuracy = {"GLC": {"zero_shot": level, "in_language": 0.9}}
        found = {"tatoeba": {"de": [level, level]}, "held_out": {"de": level}, "held_out_queries": {"de": 9}}
        facts = {"method": "GLC", "dim": 8, "machine": "a machine", "articles_a_second": 100 * level}
        return {"sib200": accuracy, "news4": accuracy, "bucc": level, **found, **facts, **training}

    trained = {"rows": 10, "training_seconds": 1}
    encoders = {"Starter": figures(0.8), "MBay from scratch": figures(0.5, **trained), "Ready": figures(0.4)}
    encoders |= {"Weak": figures(0.3, **trained), "Strong": figures(0.625, **trained)}
    bucc = {"zh": 1, "en": 1, "gold": 1}
    sizes = {"articles": 1, "tatoeba": 1, "bucc": bucc, "candidates": 10, "xnli": [9, 9]}
    samples = {"Starter": {"xsid": [0.5, 0.02]}, "Ready": {"xsid": [0.6, 0.01], "sdg": [0.4, 0.03]}}
    record = {"sizes": sizes, "whole": encoders, "samples": samples, "xnli": {}, "pace": {}}
    page = render_page(record, list(encoders))
    for row in (
        "| BUCC F1 | Strong | loses by 12.5 |",
        "| Tatoeba error | Weak | loses by 20.0 |",
        "| xsid | 50.0 ± 2.0 | **60.0 ± 1.0** |",
        "| sdg | not measured | **40.0 ± 3.0** |",
        "| BUCC F1 | Ready | wins by 40.0 |",
        "| news4 in-language | Ready | ties |",
        "| Starter | **80.0** | **90.0** | **80.0** | **90.0** | 80.0 |",
    ):
        assert row in page
