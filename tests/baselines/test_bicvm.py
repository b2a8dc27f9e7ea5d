import math

import numpy as np
import pandas as pd
import pytest
import torch

from mbay_core import MBayError, train
from mbay_core.baselines import bicvm
from mbay_core.baselines.base import Sequences
from mbay_core.baselines.bicvm import compose_add, compose_bi, margin_loss
from mbay_core.baselines.pairs import read_rows
from mbay_core.classify.estimators import averaged_weights

VECTORS = torch.tensor([[0.5], [-1.0], [2.0]])
SENTENCES = Sequences.of([[0, 1, 2], [], [2], [1, 1], []])


def test_add_sums_the_words():
    assert compose_add(VECTORS, SENTENCES).ravel().tolist() == [1.5, 0, 2, -2, 0]


def test_bi_sums_bigrams_that_stay_inside_a_sentence():
    tanh = math.tanh
    wanted = [tanh(0.5) + tanh(-0.5) + tanh(1), 0, tanh(2), tanh(-1) + tanh(-2), 0]
    assert compose_bi(VECTORS, SENTENCES).ravel().tolist() == pytest.approx(wanted, abs=1e-6)


def test_the_margin_loss_of_a_case_worked_out_on_paper():
    anchors = torch.tensor([[0.0, 0.0], [1.0, 0.0], [0.0, 3.0]])
    partners = torch.tensor([[0.0, 1.0], [1.0, 1.0], [0.0, 2.0]])
    # Squared distances by anchor: (1 2 4), (2 1 5), (4 5 1). With m = 4, a term is 5 - one of them.
    assert margin_loss(anchors, partners, torch.tensor([[1, 2], [0, 2], [0, 1]]), 4) == 2 * (3 + 1 + 3 + 1)
    # Now (1 5), (2 2): the anchors' terms are max(0, 0) and 4, and the partners' 3 and 1.
    assert (
        margin_loss(anchors[:2], torch.tensor([[0.0, 1], [2, 1]]), torch.tensor([[1], [0]]), 4) == 4 + 3 + 1
    )


@pytest.mark.parametrize("documents", [None, [[0, 1], [2], [3]]], ids=["sentences", "documents"])
def test_steps_are_those_of_torchs_adagrad_on_the_objective_written_out(documents):
    one, other = [[0, 1], [1, 2, 2], [3], [0, 3]], [[4, 5], [5], [6, 7], [7, 4]]
    start = np.random.default_rng(0).normal(size=(9, 3))  # the last word is in no sentence
    trainer = bicvm.MarginTrainer(compose_bi, start, noise=2)
    vectors = torch.tensor(start, requires_grad=True)
    adagrad = torch.optim.Adagrad([vectors], bicvm._LEARNING_RATE)

    def bi(parts):
        return sum(torch.tanh(before + part) for before, part in zip([0, *parts], parts, strict=False))

    def side(sentences):
        composed = [bi([vectors[word] for word in sentence]) for sentence in sentences]
        return [bi([composed[n] for n in own]) / len(own) for own in documents] if documents else composed

    for _ in range(3):
        loss = bicvm._PENALTY / 2 * vectors[:8].square().sum()
        for a, b in ((side(one), side(other)), (side(other), side(one))):
            for i in range(len(a)):
                for noise in (b[(i + 1) % len(a)], b[(i + 2) % len(a)]):
                    loss = loss + (3 + (a[i] - b[i]).square().sum() - (a[i] - noise).square().sum()).relu()
        adagrad.zero_grad()
        loss.backward()
        adagrad.step()
        trainer.step(Sequences.of(one), Sequences.of(other), documents and Sequences.of(documents))
    np.testing.assert_allclose(trainer.vectors, vectors.detach(), atol=1e-4)


def test_common_words_are_dropped_more_often_and_each_language_is_judged_alone():
    words = pd.DataFrame({"language": ["en", "en", "de", "de"]})
    sentences = {"en": Sequences.of([[0] * 9 + [1]]), "de": Sequences.of([[2] * 900 + [3] * 100])}
    common, rare, *german = bicvm._chances(words, sentences)
    assert 0 < common < rare < 1
    assert german == pytest.approx([common, rare])  # a hundred times the text, in the same proportions


def test_documents_follow_the_doc_column_and_long_ones_are_cut():
    document = np.array([0, 2, 0, -1, 2, *[5] * 20])
    link = bicvm.Link("en", "de", np.arange(len(document)))
    found = bicvm._documents(link, document)
    rows = [own.tolist() for own in np.split(found.items, found.bounds[1:-1])]
    assert rows == [[0, 2], [1, 4], list(range(5, 21)), list(range(21, 25))]


def test_doc_changes_the_words_and_needs_the_column(toy_world):
    table = toy_world.parallel(200, ["en", "de"])
    options = {"encoder": "bicvm-add", "dim": 8, "epochs": 1}
    grouped = table.assign(doc=np.arange(200) // 8)
    plain, with_documents = train(grouped, **options), train(grouped, doc=True, **options)
    assert plain.fingerprint == train(table, **options).fingerprint
    sentence = table["en"][:1].tolist()
    assert not np.allclose(plain.infer(sentence, "en").mean, with_documents.infer(sentence, "en").mean)
    with pytest.raises(MBayError, match="column `doc`"):
        train(table, doc=True, **options)


def test_equal_doc_names_in_two_files_are_two_documents():
    table = pd.DataFrame({"doc": ["a", "a", ""], "en": ["x", "y", "z"], "de": ["k", "l", "m"]})
    assert read_rows([table, table], None, print)[0]["doc"].tolist() == [0, 0, -1, 3, 3, -1]


def test_the_averaged_perceptron_of_a_case_worked_out_on_paper():
    points, targets = np.array([[1.0, 0.0], [1.0, 2.0]]), np.array([0, 1])
    # Class 1's weights after each of four points: (0 0), (1 2), (0 2), (0 2). A tie goes to class 0.
    weights = averaged_weights(points, targets, np.array([0, 1, 0, 1]))
    assert weights.tolist() == [[-0.25, -1.5], [0.25, 1.5]]
