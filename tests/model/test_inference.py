import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from scipy.special import logsumexp

from mbay_core import MBayError
from mbay_core.model.bound import Curvature, Normaliser, bound_and_gradient, row_moments, sampled_bound
from mbay_core.model.devices import FixedProduct
from mbay_core.model.inference import Inference
from mbay_core.model.language import group_words
from tests.benchmarks._plain_inference import infer_plain

CPU = torch.device("cpu")


def problem(words, dim, lengths, spread=1.0, seed=0):
    random = np.random.default_rng(seed)
    bias = -np.log(np.arange(1, words + 1) + 3.0)
    bias = (bias - logsumexp(bias)).astype(np.float32)
    rows = (spread * random.standard_normal((words, dim))).astype(np.float32)
    logits = bias + random.standard_normal((len(lengths), dim)) * 0.6 @ rows.T
    chances = np.exp(logits - logsumexp(logits, axis=1, keepdims=True))
    counts = np.stack([random.multinomial(n, p) for n, p in zip(lengths, chances, strict=True)])
    return bias, rows, sparse.csr_matrix(counts.astype(np.float32))


def inference_for(bias, rows, precision=2.0, device=CPU):
    return Inference(bias, rows, group_words(bias, rows), precision, device)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("mode", ["fast", "converged"])
def test_posterior_agrees_with_quadrature(dim, mode):
    bias, rows, counts = problem(60, dim, [5, 30, 200])
    mean, variance = inference_for(bias, rows).posteriors(counts, mode)
    axis = np.linspace(-3.5, 3.5, 351)
    grid = np.stack(np.meshgrid(*[axis] * dim), axis=-1).reshape(-1, dim)
    logits = bias + grid @ rows.T
    log_joint = counts @ (logits - logsumexp(logits, axis=1, keepdims=True)).T - (grid**2).sum(axis=1)
    for document, weights in enumerate(np.exp(log_joint - logsumexp(log_joint, axis=1, keepdims=True))):
        true_mean = weights @ grid
        covariance = (grid - true_mean).T * weights @ (grid - true_mean)
        assert np.all(abs(mean[document] - true_mean) < 0.2 * np.sqrt(covariance.diagonal()))
        # A diagonal posterior matches the precision of the true one, not its marginal variance.
        assert variance[document] == pytest.approx(1 / np.linalg.inv(covariance).diagonal(), rel=0.15)


def test_converged_agrees_with_the_plain_recipe_run_to_convergence():
    bias, rows, counts = problem(700, 6, [10, 60, 400], spread=0.6)
    side = tuple(map(torch.from_numpy, (bias, rows, counts.toarray())))
    plain = infer_plain(side, 2.0, steps=1200, anneal=True)
    ours = tuple(map(torch.from_numpy, inference_for(bias, rows).posteriors(counts, "converged")))
    assert ((ours[0] - plain[0]).abs() < 0.2 * plain[1].sqrt()).all()
    assert ours[1].numpy() == pytest.approx(plain[1].numpy(), rel=0.15)
    noise = torch.randn(1000, 3, 6, generator=torch.Generator().manual_seed(0))
    noise = torch.cat([noise, -noise])
    assert (sampled_bound([side], *ours, 2.0, noise) > sampled_bound([side], *plain, 2.0, noise) - 0.05).all()


def test_heavy_tails_do_not_make_either_mode_overshoot():
    bias, rows, _ = problem(2000, 8, [1], spread=0.4)
    rows[-20:] = 3 + rows[-20:]
    counts = sparse.csr_matrix(np.r_[np.ones(30), np.zeros(1950), 10 * np.ones(20)][None].astype(np.float32))
    inference = inference_for(bias, rows)
    centre, covariance = row_moments(torch.from_numpy(bias), torch.from_numpy(rows))
    curvature, length = Curvature.of(covariance, 2.0), torch.tensor([[230.0]])
    closed = curvature.solve(torch.from_numpy(counts @ rows) - length * centre, length)
    overshot = inference.bounds(counts, closed.numpy(), curvature.variance(length).numpy())
    fast, converged = (
        inference.bounds(counts, *inference.posteriors(counts, m)) for m in ("fast", "converged")
    )
    assert overshot < 0 < fast <= converged


@pytest.mark.parametrize("coarse", [False, True])
def test_the_written_gradient_is_that_of_the_bound(coarse):
    bias, rows, counts = problem(30, 3, [8, 40])
    bias, rows, dense = (torch.from_numpy(array).double() for array in (bias, rows, counts.toarray()))
    grouping = torch.arange(30) % 4, row_moments(bias, rows)[1]
    normaliser = Normaliser.coarse(bias, rows, *grouping) if coarse else Normaliser(bias, rows)
    state = torch.randn(2, 9, generator=torch.Generator().manual_seed(0)).double().div(2).requires_grad_()
    value, gradient = bound_and_gradient(normaliser, 2.0, state, dense @ rows, dense.sum(dim=1, keepdim=True))
    assert torch.allclose(gradient, torch.autograd.grad(value.sum(), state)[0])


