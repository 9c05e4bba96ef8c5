"""Where a language model's weights go and in what precision, decided before they are downloaded."""

import sys
from pathlib import Path
from typing import Any

import psutil
import torch

from dubito.errors import SetupError
from dubito.models.local.cpu_layers import has_plain_layers
from dubito.models.local.torch_runtime import pick_device

# The rest of a GPU is left for the cache of keys and values, and for the NLI model.
_SHARE_FOR_WEIGHTS = 0.9
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def plan_loading(
    name: str, loader: Any, config: Any, device: str | None, dtype: str | None
) -> dict[str, Any]:
    """The options for `from_pretrained`. A model that cannot fit is refused."""
    in_eight_bits = dtype == "int8"
    place = pick_device(device or ("cpu" if in_eight_bits else None))
    with torch.device("meta"):
        outline = loader.from_config(config)
    is_replaced = place.type == "cpu" and has_plain_layers(outline)
    if in_eight_bits and not is_replaced:
        raise SetupError(
            "int8 is for a causal model such as Llama, on a CPU. Leave out the `dtype` setting."
        )
    # Half precision is slow on most CPUs, and makes a row depend on its batch.
    usual = torch.float32 if place.type == "cpu" else config.dtype
    precision = getattr(torch, dtype) if dtype else usual
    # A checkpoint that states no precision is taken at the smallest that it is likely to have.
    size = _count_weights(outline) * (precision or torch.float16).itemsize
    # Layers that are to be replaced take their weights as they are in the file, with no copy.
    is_mapped = is_replaced and precision in (torch.float32, torch.int8)
    options = {"dtype": "auto" if is_mapped else precision or "auto", "device_map": {"": place}}
    may_spread = place.type == "cuda" and device in (None, "cuda")
    if getattr(config, "quantization_config", None):  # Its size does not follow from its shape.
        return options | {"device_map": "auto"} if may_spread else options
    room = _room(place)
    if size <= room:
        return options
    where = f"on {place}"
    if may_spread and (count := torch.cuda.device_count()) > 1:
        rooms = {number: _room(torch.device("cuda", number)) for number in range(count)}
        if size <= sum(rooms.values()):
            return options | {"device_map": "balanced", "max_memory": rooms}
        room, where = sum(rooms.values()), f"on {count} GPUs"
    spelled = str(precision or torch.float16).removeprefix("torch.")
    halve = "Make the `dtype` setting bfloat16 to halve that, or use" * (spelled == "float32")
    raise SetupError(
        f"{name} needs {size / 1e9:,.1f} GB in {spelled}, and there is room for {room / 1e9:,.1f} "
        f"GB {where}. {halve or 'Use'} a smaller model, or serve it elsewhere and give the "
        "`base_url` setting."
    )


def is_spread(model: Any) -> bool:
    """Whether its layers are on several devices."""
    return len({weight.device for weight in model.parameters()}) > 1


def _count_weights(model: Any) -> int:
    return sum(weight.numel() for weight in model.parameters())


def _room(place: torch.device) -> int:
    """In bytes."""
    if place.type == "cuda":
        unused = torch.cuda.memory_reserved(place) - torch.cuda.memory_allocated(place)
        return int(_SHARE_FOR_WEIGHTS * (torch.cuda.mem_get_info(place)[0] + unused))
    if place.type not in ("cpu", "mps"):
        return sys.maxsize
    memory = psutil.virtual_memory()
    if sys.platform != "linux":  # Those systems make room by compressing and swapping.
        return int(memory.total)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    free = int(memory.available + psutil.swap_memory().free)
    return min(free, int(limit)) if limit.isdigit() else free
