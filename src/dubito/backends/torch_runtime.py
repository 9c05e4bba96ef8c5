"""Loading a transformers model onto a device."""

from pathlib import Path
from typing import Any

import torch

from dubito.errors import SetupError


def pick_device(device: str | None) -> torch.device:
    """The named device, or the best one present."""
    if device is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SetupError(
            f"The device '{device}' is not available to torch here. Use --device cpu, or install "
            "a build of torch for that device."
        ) from error


def from_pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Load from the hub cache where possible: no requests, and no silent change of weights."""
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    try:
        return loader.from_pretrained(source, local_files_only=True, **options)
    except (OSError, ValueError, TypeError, AttributeError):
        return loader.from_pretrained(source, **options)
