import numpy as np
import pandas as pd

from mbay_core.geometry import draw, draw_texts, outline
from mbay_core.model import Posteriors

RANDOM = np.random.default_rng(0)
POSTERIORS = Posteriors.from_arrays(RANDOM.normal(size=(2000, 24)))
EVERY = np.arange(len(POSTERIORS))


def test_shuffled_rows_give_the_same_sample_in_the_same_order():
    order = RANDOM.permutation(EVERY)
    texts = pd.Series([f"text {number}" for number in EVERY])

    assert order[draw(POSTERIORS[order], EVERY, 100)].tolist() == draw(POSTERIORS, EVERY, 100).tolist()
    assert order[draw_texts(texts.iloc[order], 100)].tolist() == draw_texts(texts, 100).tolist()
    assert len(set(draw(POSTERIORS, EVERY, 100, seed=1)) & set(draw(POSTERIORS, EVERY, 100))) < 20


def test_an_outline_is_smaller_and_gives_the_same_sample():
    assert outline(POSTERIORS).mean.size < POSTERIORS.mean.size
    assert draw(outline(POSTERIORS), EVERY, 100).tolist() == draw(POSTERIORS, EVERY, 100).tolist()


def test_documents_that_remain_stay_in_the_sample():
    fewer = EVERY[EVERY % 20 > 0]

    assert set(draw(POSTERIORS, EVERY, 300)) & set(fewer) <= set(draw(POSTERIORS, fewer, 300))


def test_a_common_answer_has_its_share_of_the_sample():
    texts = pd.Series(["too expensive"] * 1000 + [f"text {number}" for number in range(3000)])

    assert 70 < (draw_texts(texts, 400) < 1000).sum() < 130
