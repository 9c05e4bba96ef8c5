"""Linear layers for a CPU: in float32 with no wait at the start, or in eight bits."""

import math
import warnings
from functools import cache
from typing import Any

import torch

from dubito.errors import SetupError

_USUAL_ROWS = 16
# Packing a layer takes about as long as it then saves in so many steps.
_STEPS_BEFORE_PACKING = 32
_WIDENED_AT_ONCE = 1 << 20

_BLOCK = 128
_LARGEST = 127
# Without VNNI, a CPU adds pairs of products in 16 bits, so the inputs get seven.
_LARGEST_INPUT = 63


def has_plain_layers(model: Any) -> bool:
    """Such architectures only call their layers, so nothing else reads the weights."""
    is_quantized = getattr(model.config, "quantization_config", None)
    return model.is_backend_compatible() and not (model.config.is_encoder_decoder or is_quantized)


def replace_layers(model: Any, in_eight_bits: bool) -> None:
    """From weights in any precision, make a model whose activations are in float32."""
    if in_eight_bits and torch.backends.quantized.engine not in ("x86", "fbgemm"):
        raise SetupError("int8 needs an x86 CPU. Leave out the `dtype` setting.")
    kinds: dict[type, Any] = {
        torch.nn.Linear: EightBitLinear if in_eight_bits else LazyLinear,
        torch.nn.Embedding: LazyEmbedding,
    }
    for name in [name for name, each in model.named_modules() if type(each) in kinds]:
        layer = model.get_submodule(name)
        model.set_submodule(name, kinds[type(layer)](layer))
    model.float()
    # transformers reads a model's device and precision from a parameter, and none may be left.
    model.anchor = torch.nn.Parameter(torch.empty(0), requires_grad=False)


class LazyEmbedding(torch.nn.Module):
    """Only the rows in use are widened."""

    def __init__(self, embedding: torch.nn.Embedding) -> None:
        super().__init__()
        self.weight = embedding.weight.detach()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.weight[ids].float()


class LazyLinear(torch.nn.Module):
    """The weights stay mapped from their file, and are widened piece by piece at each call.

    That costs little beside a long text, or in a short run. Sampling multiplies few rows at a time,
    which oneDNN does much faster on a layout of its own, so a layer that has met enough such steps
    packs its weights.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.detach()
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        self._steps = 0

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        self._steps += rows.shape[-2] == 1
        product: torch.Tensor
        if self.weight.is_mkldnn:
            product = torch.ops.mkldnn._linear_pointwise(rows, self.weight, None, "none", [], "")
        elif self._steps > _STEPS_BEFORE_PACKING and torch.backends.mkl.is_available():
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight.float(), _USUAL_ROWS)
            return self.forward(rows)
        else:
            product = torch.cat([rows @ piece.float().T for piece in _pieces(self.weight)], -1)
        return product if self._bias is None else product.add_(self._bias)


class EightBitLinear(torch.nn.Module):
    """Weights and inputs are rounded with a scale for each row.

    A language model has a few activations that are hundreds of times the rest, and their scale
    would round the rest away. So both sides are first turned by the same rotation, which leaves the
    product as it was and spreads each outlier thinly (Ashkboos et al., QuaRot, arXiv 2404.00456).
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        turned = (_rotate(piece.float()) for piece in _pieces(linear.weight.detach()))
        rounded, scales = map(torch.cat, zip(*map(_round, turned), strict=True))
        zeros = torch.zeros(len(scales), dtype=torch.long)
        # torch has deprecated these tensors, but its other kernels are half as fast on few rows.
        with warnings.catch_warnings(action="ignore"):
            weight = torch._make_per_channel_quantized_tensor(rounded, scales.double(), zeros, 0)
            self._packed = torch.ops.quantized.linear_prepack(weight, None)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        turned = _rotate(rows)
        scales = _peaks(turned) / _LARGEST_INPUT
        product: torch.Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            turned.div_(scales), 1.0, _LARGEST_INPUT + 1, self._packed
        ).mul_(scales)
        return product if self._bias is None else product.add_(self._bias)


def _pieces(weight: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """Small enough to stay in the processor's cache once widened."""
    return weight.tensor_split(math.ceil(weight.numel() / _WIDENED_AT_ONCE))


def _round(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scales = _peaks(rows) / _LARGEST
    return rows.div_(scales).round_().to(torch.int8), scales[:, 0]


def _peaks(rows: torch.Tensor) -> torch.Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(1e-12)


def _rotate(rows: torch.Tensor) -> torch.Tensor:
    size = math.gcd(rows.shape[-1], _BLOCK)
    return (rows.reshape(-1, size) @ _hadamard(size)).view(rows.shape)


@cache
def _hadamard(size: int) -> torch.Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _hadamard(size // 2))
