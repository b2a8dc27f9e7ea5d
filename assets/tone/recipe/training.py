"""Trains the network on English passages, on their word-by-word translations, and on real translations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from mbay_core.errors import Progress
from mbay_core.tone.network import ToneNetwork
from mbay_core.tone.pooling import TONES
from mbay_core.tone.sequences import EMOJI, MARKS

from .corpus import Passages, Words
from .labelling import REPORTING
from .translating import Dictionary

_ENGLISH, _TRANSLATED, _PARALLEL = 96, 160, 80  # passages a step
_RATE, _COMMON_RATE, _DECAY, _NOISE = 3.3e-3, 1e-2, 0.05, 0.15
_BY_ROW_ALONE = 0.2  # the share of common words that go without their numbers, as in an added language
_SHARPENING = 1.3  # of the scores that are carried to translations
# How often a source's passage is drawn, and how much it says of what feedback looks like. The default is 1.
_DRAWN = {"examples": 8, "comments": 0.5, "words": 0.5, "stars": 0.3, "requests": 1.4}
_TELLING = {REPORTING: 5, "words": 0, "comments": 0}
_SHARES = np.array([1, 1.1, 1])  # of the tones among the drawn passages
_FEEDBACK_WEIGHT = 0.1
_UNPUNCTUATED, _WITH_EMOJI, _EMOJI_ALONE = 0.3, 0.04, 0.1  # the last is a share of those with one
_PASSAGES_AT_ONCE = 2000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Parallel sentences."""

    english: Passages  # the distinct ones
    sources: np.ndarray  # of each translation, among those
    translations: Passages
    languages: pd.Series


def train(
    network: ToneNetwork,
    words: Words,
    table: pd.DataFrame,
    dictionary: Dictionary,
    pairs: Pairs,
    steps: int,
    progress: Progress,
) -> None:
    """`table` is as `labelled_passages` gives it, and `dictionary` has its passages."""
    random, english = np.random.default_rng(0), dictionary.english
    tones, source = torch.tensor(table[list(TONES)].to_numpy()), table["source"]
    is_feedback = torch.tensor((source != REPORTING).to_numpy(np.float32))
    telling = torch.tensor(source.map(_TELLING).fillna(1).to_numpy(np.float32))
    weights, tone = source.map(_DRAWN).fillna(1).to_numpy() * (english.sizes > 0), tones.argmax(1).numpy()
    passages = np.cumsum(weights * (_SHARES / np.bincount(tone, weights))[tone])
    shared = [own for own in network.parameters() if own is not network.common.weight]
    optimisers = (
        torch.optim.AdamW(shared, _RATE, weight_decay=_DECAY),
        torch.optim.SparseAdam(network.common.parameters(), _COMMON_RATE),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(own, lambda step: min(10 * (step + 1) / steps, 1 - step / steps))
        for own in optimisers
    ]
    vocabularies = (network.slots(code, np.arange(len(words.lexicon[code].bias))) for code in words.firsts)
    slots = np.concatenate([np.zeros(len(MARKS), int), *vocabularies, [0]])  # the last is for unknown words

    def read(passages: Passages) -> Tensor:
        tokens, places = np.unique(np.r_[: len(MARKS), passages.tokens], return_inverse=True)
        features, own = words.features(tokens[len(MARKS) :]), slots.take(tokens[len(MARKS) :], mode="clip")
        if network.training:
            features[:, : words.dim] += _NOISE * torch.randn(len(features), words.dim)
            own *= random.random(len(own)) > _BY_ROW_ALONE
        vectors = functional.embedding(torch.from_numpy(places[len(MARKS) :]), network.embed(features, own))
        return network(vectors, torch.from_numpy(passages.sizes))

    carried, sentences = torch.zeros(len(pairs.sources), len(TONES)), np.ones(1)

    def draw(cumulative: np.ndarray, size: int) -> np.ndarray:
        return np.searchsorted(cumulative, cumulative[-1] * random.random(size))

    for step in range(steps):
        progress("Training", step, steps)
        if step == steps // 2:
            network.eval()
            carried, sentences = _carried_over(read, pairs)
            network.train()
        own, parallel = (
            draw(passages, _ENGLISH + _TRANSLATED),
            draw(sentences, _PARALLEL * (2 * step >= steps)),
        )
        parts = english[own[:_ENGLISH]], dictionary.translated(own[_ENGLISH:], random)
        batch = Passages.concatenate([*parts, pairs.translations[parallel]])
        batch, targets = _as_typed(batch, torch.cat([tones[own], carried[parallel]]), random)
        scores = read(batch)
        # Real translations are all reporting, so they would teach that feedback is broken grammar.
        kind = functional.binary_cross_entropy_with_logits(
            scores[: len(own), -1], is_feedback[own], telling[own]
        )
        network.zero_grad()
        (functional.cross_entropy(scores[:, :-1], targets) + _FEEDBACK_WEIGHT * kind).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()


@torch.no_grad()
def _carried_over(read: Callable[[Passages], Tensor], pairs: Pairs) -> tuple[Tensor, np.ndarray]:
    """Give each translation the tone of its English side. Also return the cumulative chances of drawing it.

    These favour opinions, which are rare in parallel text, and the languages with little of it.
    """
    said, tones = np.flatnonzero(pairs.english.sizes), torch.zeros(len(pairs.english.sizes), len(TONES))
    for rows in np.array_split(said, len(said) // _PASSAGES_AT_ONCE + 1):
        tones[rows] = (_SHARPENING * read(pairs.english[rows])[:, :-1]).softmax(dim=1)
    tones, sizes = tones[pairs.sources], pairs.languages.map(pairs.languages.value_counts()).to_numpy()
    usable = (pairs.translations.sizes > 0) & (pairs.english.sizes[pairs.sources] > 0)
    return tones, np.cumsum(usable * (0.05 + (tones[:, 0] - tones[:, -1]).numpy() ** 2) / np.sqrt(sizes))


def _as_typed(passages: Passages, tones: Tensor, random: np.random.Generator) -> tuple[Passages, Tensor]:
    """Take the punctuation out of some passages, and give a few an emoji, which outweighs a plain fact."""
    size, tokens = len(passages.sizes), passages.tokens
    owner = np.arange(size).repeat(passages.sizes)
    kept = (tokens < len(EMOJI)) | (tokens >= len(MARKS)) | (random.random(size) > _UNPUNCTUATED)[owner]
    kept[passages.starts] = True
    chosen = np.flatnonzero(random.random(size) < _WITH_EMOJI)
    is_glad = random.random(len(chosen)) < (tones[chosen, 2] + tones[chosen, 1] / 2).numpy()
    tones[chosen] = 0.05 * tones[chosen] + 0.95 * torch.eye(len(TONES))[2 * is_glad.astype(int)]
    kept &= ~np.isin(owner, chosen[random.random(len(chosen)) < _EMOJI_ALONE])
    tokens = np.r_[tokens[kept], np.where(is_glad, EMOJI.index("glad"), EMOJI.index("upset"))]
    owner = np.r_[owner[kept], chosen]
    return Passages(tokens[np.argsort(owner, kind="stable")], np.bincount(owner)), tones
