"""How a table's labels depend on each other along a date column, and which column that makes the time.

Without `--time`, each date column is tested for such dependence, at the level 0.001. One that shows it
becomes the time column, and the verdict says so; several stop the run. Columns that are dropped, or empty
in over a tenth of the rows, are not tested. `find_time = false` says that there is no time column, as when
new rows come from the same dates.
"""

import numpy as np
import pandas as pd

from lab.data.labelled.remarks import as_word, quoted
from lab.data.labelled.settings import TableData
from lab.data.read.numbers import TEXT
from lab.data.read.times import look_like_dates, try_times
from lab.data.table import Period, Table
from lab.errors import InputError
from lab.stats.estimate import ALPHA
from lab.stats.horizon import STRICT, Horizon, estimate_horizon

MAX_CLASSES = 3  # the largest speak for the rest
LEAST_DATED = 0.9  # of the rows; a column with fewer dates tells of an event, and does not order the table
PEEK = 1_000


def label_horizon(rows: Period, objective: str, level: float = ALPHA) -> Horizon:
    """Several classes have no order, so each is set against the rest, and the longest horizon counts."""
    assert rows.time is not None
    series = [rows.y]
    if objective == "multiclass":
        series = [rows.y == code for code in np.argsort(-np.bincount(rows.y.astype(int)))[:MAX_CLASSES]]
    found = [estimate_horizon(labels, rows.time, rows.group, level / len(series)) for labels in series]
    return Horizon(
        max(each.length for each in found),
        any(each.same_day for each in found),
        max(each.memory for each in found),
        all(each.weak for each in found if each.length) and any(each.weak for each in found),
    )


def find_time(frame: pd.DataFrame, table: Table, data: TableData) -> str | None:
    """The column of `frame` that a random split would leak along. `table` was made of it without a time."""
    found, train = [], table.train
    for name in frame:
        if name in (data.target, data.group, data.weight) or (time := _dates(frame[name], data)) is None:
            continue
        time = time[train.row]
        if (dated := ~np.isnat(time)).mean() >= LEAST_DATED:
            rows = Period(train.x[:, :0], train.y, time, train.group).take(dated)
            horizon = label_horizon(rows, table.objective, STRICT)
            found += [name] * (horizon.length > 0 or horizon.same_day)
    if found[1:]:
        raise InputError(
            f"The labels depend on each other along several date columns ({quoted(found)}), so a random "
            f"split would leak. Name the one that says when a row was known, as in --time "
            f"{as_word(found[0])}. If new rows will come from these same dates, use "
            "--set data.find_time=false."
        )
    return found[0] if found else None


def _dates(cells: pd.Series, data: TableData) -> np.ndarray | None:
    peek = cells.iloc[:: max(1, len(cells) // PEEK)].dropna()
    if cells.dtype.kind != "M":
        text = peek.astype(TEXT)
        if peek.empty or not (look_like_dates(text) or text.str.fullmatch(r"(19|20)\d{6}(\.0)?").all()):
            return None
    try:
        return try_times(cells, data, wall_clock=True)[0].to_numpy()
    except InputError:
        # Either order of day and month shows which rows share a day. If some do, the reader asks.
        settled = data.model_copy(update={"day_first": True})
        try:
            return try_times(cells, settled, wall_clock=True)[0].to_numpy()
        except InputError:
            return None
