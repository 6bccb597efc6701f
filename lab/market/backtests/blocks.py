"""What a study's section and the audit of returns have in common."""

import math

import numpy as np
import pandas as pd

from lab.core.task import RESAMPLES
from lab.market.backtests.cscv import Overfitting
from lab.market.backtests.search import Search, Untested
from lab.market.backtests.spa import Superiority
from lab.report import style
from lab.report.blocks import Block, Plot, Table, missing
from lab.report.reasons import SENTENCES
from lab.stats.estimate import ALPHA, Missing

Row = tuple[str, float | Missing, str]  # a test, its result, and how to read it
SENTENCES |= {
    Untested.IDLE: "no strategy has {} or more separate periods with varying returns",
    Untested.ALIKE: "it ranks strategies, and there are no two that differ",
    Untested.SHORT: "it needs at least {} periods",
    Untested.STILL: "the returns never vary",
}
FEWEST_PERIODS = 30  # for the Sharpe tests, which rest on a normal approximation
FEWEST_RANKED = 4  # of two strategies without an edge, one leads steadily in over a tenth of all studies
BEYOND_LUCK = "more than luck explains"  # only for returns apart from exposure
PBO = "Probability of backtest overfitting"


def known(value: float) -> float | Missing:
    return float(value) if math.isfinite(value) else Missing(Untested.STILL)


def p_value(test: Superiority | Missing) -> float | Missing:
    return test if isinstance(test, Missing) else test.p_value


def spell_p(test: Superiority) -> str:
    return f"p = {test.p_value:.3f}" if test.p_value else f"p < {1 / RESAMPLES:g}"


def search_rows(search: Search, where: str = "", ranked_where: str = "") -> list[Row]:
    overfitting = search.overfitting
    return [
        (f"Annual Sharpe ratio{where}", known(search.sharpe), "Of the winner, so flattered by the search."),
        (
            f"Best ratio from luck alone{where}",
            search.threshold * search.annual,
            f"Expected of the best of {search.varying:,} that scatter like these but have no edge.",
        ),
        (
            f"Probabilistic Sharpe{where}",
            known(search.moments.above()[search.best]),
            "Confidence that the true ratio is above 0, had nothing else been tried.",
        ),
        (
            f"Deflated Sharpe{where}",
            known(search.deflated),
            "Confidence that it is above luck's best; 0.95 convinces.",
        ),
        (
            f"{PBO}{ranked_where}",
            overfitting if isinstance(overfitting, Missing) else overfitting.probability,
            "How often one half's winner is below the median on the other. Noise gives about 0.5.",
        ),
        (
            f"SPA p-value against zero{where}",
            p_value(search.superiority),
            f"If below {ALPHA}, the best mean return is above zero even after the search.",
        ),
    ]


def tests_table(rows: list[Row], caption: str) -> list[Block]:
    frame = pd.DataFrame(
        [(name, np.nan if isinstance(value, Missing) else value, reading) for name, value, reading in rows],
        columns=["Test", "Result", "How to read it"],
    )
    absent = [missing(name, value.reason) for name, value, _ in rows if isinstance(value, Missing)]
    return [Table("backtest-tests", caption, frame, {"Result": "z.3f"}), *absent]


def deflation_sentence(search: Search, winner: str, noun: str, passed: str = BEYOND_LUCK) -> str:
    """`passed` is what may be claimed if every test is passed."""
    if not math.isfinite(search.deflated):
        return f"{winner} has returns that never vary, so it has no Sharpe ratio."
    start = f"{winner} has an annual Sharpe ratio of {search.sharpe:z.2f}"
    periods, test = search.moments.periods[search.best], search.superiority
    doubt = ""
    if search.deflated >= 1 - ALPHA:
        if periods < FEWEST_PERIODS:
            doubt = f" On only {periods} periods that figure is too rough to rule out luck."
        elif isinstance(test, Missing) or not test.better[search.best]:
            doubt = " SPA, which also allows for dependence in time, does not confirm that."
    if search.varying < 2:
        return f"{start} (probabilistic Sharpe {search.deflated:.2f}).{doubt}"
    if search.sharpe <= 0:
        return f"{start}: it gained nothing even with hindsight (deflated Sharpe {search.deflated:.2f})."
    luck = (
        f"the best of {search.varying:,} {noun} without an edge would show about "
        f"{search.threshold * search.annual:.2f} (deflated Sharpe {search.deflated:.2f})."
    )
    if doubt:
        return f"{start}, and {luck}{doubt}"
    reading = passed if search.deflated >= 1 - ALPHA else "not clearly more than luck"
    return f"{start}, {reading}: {luck}"


def overfitting_sentences(search: Search) -> list[str]:
    if isinstance(search.overfitting, Missing):
        return []
    probability = search.overfitting.probability
    if probability < 0.1 and search.varying >= FEWEST_RANKED:
        # Costs alone can keep a ranking steady.
        reading = "The ranking holds up" + (
            ", though as one of losses" if search.overfitting.loss > 0.5 else ""
        )
    elif probability < 0.3:
        reading = "The ranking holds more often than not, as it can by chance"
    else:
        reading = "The ranking says little about what comes next"
    return [
        f"{reading}: the winner of half the periods falls below the median on the other half "
        f"{probability:.0%} of the time (the probability of backtest overfitting; noise gives about 50%)."
    ]


def overfitting_plot(search: Search) -> list[Block]:
    result = search.overfitting
    if isinstance(result, Missing):
        return []
    caption = (
        f"The winner of each of the {len(result.rank):,} ways to take half of {result.blocks} blocks of "
        "time. Left: its rank on the other half. Right: its Sharpe ratio on both (a sample of the splits); "
        f"it lost money on the other half in {result.loss:.0%} of them. The halves are complements, which "
        "slopes the cloud downwards."
    )
    return [Plot("backtest-overfitting", caption, lambda figure: _draw(figure, result, search), 3.0)]


def _draw(figure: style.Figure, result: Overfitting, search: Search) -> None:
    left, right = figure.subplots(1, 2)
    strategies = len(search.moments.sharpe)
    bins = strategies if strategies <= 30 else 20
    # Ranks are k / (strategies + 1); this spreads them evenly over the bins.
    position = (result.rank * (strategies + 1) - 0.5) / strategies
    counts, edges = np.histogram(position, bins, (0, 1))
    centres = 50 * (edges[1:] + edges[:-1])
    colours = [style.SELECTED if centre < 49.9 else style.EVAL for centre in centres]
    left.bar(centres, 100 * counts / counts.sum(), 92 / bins, color=colours)
    left.axvline(50, color=style.BASELINE, linewidth=0.8)
    left.set(xlabel="percentile on the other half", ylabel="% of splits", xlim=(0, 100))
    left.set_title(f"below the median: {result.probability:.0%}")
    shown = np.random.default_rng(0).permutation(len(result.rank))[:600]
    right.axhline(0, color=style.BASELINE, linewidth=0.8)
    points = (search.annual * ratios[shown] for ratios in (result.inside, result.outside))
    right.plot(*points, ".", color=style.EVAL, alpha=0.4, markersize=4)
    right.set(xlabel="on the half that picked it", ylabel="on the other half", title="annual Sharpe ratio")
