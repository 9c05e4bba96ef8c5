"""Tables of figures."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table

_UNBOUNDED = 1000


def figures_table(titles: Iterable[str]) -> Table:
    """A column of names, then a column of figures under each title."""
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for title in titles:
        table.add_column(title, justify="right")
    return table


def print_whole(console: Console, table: Table) -> None:
    """A narrow terminal wraps the table rather than losing digits."""
    table.width = console.measure(table, options=console.options.update_width(_UNBOUNDED)).maximum
    console.print(table, crop=False)
