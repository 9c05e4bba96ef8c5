"""What a DeBERTa-v3 checkpoint is made of, and how it numbers the distance between tokens."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dubito.models.hub import model_file

_REQUIRED = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}


class DebertaFiles(NamedTuple):
    """A checkpoint on disk."""

    config: Mapping[str, Any]
    vocabulary: Path
    weights: Path


def find_files(checkpoint: str, config: Mapping[str, Any]) -> DebertaFiles | None:
    """Downloaded if need be. None for another architecture, or for other file formats."""
    if not is_supported(config):
        return None
    vocabulary = model_file(checkpoint, "tokenizer.json")
    weights = vocabulary and model_file(checkpoint, "model.safetensors")
    return DebertaFiles(config, vocabulary, weights) if vocabulary and weights else None


def is_supported(config: Mapping[str, Any]) -> bool:
    """Whether this configuration is the DeBERTa-v3 architecture, of any size."""
    attention = config.get("pos_att_type") or []
    return (
        all(config.get(key) == value for key, value in _REQUIRED.items())
        and "c2p" in attention
        and "p2c" in attention
        and config.get("position_buckets", 0) > 0
        and not config.get("conv_kernel_size")
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
    )


def position_inputs(lengths: list[int], config: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """The graph's inputs that depend on length alone, for sequences packed end to end."""
    longest = max(lengths)
    steps = np.arange(longest)
    first = np.cumsum([0, *lengths[:-1]])
    real = steps < np.array(lengths)[:, None]
    buckets = log_buckets(np.arange(1 - longest, longest), config)
    from_lowest = (buckets - buckets[0]).astype(np.int32)
    return {
        "padded": first[:, None] + steps * real,
        "unpadded": np.flatnonzero(real),
        "first": first,
        "mask": np.where(real, 0, -1e30).astype(np.float32)[:, None, None, :],
        "buckets": np.arange(buckets[0], buckets[-1] + 1),
        "relative": from_lowest[steps[:, None] - steps + longest - 1],
    }


def log_buckets(distances: NDArray[Any], config: Mapping[str, Any]) -> NDArray[np.int64]:
    """Rows of the position table: one per distance nearby, logarithmically fewer far away."""
    span = config["position_buckets"]
    reach = config.get("max_relative_positions", -1)
    reach = reach if reach > 0 else config["max_position_embeddings"]
    near = span // 2
    ratio = np.log(np.maximum(abs(distances), near) / near) / np.log((reach - 1) / near)
    far = (np.ceil(ratio * (near - 1)) + near) * np.sign(distances)
    rows = np.where(abs(distances) <= near, distances, far) + span
    return np.clip(rows, 0, 2 * span - 1).astype(np.int64)
