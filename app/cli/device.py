"""`mbay check-device`: whether a GPU gives the results of the CPU, and how much sooner."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from mbay_core import model as models
from mbay_core import training
from mbay_core.errors import MBayError

from .console import say
from .options import DeviceOption

_SUBJECTS, _WORDS_A_SUBJECT, _COMMON_WORDS = 50, 200, 2000
_LEAST_COSINE = 0.999  # between a document's means on the two devices
_BOUND_TOLERANCE = 0.05  # relative; the devices draw different samples of words


def check_device(
    device: DeviceOption = "auto",
    documents: Annotated[int, typer.Option(min=100, help="How many made-up documents to embed.")] = 4000,
) -> None:
    """Compare a GPU with the CPU: its results, and its speed-up in training and inference."""
    chosen, all_agree = models.choose_device(device), True
    say(f"Comparing {models.describe_device(chosen)} with the CPU.")
    with TemporaryDirectory() as folder:
        for work, speed_up, agrees, evidence in _checks(("cpu", chosen.type), documents, Path(folder)):
            verdict = "agrees" if agrees else "DIFFERS"
            print(f"{work}: {speed_up:.1f} times the CPU's pace; {verdict} ({evidence})")
            all_agree &= agrees
    if not all_agree:
        raise MBayError("This device gives other results than the CPU. Set MBAY_DEVICE=cpu to avoid it.")


def _checks(devices: tuple[str, str], documents: int, folder: Path) -> Iterator[tuple[str, float, bool, str]]:
    def train(device: str, sentences: list[str]) -> models.Model:
        # The two made-up languages are spelled alike.
        (folder / "pairs.tsv").write_text("en\tde\n" + "".join(f"{text}\t{text}\n" for text in sentences))
        return training.train(folder / "pairs.tsv", device=device, epochs=2)

    sentences, texts = _made_up_texts(5 * documents, 20), _made_up_texts(documents, 300)
    trained, speed_up = _on_both([partial(train, device) for device in devices], sentences)
    bound, other = (model.about["steps"][0]["held_out_bounds"][-1] or 0.0 for model in trained)
    close = abs(other - bound) <= _BOUND_TOLERANCE * abs(bound)
    yield "Training", speed_up, close, f"held-out bound {other:.4f}, and {bound:.4f} on the CPU"
    trained[0].save(folder / "model")
    for mode in models.MODES:
        loaded = [models.Model.load(folder / "model", device) for device in devices]
        (one, two), speed_up = _on_both(
            [partial(own.infer, languages="en", inference=mode) for own in loaded], texts
        )
        cosine = float((models.unit(one.mean) * models.unit(two.mean)).sum(axis=1).min())
        yield (
            f"Inference, {mode}",
            speed_up,
            cosine >= _LEAST_COSINE,
            f"least cosine between means {cosine:.5f}",
        )


def _on_both(works: list[Callable[[list[str]], Any]], texts: list[str]) -> tuple[list[Any], float]:
    """Return both results, and how many times sooner the second came. Each work is warmed up first."""
    results, seconds = [], []
    for work in works:
        work(texts[: max(len(texts) // 10, 200)])
        start = time.perf_counter()
        results.append(work(texts))
        seconds.append(time.perf_counter() - start)
    return results, seconds[0] / seconds[1]


def _made_up_texts(count: int, words: int) -> list[str]:
    """Make texts whose words are half common, and half of one subject."""
    chance = random.Random(0)

    def word(subject: int) -> str:
        rank = int(chance.paretovariate(0.3))  # Zipf's law
        return (
            f"c{rank % _COMMON_WORDS}" if chance.random() < 0.5 else f"s{subject}w{rank % _WORDS_A_SUBJECT}"
        )

    return [
        " ".join(word(subject) for _ in range(words)) for subject in chance.choices(range(_SUBJECTS), k=count)
    ]
