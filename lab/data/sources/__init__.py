"""Where a labelled table comes from: the user's files, or a built-in source."""

from dataclasses import replace

from lab.core.keys import derive_rng
from lab.data.labelled.settings import TableData
from lab.data.sources.files import load_files
from lab.data.sources.flights import load_airline, load_flights
from lab.data.sources.synthetic import load_synthetic
from lab.data.table import Table

__all__ = ["TableData", "load_table"]


def load_table(data: TableData, *, seed: int, rows: int | None = None, shuffled: bool = False) -> Table:
    """`rows` is the largest sample wanted, which only the synthetic source can heed."""
    if data.source == "synthetic":
        table = load_synthetic(data, seed, rows)
    else:
        table = {None: load_files, "flights": load_flights, "airline": load_airline}[data.source](data, seed)
    if not shuffled:
        return table
    # Test labels too: with only the train labels permuted, a model beats chance in a quarter of runs.
    train, test = (
        replace(period, y=derive_rng(seed, "shuffled", name).permutation(period.y))
        for name, period in (("train", table.train), ("test", table.test))
    )
    control = "Control: the labels are shuffled within each period, so no model can truly beat chance."
    label = ", ".join(filter(None, [table.label, "shuffled labels"]))
    return replace(table, train=train, test=test, warnings=[control, *table.warnings], label=label)
