"""From quotes as vendors wrote them to bars that can be traded. Every change is counted.

- Unordered stamps: the rows are sorted; a file that runs from newest to oldest is no flaw.
- Repeated stamps: rows with the same time and prices, as in HistData's repeated hour, are kept once.
- Repeated hour: an hour that repeats with other prices when northern summer time ends is left out.
- Missing prices, one-sided bars: the rows are left out.
- Closed hours: bars that repeat the last close without volume are left out, if some hour of the week has at
  least 90% of such bars; in a file without volume, only those hours' bars are, and they must recur in four
  weeks. Periods a year are counted from the bars that remain.
- Impossible bars: high and low are widened to hold the open and the close.
- Crossed quotes: bid and ask are swapped, so buying costs the higher of the two, and the bar is marked as
  closed to trading; crossed ticks are left out.
- Prices at or below zero, conflicting stamps, unadjusted splits: a study stops and names the lines or
  dates; `lab check` warns and goes on.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lab.data.prices.bars import EXAMPLES, FIELDS, Finding, Prices, Side
from lab.data.prices.clock import HOUR, MINUTE, NO_TIME, describe_step, stamp, usual_step
from lab.data.prices.closures import closed_bars
from lab.data.prices.quotes import Quotes
from lab.data.prices.splits import UNADJUSTED
from lab.errors import InputError

# A study refuses these; `lab check` lists them.
FATAL = ("prices at or below zero", "conflicting stamps", UNADJUSTED)
PRICES = (*FIELDS, *(f"ask_{name}" for name in FIELDS))
ROUNDING = 1e-6


@dataclass
class Log:
    """The repairs of one instrument. Rows carry `file`, a position in `files`."""

    name: str
    files: list[Quotes]
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def where(self, row: pd.Series) -> str:
        file = self.files[row["file"]]
        return f"{file.unit} {row['line']} of {file.source}"

    def add(self, check: str, rows: pd.DataFrame, message: str, examples: tuple[str, ...] = ()) -> None:
        if len(rows):
            examples = examples or tuple(
                f"{stamp(row['time'])} ({self.where(row)})" for _, row in rows.head(EXAMPLES).iterrows()
            )
            self.findings.append(Finding(self.name, check, len(rows), message, examples, check in FATAL))


def make_prices(name: str, files: list[Quotes]) -> Prices:
    """Join one instrument's files."""
    log = Log(name, files)
    if len({file.utc for file in files}) > 1:
        zoned, local = (next(file.source for file in files if file.utc is flag) for flag in (True, False))
        raise InputError(
            f"The times of {zoned} have a UTC offset and those of {local} have none, so they cannot be "
            "joined."
        )
    asks = [at for at, file in enumerate(files) if file.side == "ask"]
    bids = [at for at, file in enumerate(files) if file.side != "ask"]
    rows = _bars(bids or asks, log)
    if bids and asks:
        rows = _join_sides(rows, _bars(asks, log), log)
    elif asks:
        log.notes.append(f"{name}: there are ask prices only.")
    if (closed := closed_bars(rows)).any():
        message = "bars that only repeat the last close while the market is closed were left out"
        log.add("closed hours", rows[closed], message)
        rows = rows[~closed].copy()
    crossed = _uncross(rows, log) if "ask_close" in rows else None
    columns = {key: rows[key].to_numpy() for key in rows.columns}
    ask = {key: columns[f"ask_{key}"] for key in FIELDS if f"ask_{key}" in columns}
    volume = np.nan_to_num(columns.get("volume", np.zeros(1)), posinf=0).clip(0)
    return Prices(
        name,
        columns["time"],
        **{key: columns[key] for key in FIELDS if key in columns},
        volume=volume if volume.any() else None,
        ask=Side(**ask) if ask else None,
        stated_spread=columns.get("spread"),
        untradable=crossed,
        utc=files[0].utc,
        bid_only=not ask and any(file.side == "bid" for file in files),
        notes=(*dict.fromkeys(note for file in files for note in file.notes), *dict.fromkeys(log.notes)),
        repairs=tuple(log.findings),
    )


