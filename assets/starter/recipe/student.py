"""A teacher's vectors for over a million words, within an hour of one core.

The teacher itself, in 8-bit arithmetic, encodes each language's commonest words. A linear student learns from
those to predict the rest from their word pieces.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from mbay_core.errors import Progress
from mbay_core.model.posteriors import unit
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.training.alignment import ridge
from mbay_core.training.shaping import regress
from mbay_core.training.teacher import Teacher

_DIM = 256  # the teacher's principal directions that are kept
_FIRST_PIECE = 1.5  # a piece weighs its letters, and the stem this many times that
_SHRINKAGE = 0.1  # of the map from the pieces' input vectors
_STIFFNESS = 1.5  # against giving a piece a correction of its own


def principal_axes(scatter: np.ndarray, dim: int) -> np.ndarray:
    """Return the `dim` strongest axes as columns, the strongest first."""
    return np.linalg.eigh(scatter)[1][:, ::-1][:, :dim].astype(np.float32)


class Student:
    def __init__(
        self,
        teacher: Teacher,
        vocabularies: Mapping[str, Vocabulary],
        encoded: Mapping[str, int],
        progress: Progress,
    ) -> None:
        """`encoded` says how many words the teacher itself encodes, for some of the languages."""
        embeddings = teacher.piece_embeddings()
        embeddings = unit(embeddings - embeddings.mean(axis=0))
        self._pieces = {
            code: _weighted_pieces(teacher, own.spellings, len(embeddings))
            for code, own in vocabularies.items()
        }
        vectors = {}
        for code, count in encoded.items():
            own = teacher.encode(vocabularies[code].spellings[:count], progress, f"Encoding words: {code}")
            vectors[code] = own - own.mean(axis=0)
        scatter = sum(own.T @ own / len(own) ** 0.5 for own in vectors.values())
        axes = principal_axes(np.asarray(scatter), _DIM)
        axes /= np.linalg.norm(vectors["en"] @ axes, axis=1).mean()
        self._taught = {code: own @ axes for code, own in vectors.items()}

        seen = {code: self._pieces[code][: len(own)] for code, own in self._taught.items()}
        gram, cross = np.float32(0), np.float32(0)
        for code, pieces in seen.items():
            inputs = pieces @ embeddings
            inputs -= inputs.mean(axis=0)
            gram, cross = gram + inputs.T @ inputs, cross + inputs.T @ self._taught[code]
        self._table = embeddings @ regress(np.asarray(gram), np.asarray(cross), _SHRINKAGE)

        # What the map misses in a word goes to its pieces, and so reaches the word's other inflections.
        missed = [self._taught[code] - pieces @ self._table for code, pieces in seen.items()]
        design = sparse.vstack(list(seen.values()), format="csr")
        used = np.unique(design.indices)
        targets = np.vstack([own - own.mean(axis=0) for own in missed])
        self._table[used] += ridge([design[:, used]], targets, _STIFFNESS, steps=5)

    def vectors(self, code: str) -> np.ndarray:
        """Return the teacher's own vector where it encoded the word, and predictions for the others."""
        predicted = self._pieces[code] @ self._table
        if (taught := self._taught.get(code)) is not None:
            predicted[: len(taught)] = taught + predicted[: len(taught)].mean(axis=0)
        return predicted


def _weighted_pieces(teacher: Teacher, spellings: list[str], pieces: int) -> sparse.csr_matrix:
    """Return the weights (words, pieces), in rows of length 1."""
    encodings = teacher.tokeniser.encode_batch(spellings, add_special_tokens=False)
    found = [
        (word, piece, max(end - start, 0.3) * (1 if index else _FIRST_PIECE))
        for word, encoding in enumerate(encodings)
        for index, (piece, (start, end)) in enumerate(zip(encoding.ids, encoding.offsets, strict=True))
    ]
    words, columns, weights = map(np.array, zip(*found, strict=True))
    weights = weights / np.sqrt(np.bincount(words, weights**2))[words]
    return sparse.csr_matrix((weights, (words, columns)), shape=(len(spellings), pieces), dtype=np.float32)


class QuickTeacher(Teacher):
    """On the CPU, with 8-bit linear layers: 1.5 times as fast, at a cosine of 0.995 to the exact vectors."""

    def _load(self) -> Any:
        import wordfreq

        encoder = super()._load()
        body = encoder[0].auto_model
        layers = {n: m for n, m in body.named_modules() if isinstance(m, nn.Linear) and "pooler" not in n}
        largest = {layer: torch.zeros(layer.in_features) for layer in layers.values()}

        def note(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
            largest[layer] = torch.maximum(largest[layer], inputs[0].abs().amax(dim=(0, 1)))

        for layer in largest:
            layer.register_forward_pre_hook(note)
        languages = ("en", "de", "tr", "hi", "zh", "ru")
        sample = [word for code in languages for word in wordfreq.top_n_list(code, 10_000)[::250]]
        for batch in self._batches(sample, encoder.tokenizer):
            encoder.encode(batch, batch_size=len(batch), show_progress_bar=False)
        for name, layer in layers.items():
            body.set_submodule(name, _EightBitLinear(layer, largest[layer]))
        return encoder


class _EightBitLinear(nn.Module):
    """A few inputs of a transformer's layers are huge, and plain rounding would lose all the others.

    So the weights take over part of each input's range (Xiao et al. 2023), and each token is scaled.
    """

    def __init__(self, layer: nn.Linear, largest_inputs: Tensor) -> None:
        super().__init__()
        from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

        weight = layer.weight.detach()
        self._scale = (largest_inputs / weight.abs().amax(dim=0)).sqrt().clamp(min=1e-4)
        self._bias = layer.bias.detach()
        scaled = nn.Linear(layer.in_features, layer.out_features, bias=False)
        scaled.weight.data = weight * self._scale
        with warnings.catch_warnings(action="ignore"):  # torch means to move this to a package of its own
            self._rounded = quantize_dynamic(nn.Sequential(scaled), {nn.Linear: per_channel_dynamic_qconfig})

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs / self._scale
        largest = inputs.abs().amax(dim=-1, keepdim=True).clamp(min=1e-6)
        return torch.addcmul(self._bias, self._rounded(inputs / largest), largest)
