"""Linear layers in eight bits, for a CPU.

A language model has a few activations that are hundreds of times the rest, and one scale for all
would round the rest away. So inputs and weights are first turned by the same rotation, which leaves
their product as it was and spreads each outlier thinly (Ashkboos et al., QuaRot, arXiv 2404.00456).
"""

import math
import warnings
from functools import cache
from typing import Any

import torch

from dubito.errors import SetupError

_BLOCK = 128
_LARGEST = 127
# Without VNNI, a CPU adds pairs of products in 16 bits, so the inputs get seven.
_LARGEST_INPUT = 63


class EightBitLinear(torch.nn.Module):
    """Each row has a scale of its own, so that a large row cannot blur the others."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        weight = _rotate(linear.weight.detach().float())
        scales = _peaks(weight)[:, 0] / _LARGEST
        zeros = torch.zeros(len(scales), dtype=torch.long)
        # torch has deprecated these tensors, but its other kernels are half as fast on few rows.
        with warnings.catch_warnings(action="ignore"):
            rounded = torch.quantize_per_channel(weight, scales.double(), zeros, 0, torch.qint8)
        self._packed = torch.ops.quantized.linear_prepack(rounded, None)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        turned = _rotate(rows)
        scales = _peaks(turned) / _LARGEST_INPUT
        product: torch.Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            turned.div_(scales), 1.0, _LARGEST_INPUT + 1, self._packed
        ).mul_(scales)
        return product if self._bias is None else product.add_(self._bias)


def quantize(model: Any) -> None:
    """Replace the linear layers one by one, and leave the rest in float32."""
    # Such architectures only call their linear layers, so nothing else reads the weights.
    is_replaceable = model.is_backend_compatible() and not model.config.is_encoder_decoder
    if not (is_replaceable and torch.backends.quantized.engine in ("x86", "fbgemm")):
        raise SetupError(
            "int8 needs an x86 CPU and a causal model such as Llama. Leave out the `dtype` setting."
        )
    for name in [name for name, each in model.named_modules() if type(each) is torch.nn.Linear]:
        model.set_submodule(name, EightBitLinear(model.get_submodule(name)))
    model.float()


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