def _bars(positions: list[int], log: Log) -> pd.DataFrame:
    parts = [_oldest_first(log.files[at].rows.assign(file=at), log) for at in positions]
    _refuse_mixed_steps(parts, log)
    rows = pd.concat(parts, join="inner", ignore_index=True)
    if lost := sorted({column for part in parts for column in part.columns} - set(rows.columns)):
        log.notes.append(f"{log.name}: {', '.join(lost)} left out, since not every file has them.")
    back = np.r_[False, (np.diff(rows["time"].to_numpy()) < NO_TIME) & (np.diff(rows["file"]) == 0)]
    stepped_back = rows[back]
    if not rows["time"].is_monotonic_increasing:
        rows = rows.sort_values("time", kind="stable")
    ticks = _are_ticks(rows)
    if ticks and "ask_close" in rows:  # MetaTrader 5 leaves the side that did not move empty
        rows[["close", "ask_close"]] = rows[["close", "ask_close"]].ffill()
    rows = _priced(rows, log)
    log.add("unordered stamps", stepped_back, "stamped before the row above; the rows were sorted")
    if ticks:
        rows = _from_ticks(_without_clock_change(rows, stepped_back["time"], log), log)
    else:
        rows = _possible(_once_each(rows, log), log)
    if len(rows) < 2:
        faults = "".join(f" {finding}" for finding in log.findings)
        sources = ", ".join(log.files[at].source for at in positions)
        raise InputError(f"{sources}: {len(rows)} usable bars of {log.name}, too few for a return.{faults}")
    return rows


def _refuse_mixed_steps(parts: list[pd.DataFrame], log: Log) -> None:
    steps = sorted(
        (usual_step(np.sort(part["time"].to_numpy())), log.files[part["file"].iloc[0]].source)
        for part in parts
        if len(parts) > 1 and len(part) > 20 and not _are_ticks(part)
    )
    if steps and steps[-1][0] > 3 * steps[0][0] > NO_TIME:
        spelt = " and ".join(f"{source} of {describe_step(step)}" for step, source in (steps[0], steps[-1]))
        raise InputError(f"The bars of {log.name} differ in length: those of {spelt}. Give one kind.")


