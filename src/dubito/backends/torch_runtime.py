"""Loading a transformers model onto a device."""

from pathlib import Path
from typing import Any

import torch
from transformers.utils.logging import set_tqdm_hook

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
    # A bar for reading files from disk is noise. The hub's bar for a download is not affected.
    previous_hook = set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        return loader.from_pretrained(source, local_files_only=True, **options)
    except (OSError, ValueError, TypeError, AttributeError):
        return loader.from_pretrained(source, **options)
    finally:
        set_tqdm_hook(previous_hook)
