"""Train against validation as an agent learns, and the three signals of overfitting."""

from typing import Any, cast

import numpy as np
import pandas as pd

from lab.analysis.evidence import Fold, Run
from lab.analysis.findings import RunFindings
from lab.core.task import TEST
from lab.market.agents.curves import Curve, Curves, has_curves
from lab.market.agents.signals import MULTIPLE, Signals, find_signals, status
from lab.market.metrics import BASIS_POINTS
from lab.market.trading import TradingPool
from lab.report import style
from lab.report.blocks import Block, Format, Plot, Section, Table, only_for
from lab.report.estimates import about, ends, spread, trial_name
from lab.report.wording import bounded, listing
from lab.stats.estimate import Estimate

TITLE = "Learning curves"
SIGNALS = {
    "gap": "train earns more than validation",
    "decline": "validation falls while train rises",
    "gaming": "reward rises while net return does not",
}
LINES: dict[Curve, str] = {"train": style.TRAIN, "validation": style.EVAL}
RATE: Format = "+z.2f"


@only_for("market")
def section(run: Run, findings: RunFindings) -> Section:
    """About the winner of the last fold."""
    if not has_curves(findings.main.evidence):
        return Section(TITLE)
    fold, (selected,) = findings.main.evidence.folds[-1], findings.main.picks[-1]
    winner = "selected trial" if len(findings.main.picks) == 1 else "last fold's winner"
    signals, subject = (
        find_signals(Curves.of(fold, selected)),
        f"The {winner} ({trial_name(fold.trials[selected])})",
    )
    return Section(
        TITLE,
        lambda: [
            *curve_blocks("learning", subject, fold, selected, about(findings)),
            _signal_table(signals, winner),
        ],
        verdict=[_verdict(signals, winner)],
        sample={"signals": _summary(signals)},
    )


def curve_blocks(name: str, subject: str, fold: Fold, trial: int, ending: str) -> list[Block]:
    """A trial's curves as a figure and as a table."""
    curves, pool = Curves.of(fold, trial), cast(TradingPool, fold.pool(TEST, trial, 0))
    signals = find_signals(curves)
    on_test = curves.on_test(pool)
    parting = (
        "Train and validation do not part by more than luck could explain."
        if signals.parting is None
        else f"They part at {signals.parting:,} steps: from there on, the gap's interval stays above 0."
    )
    caption = (
        f"{subject}: net return on its fit block (train) and its stop block (validation), as the mean of its "
        f"repeats with 95% intervals over stretches of bars. {parting} A repeat that stopped early stays at "
        f"its last checkpoint.{ending}"
    )

    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        for curve, colour in LINES.items():
            points = ends(curves.rate(curve, at).estimate() for at in range(len(curves.steps)))
            style.band(ax, curves.steps, *points, color=colour, label=curve)
        if on_test is not None:
            ax.plot(curves.steps, on_test[:, 0] * BASIS_POINTS, color=style.TEST, label="test")
        if signals.parting is not None:
            ax.axvline(signals.parting, color=style.SELECTED, linestyle="--", label="where they part")
        ax.axhline(0, color=style.BASELINE, linewidth=0.8)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.set(xlabel="Training steps", ylabel="Net return (bp a bar)")
        style.legend(figure, 4)

    return [Plot(f"{name}-curves", caption, draw), _by_checkpoint(name, subject, curves, on_test, pool)]


def _by_checkpoint(
    name: str, subject: str, curves: Curves, on_test: np.ndarray | None, pool: TradingPool
) -> Table:
    rows = []
    for at, steps in enumerate(curves.steps):
        profits = {"Train P&L": curves.profit("train", at), "Validation P&L": curves.profit("validation", at)}
        rates = {curve.title(): curves.rate(curve, at).value for curve in LINES}
        if on_test is not None:
            rates["Test"], profits["Test P&L"] = on_test[at] * (BASIS_POINTS, pool.cash)
        gap = spread("Gap", curves.gap(at).estimate())
        rows.append({"Steps": steps, **profits, **rates, **gap, "Status": status(curves, at)})
    caption = (
        f"{subject}, checkpoint by checkpoint. P&L is on an account of {pool.cash:,.0f} and grows with a "
        "block's length, so the status rests on the other columns, in basis points a bar. It is normal while "
        "the 95% interval of the gap (train less validation) reaches 0, then warning, overfitting from "
        f"{MULTIPLE} times validation, and severe when train gains and validation loses."
    )
    formats = dict.fromkeys(profits, "+z,.0f") | dict.fromkeys([*rates, "Gap"], RATE) | {"Steps": ",d"}
    return Table(f"{name}-checkpoints", caption, pd.DataFrame(rows), formats)


def _signal_table(signals: Signals, winner: str) -> Table:
    rows = []
    for name, meaning in SIGNALS.items():
        signal = getattr(signals, name)
        measure = {
            "gap": "train less validation, for the agents kept",
            "decline": f"change in validation from step {signal.since or 0:,}",
            "gaming": f"change in reward from step {signal.since or 0:,}",
        }[name]
        fired = "yes" if signal.fired else "no"
        sizes = spread("Size", signal.size) | spread("Change in train", signal.train or Estimate(None))
        rows.append({"Signal": meaning, "Fires": fired, "Measure": measure, **sizes})
    caption = (
        f"The three signals for the {winner}, in basis points a bar. One fires only if its 95% interval "
        "excludes 0 and the rest of its description holds. A change runs to the end of training, and its "
        "interval allows for the choice of where it starts."
    )
    return Table("signals", caption, pd.DataFrame(rows), {"Size": RATE, "Change in train": RATE})


def _verdict(signals: Signals, winner: str) -> str:
    fired = [meaning for name, meaning in SIGNALS.items() if getattr(signals, name).fired]
    gap = f"Its train-validation gap in bp a bar is {bounded(signals.gap.size, signed=True)}"
    if not fired:
        return f"No overfitting signal fires for the {winner}. {gap}."
    grade = f", graded {signals.status}" if signals.gap.fired else ""
    return f"The {winner} shows signs of overfitting: {listing(fired)}. {gap}{grade}."


def _summary(signals: Signals) -> dict[str, Any]:
    fired = {name: getattr(signals, name).fired for name in SIGNALS}
    return fired | {"status": signals.status, "parting_steps": signals.parting}
