"""A teacher in 8-bit arithmetic, as the recipe has nearly two million words to encode."""

import warnings
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from mbay_core.training.teacher import Teacher


class QuickTeacher(Teacher):
    """On the CPU, with 8-bit linear layers: 1.5 times as fast, at a cosine of 0.995 to the exact vectors."""

    def _load(self) -> Any:
        import wordfreq

        encoder = super()._load()
        languages = ("en", "de", "tr", "hi", "zh", "ru")
        sample = [word for code in languages for word in wordfreq.top_n_list(code, 10_000)[::250]]
        return in_eight_bits(encoder, self._batches(sample, encoder.tokenizer))


def in_eight_bits(encoder: Any, batches: Iterable[list[str]]) -> Any:
    """Round a sentence-transformer's linear layers. The `batches` show which of their inputs run large."""
    if "onednn" in torch.backends.quantized.supported_engines:
        torch.backends.quantized.engine = "onednn"  # its kernels are the fastest on recent processors
    body = encoder[0].auto_model
    layers = {n: m for n, m in body.named_modules() if isinstance(m, nn.Linear) and "pooler" not in n}
    largest = {layer: torch.zeros(layer.in_features) for layer in layers.values()}

    def note(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        largest[layer] = torch.maximum(largest[layer], inputs[0].abs().amax(dim=(0, 1)))

    for layer in largest:
        layer.register_forward_pre_hook(note)
    for batch in batches:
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
