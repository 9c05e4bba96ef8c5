"""Loading a transformers model onto a device."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer
from transformers.utils import logging

from dubito.errors import SetupError


def pick_device(device: str | None) -> torch.device:
    """The named device, or the best one present."""
    if device is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SetupError(
            f"The device '{device}' is not available to torch here. Make the `device` setting "
            "cpu, or install "
            "a build of torch for that device."
        ) from error


def load_tokenizer(name: str) -> Any:
    """A model's tokenizer."""
    # Where its files are missing, transformers makes one that reads every word as unknown.
    return from_pretrained(
        AutoTokenizer, name, lambda found: len(found) - len(found.added_tokens_decoder) > 10
    )


def load_model(loader: Any, name: str, **options: Any) -> Any:
    """A model that has no weights left at random. Those that it does not use are no concern."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        model, report = from_pretrained(loader, name, output_loading_info=True, **options)
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it was made for another task, and has no weights for {missing[0]}")
    return model.eval()


def from_pretrained(
    loader: Any, name: str, is_whole: Callable[[Any], bool] = lambda _: True, **options: Any
) -> Any:
    """Load from the hub cache where possible: no requests, and no silent change of weights."""
    source = str(Path(name).expanduser()) if name.startswith("~") else name
    # A bar for reading files from disk is noise. The hub's bar for a download is not affected.
    previous_hook = logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    try:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            if is_whole(found := loader.from_pretrained(source, local_files_only=True, **options)):
                return found
        if is_whole(found := loader.from_pretrained(source, **options)):
            return found
        raise ValueError("some of its files are missing")
    finally:
        logging.set_tqdm_hook(previous_hook)