def _oldest_first(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    rows = rows[rows["time"].notna()] if rows["time"].hasnans else rows
    steps = np.diff(rows["time"].to_numpy()).astype(np.int64)
    if np.count_nonzero(steps < 0) <= np.count_nonzero(steps > 0):
        return rows
    log.notes.append(
        f"{log.files[rows['file'].iloc[0]].source} runs from newest to oldest; it was turned round."
    )
    return rows.iloc[::-1]


def _are_ticks(rows: pd.DataFrame) -> bool:
    times = rows["time"].to_numpy()
    if "open" in rows or len(times) < 2:
        return False
    step = usual_step(times)
    regular = step > NO_TIME and np.mean(np.diff(times) == step) > 0.9
    return bool(step < 10 * MINUTE and not regular and np.mean(times != times.astype("datetime64[m]")) > 0.5)


def _priced(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    prices = [key for key in PRICES if key in rows]
    empty = np.any([rows[key].isna() for key in prices if key.endswith("close")], axis=0)
    wrong = np.any([(rows[key] <= 0) | np.isinf(rows[key]) for key in prices], axis=0) & ~empty
    log.add("missing prices", rows[empty], "rows without a price were left out")
    if wrong.any():
        advice = "Mend the rows, or leave them out with data.start, data.end or data.missing=0"
        if (rows["close"].abs() < 1).mean() > 0.9 and (rows["close"] < 0).mean() > 0.2:
            advice = "These look like returns; `lab audit FILE --returns` tests those"
        log.add(FATAL[0], rows[wrong], f"a price must be finite and above zero. {advice}")
    return rows[~(empty | wrong)] if empty.any() or wrong.any() else rows


def _once_each(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    again = np.r_[False, np.diff(rows["time"].to_numpy()) == NO_TIME][: len(rows)]
    if not again.any():
        return rows
    at = np.flatnonzero(again)
    prices = [key for key in PRICES if key in rows]
    earlier, later = rows.iloc[at - 1], rows.iloc[at]
    same = np.isclose(earlier[prices], later[prices], rtol=ROUNDING, atol=0, equal_nan=True).all(axis=1)
    log.add("repeated stamps", later[same], "the time and prices of an earlier row; each was kept once")
    rows = _without_clock_change(rows[~again], later["time"][~same], log)
    conflict = ~same & later["time"].isin(rows["time"]).to_numpy()
    pairs = zip(earlier[conflict].head(EXAMPLES).iterrows(), later[conflict].iterrows(), strict=False)
    examples = tuple(f"{stamp(a['time'])} ({log.where(a)} and {log.where(b)})" for (_, a), (_, b) in pairs)
    advice = "Keep one row for each time or, if a column tells instruments apart, call it 'symbol'"
    if (earlier["file"].to_numpy() != later["file"].to_numpy())[conflict].any():
        advice = "Give one vendor's files for each instrument; another vendor's belong in --test-data"
    log.add(FATAL[1], later[conflict], f"one time stands twice, with different prices. {advice}", examples)
    return rows


def _without_clock_change(rows: pd.DataFrame, doubtful: pd.Series, log: Log) -> pd.DataFrame:
    """When summer time ends, a local clock shows an hour twice. Mixed, the two would zigzag for a profit."""
    if doubtful.empty or usual_step(rows["time"].to_numpy()) > HOUR:
        return rows
    hours = pd.DatetimeIndex(doubtful).floor("h").unique()
    day = 100 * hours.month + hours.day
    hours = hours[
        (hours.day_of_week == 6) & (day >= 1025) & (day <= 1107) & ~hours.normalize().duplicated(False)
    ]
    twice = rows["time"].dt.floor("h").isin(hours)
    log.add(
        "repeated hour",
        rows[twice],
        "the end of summer time repeats an hour with other prices; its rows were left out",
    )
    return rows[~twice]


def _possible(rows: pd.DataFrame, log: Log) -> pd.DataFrame:
    impossible = np.zeros(len(rows), bool)
    mended: dict[str, np.ndarray] = {}
    for prefix in ("", "ask_"):
        if f"{prefix}open" in rows:
            *others, close = (rows[prefix + key].to_numpy() for key in FIELDS)
            opening, high, low = (np.where(np.isnan(values), close, values) for values in others)
            top, bottom = (
                np.max([opening, high, low, close], axis=0),
                np.min([opening, high, low, close], axis=0),
            )
            impossible |= ~(top <= others[1] * (1 + ROUNDING)) | ~(bottom >= others[2] * (1 - ROUNDING))
            impossible |= np.isnan(others[0])
            mended |= {f"{prefix}open": opening, f"{prefix}high": top, f"{prefix}low": bottom}
    log.add(
        "impossible bars",
        rows[impossible],
        "a price is missing or outside the bar's high and low, which were made to fit",
    )
    return rows.assign(**mended)


def _from_ticks(ticks: pd.DataFrame, log: Log) -> pd.DataFrame:
    if "ask_close" in ticks:
        crossed = ticks["ask_close"] < ticks["close"]
        _refuse_swapped(crossed.to_numpy(), log)
        log.add("crossed quotes", ticks[crossed], "ticks with the ask below the bid were left out")
        ticks = ticks[~crossed]
    minutes = ticks.groupby(ticks["time"].dt.floor("min"))
    sides = [
        minutes[f"{prefix}close"].ohlc().add_prefix(prefix)
        for prefix in ("", "ask_")
        if f"{prefix}close" in ticks
    ]
    bars = pd.concat(
        [minutes[["line", "file"]].last(), *sides, minutes.size().rename("volume").astype(float)], axis=1
    )
    log.notes.append(
        f"{log.name}: ticks became minute bars, stamped at their start; volume counts the ticks."
    )
    return bars.reset_index()


def _join_sides(bids: pd.DataFrame, asks: pd.DataFrame, log: Log) -> pd.DataFrame:
    fields = [key for key in FIELDS if key in bids and key in asks]
    kept = bids[[key for key in bids.columns if key in fields or key not in PRICES]]
    rows = kept.merge(asks.set_index("time")[fields].add_prefix("ask_").reset_index(), on="time")
    if 2 * len(rows) < min(len(bids), len(asks)) or len(rows) < 2:
        raise InputError(
            f"The bid and ask files of {log.name} share only {len(rows):,} times. Give both for one period."
        )
    if len(rows) < max(len(bids), len(asks)):
        alone = pd.concat([side[~side["time"].isin(rows["time"])] for side in (bids, asks)]).sort_values(
            "time"
        )
        log.add("one-sided bars", alone, "bars with a bid or an ask but not both were left out")
    return rows


def _refuse_swapped(crossed: np.ndarray, log: Log) -> None:
    if len(crossed) and crossed.mean() > 0.5:
        raise InputError(
            f"{log.name}: the ask is below the bid in {crossed.mean():.0%} of the rows. Are the two swapped?"
        )


def _uncross(rows: pd.DataFrame, log: Log) -> np.ndarray:
    """Buying costs the higher of the two quotes and selling brings the lower, whichever of them was stale."""
    crossed = (rows["ask_close"] < rows["close"]).to_numpy()
    _refuse_swapped(crossed, log)
    log.add(
        "crossed quotes",
        rows[crossed],
        "the ask closes below the bid; the two were swapped, and these bars cannot be traded",
    )
    for key in FIELDS:
        if key in rows:
            bid, ask = rows[key].to_numpy(), rows[f"ask_{key}"].to_numpy()
            rows[key], rows[f"ask_{key}"] = np.minimum(bid, ask), np.maximum(bid, ask)
    return crossed
