"""Anyone's table of strategy returns: a date column, then a column for each strategy.

- Periods a year are counted from the dates: about 252 for exchange days, and 261 for all weekdays. Months
  may be written as `202401`.
- `0.01`, `1%`, and `1` under a name that ends in `(%)` are all one per cent. Per cent without a sign, or
  money, draws a warning. The tests do not depend on the unit, but no annual return is then shown.
- For strategies of different lengths, leave the cells before the start and after the end empty. An empty
  cell in between counts as 0.
- A table with just a date, a name and a return is read as a long table. With several header rows, as
  vectorbt writes, each strategy is named by all of them. Several files are joined on their dates.
- Prices, equity curves, cumulative returns and interest rates are refused, with the `--drop` that leaves
  them out. So is a column with 30 or more gains and no loss, such as a position or turnover, since it would
  win every test.
- `-99.99` more than once in a column is refused; `--set data.missing=-99.99` reads it as empty.
- A table needs 12 periods, and may hold 50 million returns.
- The audit stops if the benchmark and the strategies do not cover the same periods, if the benchmark seems
  to be one period off, or if it never loses.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lab.data.prices.clock import describe_step, periods_per_year, stamp, usual_step
from lab.data.prices.stamps import read_stamps
from lab.data.read import Reading, ReadOptions, Source, as_written, find_column, match_column, read_table
from lab.data.read.names import place, unique_names
from lab.data.read.numbers import TEXT, not_a_number, try_numbers
from lab.errors import InputError
from lab.shell import shell_line

FEWEST_PERIODS = 12
NO_LOSS = 30  # this many gains without a loss: 1 in 600 monthly records with a Sharpe ratio of 3
MISSING_CODE = -99.99  # as in the Fama-French files
MAX_NAMED = 5  # columns in one message
MAX_RETURNS = 50_000_000
SHIFTED = 0.5  # no strategy follows the benchmark's last or next return this closely
MAX_VOLATILITY = 3.0  # a year; beyond 300%, the values are more likely per cent than fractions


@dataclass(frozen=True, eq=False)
class Returns:
    names: list[str]
    times: np.ndarray
    values: np.ndarray  # periods x strategies; NaN before a strategy starts and after it ends
    fractions: bool  # False: per cent or money, which no test minds but an annual return would
    notes: list[str]
    warnings: list[str]
    benchmark: pd.Series | None = None  # its returns in the same periods, under its column's name

    @property
    def periods_per_year(self) -> float:
        return periods_per_year(self.times)


def read_returns(
    sources: Sequence[Source], options: ReadOptions, drop: Sequence[str] = (), benchmark: str | None = None
) -> Returns:
    """Several files are joined on their dates. `drop` and `benchmark` name columns that are no strategies."""
    notes: list[str] = []
    tables, seen = [], []
    for source in sources:
        reading = read_table(source, options)
        seen += list(reading.frame)
        tables.append(_read_one(replace(reading, frame=_without(reading.frame, drop)), options, notes))
    # A long table's strategies, and columns that several files share, get their names only here.
    table = _joined(tables, sources)
    if dropped := [find_column(dict.fromkeys([*seen, *table]), name) for name in drop]:
        table = _without(table, drop).dropna(how="all")
        notes.append(f"Left out as asked: {', '.join(dropped)}.")
    held = None
    if benchmark is not None:
        held = table.pop(find_column(table, benchmark))
        table = table.dropna(how="all")
    if table.empty:
        raise InputError("No column of returns is left.")
    if table.size > MAX_RETURNS:
        raise InputError(
            f"The table holds more than {MAX_RETURNS:,} returns, the limit. Sum them by the day or hour."
        )
    if len(table) < FEWEST_PERIODS:
        raise InputError(f"There are returns for only {len(table)} periods; the tests need {FEWEST_PERIODS}.")
    names, times, values = list(table.columns), table.index.to_numpy(), table.to_numpy(float, copy=True)
    _refuse_levels(names, values)
    _refuse_lossless(names, values)

    known = ~np.isnan(values)
    running = np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1]
    notes.insert(
        0,
        f"Periods: {len(times):,} of {describe_step(usual_step(times))}, from {stamp(times[0])} to "
        f"{stamp(times[-1])}; the dates give {periods_per_year(times):,.0f} a year.",
    )
    if not running.all():
        lengths = running.sum(axis=0)
        notes.append(
            f"The strategies run for {lengths.min():,} to {lengths.max():,} periods; each is judged on its "
            "own."
        )
    volatility = np.median(np.nanstd(values, axis=0)) * np.sqrt(periods_per_year(times))
    fractions = bool(np.nanmin(values) >= -1 and volatility < MAX_VOLATILITY)
    if holes := np.count_nonzero(running & ~known):
        values[running & ~known] = 0
        notes.append(f"Empty cells within a strategy's life ({holes:,}) count as a return of 0.")
    unit = (
        "The values are too large to be fractions (0.01 for 1%), so they may be per cent or money. No test "
        "depends on the unit, but amounts are shown as the file has them, and not compounded."
    )
    held = None if held is None else _benchmark(held, table)
    return Returns(names, times, values, fractions, notes, [] if fractions else [unit], held)


def _benchmark(column: pd.Series, strategies: pd.DataFrame) -> pd.Series:
    """Its returns in the strategies' periods. Any mismatch would hide exposure and pass it off as skill."""
    start, dates = f"The benchmark '{column.name}'", strategies.index
    column = column.dropna().loc[dates[0] : dates[-1]]
    lacking = dates[strategies.fillna(0).any(axis=1)].difference(column.index)
    for odd, problem in (
        (lacking, "has no return for {}, where a strategy has one"),
        (column.index[column != 0].difference(dates), "has a return for {}, where no strategy has one"),
    ):
        if len(odd):
            more = f" and {len(odd) - 1:,} more dates" * (len(odd) > 1)
            raise InputError(
                f"{start} {problem.format(stamp(odd.to_numpy()[0]) + more)}. Give both for the same periods, "
                "with 0 where a market was closed or a strategy was in cash."
            )
    column = column.reindex(dates, fill_value=0.0)
    if column.min() >= 0:
        raise InputError(
            f"{start} never loses, as a price or a cash rate does not. --benchmark takes the returns of a "
            "risky asset (in pandas: prices.pct_change()); subtract a cash rate from all columns beforehand."
        )
    _refuse_levels([str(column.name)], column.to_numpy()[:, None])
    if column.max() == column.min():
        raise InputError(f"{start} never varies, so no exposure to it can be measured.")
    average = strategies.mean(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        now, *shifted = (abs(average.corr(column.shift(lag))) for lag in (0, 1, -1))
    if max(shifted) > max(2 * now, SHIFTED, 4 / np.sqrt(len(dates))):
        side = "before" if shifted[0] > shifted[1] else "after"
        raise InputError(
            f"{start} seems to be one period off: the strategies' average has a correlation of "
            f"{max(shifted):.2f} with its return of the period {side}, and {now:.2f} with that of the same "
            "period. Date all returns by the end of their period."
        )
    return column


def _without(frame: pd.DataFrame, drop: Sequence[str]) -> pd.DataFrame:
    return frame.drop(columns=[found for name in drop if (found := match_column(frame, name))])


def _drop_flags(names: list[str]) -> str:
    return shell_line([word for name in names[:MAX_NAMED] for word in ("--drop", name)])


def _read_one(reading: Reading, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    frame, source, options = reading.frame, reading.source, as_written(options, reading)
    notes += reading.notes
    stamps = read_stamps(reading, options, _unnamed_months(reading))
    columns, words, idle = {}, [], []
    for name in frame.columns.drop(stamps.columns):
        values, stray = try_numbers(frame[name], options)
        if np.isnan(values).all() or frame[name].dtype.kind in "bMm" or _counts_rows(values):
            idle.append(name)
            words += [name] * bool(stray.all())
        elif stray.any():
            raise not_a_number(frame[name], stray, f", or leave the column out with {_drop_flags([name])}")
        else:
            columns[name] = _as_fractions(frame[name], values)
    if not columns:
        raise InputError(f"{source} has no column of returns beside its dates.")
    table = pd.DataFrame(columns, index=stamps.times)
    filled = table.notna().any(axis=1).to_numpy()
    if (undated := filled & np.isnat(stamps.times)).any():
        raise InputError(
            f"{place(frame[stamps.columns[0]], int(undated.argmax()))}, so its returns have no date."
        )

    # A long table has a row for each date and strategy.
    long = len(words) == len(columns) == 1 and table.index[filled].has_duplicates
    rows = table.set_index(frame[words[0]].to_numpy(), append=True) if long else table
    if idle := [name for name in idle if not (long and name in words)]:
        notes.append(f"{source}: left out {', '.join(idle[:10])}, which hold no returns.")
    again = rows.index.duplicated() & filled
    if again.any():
        same = pd.DataFrame(
            {
                "key": rows.index.factorize()[0],
                "row": pd.util.hash_pandas_object(rows, index=False).to_numpy(),
            }
        )
        if (conflict := again & ~same.duplicated().to_numpy()).any():
            raise InputError(
                f"{place(frame[stamps.columns[0]], int(conflict.argmax()))}, a date that an earlier row has "
                "with other returns. Give one row for each date, and a column for each strategy."
            )
        notes.append(f"{source}: left out rows that repeat an earlier row ({again.sum():,}).")
    rows = rows[filled & ~again]
    return rows.iloc[:, 0].unstack().rename(columns=str) if long else rows


def _unnamed_months(reading: Reading) -> str | None:
    """The first column, if it has no name and holds months as academic libraries write them: 202401."""
    if reading.saved_index not in reading.frame:
        return None
    cells = reading.frame[reading.saved_index].astype(TEXT)
    return reading.saved_index if cells.str.fullmatch(r"[12]\d{3}(?:0[1-9]|1[0-2])").all() else None


def _counts_rows(values: np.ndarray) -> bool:
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _as_fractions(column: pd.Series, values: np.ndarray) -> np.ndarray:
    if (infinite := np.abs(values) > 1e15).any():
        raise InputError(
            f"{place(column, int(infinite.argmax()))}, which is no return. Mend or empty the cell."
        )
    if (coded := values == MISSING_CODE).sum() > 1:
        raise InputError(
            f"{place(column, int(coded.argmax()))}, a usual code for a missing value. Empty such cells, or "
            f"give --set data.missing={MISSING_CODE}."
        )
    signed = column.dtype == TEXT and column.str.endswith("%").any()
    # "Top 10%" names a strategy; "Return (%)" gives a unit.
    return values / 100 if not signed and str(column.name).endswith(("(%)", "[%]", " %")) else values


def _joined(tables: list[pd.DataFrame], sources: Sequence[Source]) -> pd.DataFrame:
    if len(tables) > 1:
        dates = tables[0].index.append([table.index for table in tables[1:]])
        steps = usual_step(np.sort(dates.to_numpy())), usual_step(np.sort(tables[0].index.to_numpy()))
        continued = not dates.has_duplicates and steps[0] >= 0.9 * steps[1]
        if continued and len({tuple(table.columns) for table in tables}) == 1:
            return pd.concat(tables).sort_index()
        if len({name for table in tables for name in table}) < sum(table.shape[1] for table in tables):
            tables = [
                table.add_prefix(f"{position if isinstance(source, pd.DataFrame) else Path(source).stem}: ")
                for position, (table, source) in enumerate(zip(tables, sources, strict=True), 1)
            ]
    table = pd.concat(tables, axis=1, sort=True).sort_index()
    return table.set_axis(unique_names(list(table.columns)), axis=1)


def _refuse_levels(names: list[str], values: np.ndarray) -> None:
    """Returns scatter round zero. Prices and running totals stay near their last value."""
    levels, gross = [], []
    for name, column in zip(names, values.T, strict=True):
        column = column[~np.isnan(column)]
        long = len(column) >= FEWEST_PERIODS and np.ptp(column) > 0
        persistent = long and np.mean(np.diff(column) ** 2) < 0.4 * column.var()
        large = len(column) > 2 and column.min() > 0 and np.median(column) > max(0.5, column.std())
        if large and not persistent and len(column) >= 60 and abs(column.mean() - 1) < 0.05:
            gross.append(name)
        elif large or persistent or (long and column.min() > 3 * column.std()):
            levels.append(name)
    if levels:
        more = f" (and so do {len(levels) - 1:,} more)" if len(levels) > 1 else ""
        raise InputError(
            f"The column '{levels[0]}' looks like prices, not returns{more}: each value is close to the one "
            "before, as in a price, an equity curve, a cumulative return or an interest rate. Give each "
            "period's own return, such as 0.01 or 1% (in pandas: prices.pct_change()), or leave such columns "
            f"out with {_drop_flags(levels)}."
        )
    if gross:
        raise InputError(
            f"The column '{gross[0]}' scatters round 1, as prices over the price before do. Subtract 1 to "
            f"get returns, or leave such columns out with {_drop_flags(gross)}."
        )


def _refuse_lossless(names: list[str], values: np.ndarray) -> None:
    """Such a column would win every test."""
    gains, high, low = (values > 0).sum(axis=0), np.nanmax(values, axis=0), np.nanmin(values, axis=0)
    if len(lossless := np.flatnonzero((gains >= NO_LOSS) & (low >= 0) & (high > low))):
        raise InputError(
            f"The column '{names[lossless[0]]}' has {gains[lossless[0]]:,} gains and no loss, as an interest "
            "rate, a position or a count of trades has, and would pass for an edge. Leave such columns out "
            f"with {_drop_flags([names[at] for at in lossless])} or, if it is a strategy's return, subtract "
            "the cash rate."
        )
