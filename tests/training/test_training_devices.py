"""Precision, memory and devices in training. Without a GPU, torch's meta device stands in for one."""

from collections import Counter

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mbay_core import MBayError, extend, train
from mbay_core.model import devices
from mbay_core.model.bound import Normaliser, kl_from_prior
from mbay_core.model.card import new_hyperparameters
from mbay_core.model.devices import BatchSize
from mbay_core.training import trainer as trainer_module
from mbay_core.training.store import ParallelStore
from mbay_core.training.text import JointVocabulary, counted_words
from mbay_core.training.trainer import Expectation, Trainer

GPUS = [
    pytest.param(name, marks=pytest.mark.skipif(not present, reason=f"needs {name}"))
    for name, present in (("cuda", torch.cuda.is_available()), ("mps", torch.backends.mps.is_available()))
]
DIM = 8


@pytest.fixture(autouse=True)
def _sample_the_small_vocabulary(monkeypatch, toy_model):
    monkeypatch.setattr(trainer_module, "SAMPLED_WORDS", 48)


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(trainer_module, "product_dtype", lambda device: torch.float32)


@pytest.fixture(scope="module")
def text(toy_world):
    store = ParallelStore(
        [toy_world.parallel(150, ["en", "de"]), toy_world.parallel(150, ["en", "fr"], seed=1)]
    )
    lexicons = {code: counted_words(store, code, 100) for code in toy_world.languages}
    joint = JointVocabulary(store, lexicons, new_hyperparameters(DIM, 100))
    return joint, joint.evidence(next(store.pools(np.random.default_rng(0))).counts)


def new_trainer(joint, device="cpu"):
    rows = torch.randn(len(joint.bias), DIM, generator=torch.Generator().manual_seed(0)).mul(0.3).to(device)
    return Trainer(joint, rows, torch.zeros_like(rows), ["de", "fr"], 1.0, 0.15)


def take_steps(trainer, counts):
    random = np.random.default_rng(0)
    for _ in range(3):
        trainer.step(counts, 0.1, 1.0, random)
    trainer.settle_penalty()
    return trainer.rows


def assert_alike(one, other, code):
    bounds = [model.about["steps"][-1]["held_out_bounds"][-1] for model in (one, other)]
    assert bounds[0] == pytest.approx(bounds[1], abs=0.005)
    assert np.corrcoef([model.lexicon[code].rows.ravel() for model in (one, other)])[0, 1] > 0.999


class Scarcity(TorchDispatchMode):
    """Memory runs out for the `victim`th new tensor of at least `size` numbers."""

    def __init__(self, size, victim):
        super().__init__()
        self.size, self.left = size, victim

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        new = not operation.is_view and not operation._schema.is_mutable
        if new and any(torch.is_tensor(leaf) and leaf.numel() >= self.size for leaf in tree_leaves(result)):
            self.left -= 1
            if self.left == 0:
                raise torch.OutOfMemoryError("CUDA out of memory")
        return result


