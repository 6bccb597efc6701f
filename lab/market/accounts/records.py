"""What the selected procedure did over the test period, as tables to take away.

The tables follow the selected procedure over the test period, with each fold's own winner. Episodes and
forex have only `returns`.

- `positions` has a row for each asset and bar, dated by the close that decides. Its columns are `time`,
  `asset`, `fold`, `close`, `position` (the share of that asset's equity held from this close, once costs
  are paid) and `return` (net, up to the next close).
- `trades` has those of its rows with a trade. In place of `return` it has `traded` (negative for a sale)
  and `cost`, as shares of the asset's equity before the trade.
- `returns` has a row for each period of the whole account, dated by its end. Its columns are `time`,
  `fold`, `return` (net), `gross`, `exposure`, `equity`, and the net return of `buy_and_hold`. The account's
  return is the mean return of the assets that are then alive.
"""

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.market.accounts.performance import fold_of_periods, trading_pool
from lab.market.trading import BUY_AND_HOLD


def positions(run: Run, findings: RunFindings) -> pd.DataFrame | None:
    """For each asset and bar, the share of its equity held from that close, and its net return from there."""
    bars = _bars(findings)
    return None if bars is None else bars.drop(columns=["traded", "cost"])


def trades(run: Run, findings: RunFindings) -> pd.DataFrame | None:
    """The bars with a trade. `traded` (negative for a sale) and `cost` are shares of the asset's equity."""
    bars = _bars(findings)
    return None if bars is None else bars[bars["traded"] != 0].drop(columns="return").reset_index(drop=True)


def returns(run: Run, findings: RunFindings) -> pd.DataFrame | None:
    """The whole account: a row for each period, dated by its end."""
    if findings.main.unscored:
        return None
    test = findings.main.test
    pool = trading_pool(test)
    trading = pool.trade(test.output(findings.main.picks))
    return pd.DataFrame(
        {
            "time": pool.time,
            "fold": fold_of_periods(test),
            "return": trading.returns,
            "gross": trading.gross,
            "exposure": trading.exposure,
            "equity": pool.equity(trading.returns)[1:],
            "buy_and_hold": pool.returns(pool.baselines()[BUY_AND_HOLD]),
        }
    )


def _bars(findings: RunFindings) -> pd.DataFrame | None:
    if findings.main.unscored:
        return None
    test = findings.main.test
    folds = fold_of_periods(test)
    frames = [
        pd.DataFrame(
            {
                "time": asset.decided,
                "asset": asset.name,
                "fold": folds[asset.period],
                "close": asset.price,
                "position": asset.position,
                "return": asset.returns,
                "traded": asset.traded,
                "cost": asset.costs / np.where(asset.gross == -1, np.nan, 1 + asset.gross),
            }
        )
        for asset in trading_pool(test).assets(test.output(findings.main.picks))
    ]
    return pd.concat(frames).sort_values("time", kind="stable", ignore_index=True) if frames else None
