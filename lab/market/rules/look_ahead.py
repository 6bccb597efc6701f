"""Catches a rule that looks ahead: on a history that is cut short, it must take the same positions."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from lab.data.prices.clock import stamp
from lab.errors import UnsoundError
from lab.market.features import CLOSE
from lab.market.periods import Asset
from lab.market.rules.strategy import ROUNDING, Strategy, StrategyError


def check(
    strategy: Strategy,
    asset: Asset,
    positions: np.ndarray,
    count: int,
    rng: np.random.Generator,
    also: Sequence[int] = (),
) -> None:
    """Rerun on histories that end at `count` telling bars, and at the bars in `also`."""
    ends = dict.fromkeys([*itertools.islice(_telling(asset, positions, rng), count), *also])
    failures = []
    for end in ends:
        try:
            again = strategy(asset, end + 1)
        except StrategyError as error:  # a rule may refuse a history that is shorter than its window
            failures.append(error)
            continue
        if (at := _first_change(positions[: end + 1], again)) is None:
            continue
        if _first_change(positions, strategy(asset)) is not None:
            raise UnsoundError(
                f"{strategy} gives other positions each time that it runs on {asset.name}, so look-ahead "
                "cannot be ruled out. Keep no state between calls, and seed random numbers in the function."
            )
        raise UnsoundError(
            f"{strategy} looks ahead. Its position in {asset.name} on {stamp(asset.times[at])} is "
            f"{_spell(positions[at])} with the whole history, but {_spell(again[at])} with the bars up to "
            f"{stamp(asset.times[end])}. A position may depend only on its own bar and earlier ones. Usual "
            "causes are shift(-1), a centred window, bfill, and a mean, rank or fit over the whole history."
        )
    if failures and len(failures) == len(ends):
        raise UnsoundError(
            f"Look-ahead cannot be ruled out, since every shorter history fails: {failures[0]}"
        )


def _telling(asset: Asset, positions: np.ndarray, rng: np.random.Generator) -> Iterator[int]:
    """Bars at which to end a history, the most telling first.

    A peek at the next bars shows only in the last positions before a cut, and only where it decided them.
    So cuts fall on changes of position, however rare: those that the next bar rewards most, and others at
    random. A statistic of the whole history shows in any position, and most with an early cut.
    """
    last = len(positions) - 1
    held, close = np.nan_to_num(positions[:last].clip(-1, 1)), asset.bars[:, CLOSE]
    change, move = np.diff(held, prepend=0), close[1:] / close[:-1] - 1
    changes = np.flatnonzero(change)
    rewarded = changes[np.argsort(-change[changes] * move[changes], kind="stable")]
    first = changes[0] if len(changes) else 0
    kinds = [
        rewarded[change[rewarded] > 0],
        rewarded[change[rewarded] < 0],
        np.r_[first + (last - first) // 4, last - 1, rng.integers(first, last, 200)] if last else changes,
        rng.permutation(changes),
    ]
    seen = set()
    for end in itertools.chain.from_iterable(itertools.zip_longest(*kinds)):
        if end is not None and end not in seen:
            seen.add(end)
            yield int(end)


def _first_change(whole: np.ndarray, cut: np.ndarray) -> int | None:
    """No position yet and a position of 0 are both cash."""
    if whole.tobytes() == cut.tobytes():
        return None
    changed = np.abs(np.nan_to_num(whole.clip(-9, 9)) - np.nan_to_num(cut.clip(-9, 9))) > ROUNDING
    return int(changed.argmax()) if changed.any() else None


def _spell(position: float) -> str:
    return "missing" if np.isnan(position) else f"{position:.6g}"
