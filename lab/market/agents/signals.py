"""The three signals of overfitting in TensorTrade's tutorial. Here each needs an interval that excludes 0.

The tutorial compares total P&L, which mostly measures that the fit block is longer. These compare returns a
bar.

- `gap` fires when the agents that were kept earn more on train than on validation.
- `decline` fires when, from some checkpoint to the last, validation falls and train rises.
- `gaming` fires when, from some checkpoint to the last, the reward rises and net return on the same bars
  does not. It cannot fire with `reward = "net"`.

The status is "normal" if the gap's interval reaches 0. Otherwise it is "severe" if train gains and
validation loses, "overfitting" if train is at least 5 times validation, and "warning" if train is less than
that or is itself a loss.

Intervals treat 12 consecutive stretches of each block as independent. Seeds on one window are averaged
first, and fit blocks count as one block because they overlap. `decline` and `gaming` allow for the choice
of checkpoint (Bonferroni). Early stopping picks the best validation score, so it makes `gap` slower to
fire.

The train curve scores only the fit block's newest 32,768 bars, or as many as the stop block has if that is
more.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lab.market.agents.curves import Checkpoint, Curve, Curves
from lab.stats.estimate import Estimate

MULTIPLE = 5  # the tutorial's rule of thumb for train over validation


@dataclass(frozen=True)
class Signal:
    fired: bool
    size: Estimate
    since: int | None = None  # in steps: the checkpoint from which `size` is a change
    train: Estimate | None = None  # the change in train's net return since then


@dataclass(frozen=True)
class Signals:
    gap: Signal  # the kept agents earn more on train than on validation
    decline: Signal  # validation fell while train rose
    gaming: Signal  # the reward rose while the net return on the same bars did not
    status: str  # of the kept agents
    parting: int | None  # in steps: from here on, train stays measurably above validation


def find_signals(curves: Curves) -> Signals:
    gap = curves.gap(curves.kept).estimate()
    parting = None
    for at in reversed(range(len(curves.steps))):
        if not curves.gap(at).estimate().positive:
            break
        parting = curves.steps[at]

    train, validation, reward = (_changes(curves, curve) for curve in ("train", "validation", "reward"))
    return Signals(
        gap=Signal(gap.positive, gap),
        decline=_strongest(curves, validation, -1, train, lambda change: change.positive),
        gaming=_strongest(curves, reward, 1, train, lambda change: change.number <= 0),
        status=status(curves, curves.kept),
        parting=parting,
    )


def status(curves: Curves, at: Checkpoint) -> str:
    """The tutorial's grades. A gap that luck could explain is normal, whatever the ratio."""
    if not curves.gap(at).estimate().positive:
        return "normal"
    train, validation = curves.rate("train", at).value, curves.rate("validation", at).value
    if train <= 0 or train < MULTIPLE * validation:
        return "warning"
    return "overfitting" if validation >= 0 else "severe"


def _changes(curves: Curves, curve: Curve) -> list[Estimate]:
    """From each checkpoint to the last. Any may be picked, so the intervals hold for all at once."""
    last = len(curves.steps) - 1
    return [curves.rate(curve, last, curves.segments(curve, since)).estimate(last) for since in range(last)]


def _strongest(
    curves: Curves,
    changes: list[Estimate],
    sign: int,
    train: list[Estimate],
    needed: Callable[[Estimate], bool],
) -> Signal:
    """The change in the direction of `sign` that comes nearest to firing, given what is `needed` of train."""
    fired = [
        needed(beside) and change.times(sign).positive for beside, change in zip(train, changes, strict=True)
    ]
    at = max(range(len(changes)), key=lambda at: (fired[at], needed(train[at]), sign * changes[at].number))
    return Signal(fired[at], changes[at], curves.steps[at], train[at])