@pytest.mark.parametrize("mode", ["fast", "converged"])
def test_a_document_gets_the_same_posterior_alone_or_among_others(mode):
    bias, rows, counts = problem(900, 16, [3, 20, 500] * 50, spread=0.4)
    inference = inference_for(bias, rows)
    together = np.hstack(inference.posteriors(counts, mode))
    assert np.array_equal(together, np.hstack(inference.posteriors(counts, mode)))
    for row in (0, 77, 149):
        assert np.hstack(inference.posteriors(counts[row], mode))[0] == pytest.approx(together[row], abs=1e-5)


@pytest.mark.parametrize("mode", ["fast", "converged"])
def test_variance_shrinks_as_a_document_grows(toy_world, toy_model, mode):
    words = toy_world.documents(1, "en", words=400)["text"][0].split()
    texts = [" ".join(words[:size]) for size in (1, 5, 25, 400)]
    variance = toy_model.infer(texts, "en", inference=mode).variance.mean(axis=1)
    assert np.all(np.diff(variance) < 0)
    assert variance[0] < 1 / toy_model.prior_precision


def test_documents_that_are_skipped_keep_their_rows(toy_world, toy_model):
    good = toy_world.documents(1, "en")["text"][0]
    found = toy_model.infer(["", "😀 123", "xxxxxx", good, good], ["en", "en", "en", "sv", "English"])
    assert found.placed.tolist() == [False, False, False, False, True]
    unknown = "no word that the model knows"
    assert found.note.tolist() == ["no text", unknown, unknown, "the model lacks Swedish (sv)", ""]
    assert found.coverage.tolist() == [0, 0, 0, 0, 1]
    assert toy_model.infer([]).mean.shape == (0, toy_model.dim)


def test_a_table_and_a_lone_word_to_ignore_mean_what_they_say(toy_world, toy_model):
    table = toy_world.documents(1, "en")
    assert np.array_equal(toy_model.infer(table).mean, toy_model.infer(table["text"], "en").mean)
    word = toy_world.words("sports", "en")[0]
    assert not toy_model.infer([word], "en", ignore=word).placed[0]


def test_word_shares_sum_to_the_posterior_mean(toy_world, toy_model):
    text = toy_world.documents(1, "de", words=80)["text"][0] + " xxxxxx"
    attribution = toy_model.attribute(text, "de")
    assert attribution.shares.sum(axis=0) == pytest.approx(toy_model.infer([text], "de").mean[0], abs=1e-5)
    assert not attribution.shares[-1].any()


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["one text"], {}, "not one string"),
        ([["a", None]], {}, "Document 1 is None"),
        ([["a", "b"], ["en"]], {}, "2 documents but 1 languages"),
        ([["a"]], {"inference": "slow"}, "'slow'"),
    ],
)
def test_mistaken_calls_name_their_cause(toy_model, arguments, options, cause):
    with pytest.raises(MBayError, match=cause):
        toy_model.infer(*arguments, **options)


def test_inference_goes_on_in_smaller_batches_when_memory_runs_out(monkeypatch):
    bias, rows, counts = problem(900, 16, [3, 20, 500] * 30, spread=0.4)
    expected = np.hstack(inference_for(bias, rows).posteriors(counts, "converged"))
    product, sizes = FixedProduct.__call__, []

    def in_little_memory(self, inputs):
        sizes.append(len(inputs))
        if len(inputs) > 20:
            raise torch.OutOfMemoryError
        return product(self, inputs)

    monkeypatch.setattr(FixedProduct, "__call__", in_little_memory)
    found = np.hstack(inference_for(bias, rows).posteriors(counts, "converged"))
    assert (sizes[0], sizes[-1]) == (128, 16)
    assert found == pytest.approx(expected, abs=0.02)


def test_factors_as_short_as_a_gpu_takes_them_reach_the_same_bound(monkeypatch):
    bias, rows, counts = problem(900, 16, [3, 20, 500] * 10, spread=0.4)
    exact = inference_for(bias, rows)
    expected = exact.posteriors(counts, "converged")

    def as_tf32(values):
        return ((values.contiguous().view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float32)

    class Shortened(FixedProduct):
        def __init__(self, matrix, bias=None):
            super().__init__(as_tf32(matrix), bias)

        def __call__(self, inputs):
            return super().__call__(as_tf32(inputs))

    monkeypatch.setattr("mbay_core.model.bound.FixedProduct", Shortened)
    found = inference_for(bias, rows).posteriors(counts, "converged")
    assert not np.array_equal(found[0], expected[0])
    assert exact.bounds(counts, *found) == pytest.approx(exact.bounds(counts, *expected), abs=0.02)


def test_counting_on_several_threads_gives_the_rows_of_one(toy_world, toy_model, monkeypatch):
    table = pd.concat([toy_world.documents(30, code) for code in ("en", "de")]).sample(frac=1, random_state=0)
    expected = toy_model.infer(table).mean
    monkeypatch.setattr("mbay_core.model.base._CHARACTERS_AT_ONCE", 1000)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert toy_model.infer(table).mean == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="no GPU")
@pytest.mark.parametrize("mode", ["fast", "converged"])
def test_a_gpu_gives_the_posteriors_of_the_cpu(mode):
    from mbay_core.model.devices import choose_device

    bias, rows, counts = problem(900, 16, [3, 20, 500], spread=0.4)
    on_gpu = inference_for(bias, rows, device=choose_device("auto")).posteriors(counts, mode)
    assert np.hstack(on_gpu) == pytest.approx(
        np.hstack(inference_for(bias, rows).posteriors(counts, mode)), abs=0.02
    )