class StrictDevice(TorchDispatchMode):
    """Fails where a GPU would, on tensors of two devices; and notes what the host would wait for."""

    def __init__(self):
        super().__init__()
        self.fetched = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if (
            operation is torch.ops.aten._to_copy.default
            and args[0].is_meta
            and "cpu" in str(kwargs.get("device"))
        ):
            self.fetched[tuple(args[0].shape)] += 1
            return torch.ones(args[0].shape, dtype=kwargs.get("dtype") or args[0].dtype)
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf) and leaf.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, operation
        if operation is torch.ops.aten._local_scalar_dense.default and args[0].is_meta:
            self.fetched[()] += 1
            return 0.0
        return operation(*args, **kwargs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_step_stays_on_the_device_but_for_one_small_matrix(text, monkeypatch, dtype):
    monkeypatch.setattr(trainer_module, "product_dtype", lambda device: dtype)
    joint, counts = text
    trainer = new_trainer(joint, "meta")
    with StrictDevice() as watch:
        assert take_steps(trainer, counts).is_meta
        assert watch.fetched == {(DIM, DIM): 3}
        trainer.bound(counts)
        assert watch.fetched == {(DIM, DIM): 4, (): 1}


def test_bfloat16_gives_the_model_of_float32(toy_world, monkeypatch):
    models = []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(trainer_module, "product_dtype", lambda device, dtype=dtype: dtype)
        models.append(train(toy_world.parallel(1500), dim=DIM, epochs=3, device="cpu"))
    assert models[0].fingerprint != models[1].fingerprint
    assert_alike(*models, "de")


@pytest.mark.usefixtures("in_float32")
def test_a_piece_that_runs_out_of_memory_is_halved_and_nothing_changes(text, monkeypatch):
    joint, counts = text
    expected, in_pieces, halved = take_steps(new_trainer(joint), counts), BatchSize.in_pieces, set()
    # Each attempt fails at another point of the work, which must leave nothing half done.
    for victim in range(1, 25):
        trainer = new_trainer(joint)

        def failing_once(size, total, work, victim=victim):
            size.rows = 256
            with Scarcity(1, victim):
                in_pieces(size, total, work)
            if size.rows == 128:
                halved.add(getattr(work, "func", work).__name__)

        monkeypatch.setattr(BatchSize, "in_pieces", failing_once)
        torch.testing.assert_close(take_steps(trainer, counts), expected, rtol=1e-3, atol=1e-4)
    assert halved == {"add_normaliser", "subtract", "update", "settle"}


def test_memory_that_no_smaller_batch_spares_is_a_plain_error(toy_world):
    with pytest.raises(MBayError, match="too little free memory"), Scarcity(300 * DIM, 1):
        train(toy_world.parallel(300), dim=DIM, device="cpu")

    def hopeless(rows):
        raise torch.OutOfMemoryError

    with pytest.raises(MBayError, match="too little free memory"):
        BatchSize(8).attempt(hopeless)
    with pytest.raises(RuntimeError, match="size"):
        BatchSize(8).attempt(lambda rows: torch.ones(rows) @ torch.ones(3))


@pytest.mark.parametrize(("free", "rows"), [(None, 77), (0, 1), (600_000, 256), (10**12, 4096)])
def test_a_batch_is_sized_to_free_memory(monkeypatch, free, rows):
    monkeypatch.setattr(devices, "free_memory", lambda device: free)
    assert BatchSize.fitting(torch.device("cpu"), 1000, on_cpu=77, most=4096).rows == rows


def test_the_sample_estimates_the_whole_vocabulary_without_bias(text):
    joint, _ = text
    batches, random = new_trainer(joint)._batches, np.random.default_rng(0)
    drawn = np.concatenate([batches._draw("de", random) for _ in range(4000)])
    estimate = np.bincount(drawn, np.exp(batches._raised_bias[drawn]), len(joint.bias)) / 4000
    assert estimate[joint.spans["de"]] == pytest.approx(np.exp(joint.bias[joint.spans["de"]]), rel=0.1)


@pytest.mark.usefixtures("in_float32")
def test_the_held_out_bound_is_that_of_the_reference_normaliser(text):
    joint, counts = text
    trainer = new_trainer(joint)
    trainer._words_at_once.rows = 37
    sums = torch.from_numpy(counts @ trainer.rows.numpy())
    batch = trainer._batches.whole(counts)
    mean, variance = Expectation(batch, sums, trainer.rows, torch.float32, BatchSize(64)).posteriors()
    total = (counts @ joint.bias).sum() + (sums * mean).sum() - kl_from_prior(mean, variance, 1.0).sum()
    for span, length in zip(joint.spans.values(), joint.lengths(counts).T, strict=True):
        bias, rows = torch.from_numpy(joint.bias[span]), trainer.rows[span]
        value = Normaliser(bias, rows)(mean, variance, (bias.softmax(dim=0) @ rows)[None])[0]
        total -= torch.from_numpy(length) @ value[:, 0]
    assert trainer.bound(counts) == pytest.approx(float(total / counts.sum()), abs=1e-4)


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_trains_and_extends_as_the_cpu_does(toy_world, device):
    models = [train(toy_world.parallel(1500), dim=DIM, epochs=3, device=name) for name in ("cpu", device)]
    assert_alike(*models, "de")
    assert_alike(*(extend(model, toy_world.parallel(600, ["en", "sw"]), ["sw"]) for model in models), "sw")
