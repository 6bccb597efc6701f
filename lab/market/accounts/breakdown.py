"""The selected procedure's account, fold by fold and asset by asset."""

import numpy as np
import pandas as pd

from lab.analysis.findings import RunFindings
from lab.analysis.pooled import Pooled
from lab.core.study import Trial
from lab.data.prices.clock import stamp
from lab.market.accounts.blocks import FORMATS, units
from lab.market.accounts.performance import Performance, fold_of_periods, net_return, trading_pool
from lab.market.metrics import BASIS_POINTS
from lab.market.trading import BUY_AND_HOLD
from lab.report import style
from lab.report.blocks import Block, Plot, Table
from lab.report.cells import value_text
from lab.report.estimates import about, spread, trial_name
from lab.stats.bootstrap import interval
from lab.stats.estimate import Estimate

MAX_SHOWN = 40
GAIN = "Gain over buy-and-hold"


def fold_blocks(findings: RunFindings, own: Performance, held: Performance) -> list[Block]:
    main, test = findings.main, findings.main.test
    if len(main.picks) < 2:
        return []
    pool, folds, rows = trading_pool(test), fold_of_periods(test), []
    for number, (fold, (pick,)) in enumerate(zip(test.folds, main.picks, strict=True)):
        periods = np.flatnonzero(folds == number)
        mine, holding = own.trading.returns[periods], held.trading.returns[periods]
        rows.append(
            {"Fold": number, "From": stamp(pool.time[periods[0]]), "To": stamp(pool.time[periods[-1]])}
            | {"Winner": _describe(fold.trials[pick], fold.trials)}
            | {"Eval": findings.metric.sign * main.searches[number].means[pick]}
            | {"P&L": own.equity[periods[-1] + 1] - own.equity[periods[0]]}
            | spread("Net return", _mean(test, periods, mine))
            | spread(GAIN, _mean(test, periods, mine - holding))
        )
    caption = (
        f"Each fold selects on the bars before it, by {findings.metric.label} (Eval), and its winner trades "
        f"these dates. The folds' P&L adds up to the account's. {units(pool)}{about(findings)}"
    )
    return [Table("fold-accounts", caption, pd.DataFrame(rows), FORMATS)]


def asset_blocks(findings: RunFindings) -> list[Block]:
    test = findings.main.test
    pool = trading_pool(test)
    assets = pool.assets(test.output(findings.main.picks))
    if len(assets) < 2:
        return []
    frame = pd.DataFrame(
        {"Asset": own.name, "From": stamp(own.time[0]), "To": stamp(own.time[-1])}
        | {
            "Net return": own.returns.mean() * BASIS_POINTS,
            "Buy-and-hold": held.returns.mean() * BASIS_POINTS,
        }
        | spread(GAIN, _mean(test, own.period, own.returns - held.returns))
        | {"Exposure": own.position.mean(), "Trades": np.count_nonzero(own.traded)}
        for own, held in zip(assets, pool.assets(pool.baselines()[BUY_AND_HOLD]), strict=True)
    ).sort_values(GAIN, ascending=False, kind="stable", ignore_index=True)
    shown = np.unique(np.linspace(0, len(frame) - 1, MAX_SHOWN).round().astype(int)).tolist()

    def draw(figure: style.Figure) -> None:
        ax, rows = figure.subplots(), frame.iloc[shown]
        style.forest(ax, list(rows["Asset"]), *(rows[GAIN + end] for end in ("", " low", " high")))
        ax.set(xlabel=f"{GAIN} (bp a {pool.period_name})")

    some = f" ({len(shown)} of {len(frame):,}, evenly spread)" * (len(shown) < len(frame))
    caption = (
        f"Each asset on its own{some}, in basis points a {pool.period_name} over its test dates. The 95% "
        "intervals do not allow for the number of assets, so about one in twenty misses its true value."
        f"{about(findings)}"
    )
    return [
        Plot("assets", caption, draw, style.forest_height(len(shown)) * 0.8 + 0.3),
        Table(
            "assets", caption, frame, FORMATS | dict.fromkeys(("Net return", "Buy-and-hold"), "z.2f"), shown
        ),
    ]


def _mean(test: Pooled, periods: np.ndarray, returns: np.ndarray) -> Estimate:
    """Of `returns`, which belong to some of the test's periods, on the resamples of them all."""
    pool = trading_pool(test)
    total, share = (net_return(test, np.bincount(periods, v, pool.periods)) for v in (returns, None))
    with np.errstate(divide="ignore", invalid="ignore"):
        means = total / share * BASIS_POINTS
    blocks = test.units * len(periods) // pool.periods
    return interval(means, blocks)


def _describe(trial: Trial, trials: list[Trial]) -> str:
    searched = [
        f"{name} = {value_text(value)}"
        for name, value in trial.params.items()
        if any(other.params.get(name) != value for other in trials)
    ]
    return trial.name or trial_name(trial) + f": {', '.join(searched)}" * bool(searched)
