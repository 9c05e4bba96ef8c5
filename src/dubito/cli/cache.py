"""`dubito cache`."""

from typing import Annotated, Literal

import typer


def cache(
    action: Annotated[Literal["show", "clear"], typer.Argument(help="What to do.")] = "show",
) -> None:
    """Show or clear the stored answers and samples."""
    from dubito.cache import Store, default_cache_path
    from dubito.cli.terminal import console_for, count, plain

    path = default_cache_path()
    store = Store(path) if path.exists() else None
    held = count(len(store) if store is not None else 0, "generation")
    if store is not None and action == "clear":
        store.clear()
    size = path.stat().st_size if path.exists() else 0
    line = (
        f"Cleared {held} from {path}"
        if action == "clear"
        else f"{path}: {held}, {size / 1e6:.1f} MB"
    )
    console_for(None).print(plain(line), soft_wrap=True)
