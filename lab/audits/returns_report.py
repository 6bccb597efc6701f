"""The report for a table of strategy returns."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lab.audits.returns import Returns
from lab.market.backtests import blocks as parts
from lab.market.backtests.search import Search
from lab.market.backtests.spa import FEWEST_ACTIVE
from lab.report import style
from lab.report.blocks import Bullets, Plot, Section, Table, missing
from lab.report.page import Written, write_page
from lab.report.reasons import spell
from lab.report.wording import number
from lab.stats.estimate import ALPHA, Missing, t_quantile

SHOWN = 15
CURVES, POINTS = 100, 400
Z = t_quantile(np.inf)


def write_returns(returns: Returns, search: Search, source: str, out: Path) -> Written:
    trials = _trials(returns, search)
    others = "" if len(returns.names) <= CURVES else f" ({CURVES} of them, evenly spread by their ratios)"
    curves = Plot(
        "returns-curves",
        f"The running sum of returns: the best strategy, and the others{others} in grey.",
        lambda figure: _draw_curves(figure, returns, search),
    )
    tests = parts.tests_table(
        parts.search_rows(search), f"Tests of the best strategy, {returns.names[search.best]}."
    )
    absent = missing(
        "Test scores, their correlation, regret, the gap and intervals over seeds",
        "a table of returns has no separate test period and no seeds",
    )
    return write_page(
        out,
        title=f"Luck or edge: {source}",
        verdict=_verdict(returns, search),
        warnings=returns.warnings,
        sections=[
            Section("Luck or edge", [curves, *tests, *parts.overfitting_plot(search)]),
            Section("The strategies", [_strategies(returns, search, trials)]),
            Section("What was read", [Bullets([*returns.notes, *_untested(returns, search)]), absent]),
        ],
        summary=_summary(returns, search, source),
        trials=trials,
    )


def _verdict(returns: Returns, search: Search) -> list[str]:
    test, count = search.superiority, len(returns.names)
    best = f"'{style.shorten(returns.names[search.best], 60)}'"
    if isinstance(test, Missing):
        return [f"Nothing can be said: {spell(test.reason)}."]
    evidence = f"(SPA {parts.spell_p(test)})"
    allowing = f", once the search over {count:,} strategies is allowed for" if count > 1 else ""
    if test.edge:
        others = int(test.better.sum()) - 1
        also = f" So {'does 1 other' if others == 1 else f'do {others:,} others'}." if others > 0 else ""
        lead = [f"An edge: {best} earns more than zero{allowing} {evidence}.{also}"]
    else:
        mean, sharpe = search.detectable()
        subject = f"the best, {best}," if count > 1 else best
        amount = (
            f"{mean * search.periods_per_year:.1%} a year"
            if returns.fractions
            else f"{number(mean)} a period"
        )
        lead = [
            f"No edge shown: {subject} does not clearly earn more than zero{allowing} {evidence}.",
            "The smallest edge that these data could have shown, four times in five, is an annual Sharpe "
            f"ratio of {sharpe:.2f} ({amount} at that strategy's risk). A smaller one may exist.",
        ]
    sentences = [
        *lead,
        parts.deflation_sentence(search, best, "strategies"),
        *parts.overfitting_sentences(search),
    ]
    if test.edge:
        if search.deflated < 1 - ALPHA and count > 1:
            sentences.append(
                "SPA and the deflated Sharpe ratio disagree. The latter takes all scatter between "
                "strategies for luck, so it is too strict where some really are better or worse than others."
            )
        sentences.append("This holds only if the table has every strategy that was tried, net of all costs.")
    return sentences


def _untested(returns: Returns, search: Search) -> list[str]:
    if isinstance(search.superiority, Missing) or search.superiority.tested.all():
        return []
    names = [returns.names[at] for at in np.flatnonzero(~search.superiority.tested)]
    return [
        f"Left out of SPA, for returns that never vary or fall in fewer than {FEWEST_ACTIVE} stretches of "
        f"time: {', '.join(names[:10])}{f' and {len(names) - 10:,} more' if len(names) > 10 else ''}."
    ]


def _trials(returns: Returns, search: Search) -> pd.DataFrame:
    moments, test = search.moments, search.superiority
    return pd.DataFrame(
        {
            "size": len(returns.times),
            "draw": 0,
            "trial": np.arange(len(returns.names)),
            "strategy": returns.names,
            "eval_mean": moments.sharpe * search.annual,
            "eval_se": moments.standard_error() * search.annual,
            "test_mean": np.nan,
            "test_sd": np.nan,
            "periods": moments.periods,
            "mean_return": moments.mean,
            "skew": moments.skew,
            "kurtosis": moments.kurtosis,
            "probabilistic_sharpe": moments.above(),
            "above_zero": False if isinstance(test, Missing) else test.better,
        }
    )


def _strategies(returns: Returns, search: Search, trials: pd.DataFrame) -> Table:
    evidence = (trials["eval_mean"] * np.sqrt(trials["periods"])).mask(trials["trial"] == search.best, np.inf)
    ranked = trials.loc[evidence.sort_values(ascending=False, kind="stable").index]
    mean, scale = ("Mean a year", search.periods_per_year) if returns.fractions else ("Mean a period", 1)
    frame = pd.DataFrame(
        {
            "Strategy": ranked["strategy"],
            "Periods": ranked["periods"],
            mean: ranked["mean_return"] * scale,
            "Annual Sharpe": ranked["eval_mean"],
            "Annual Sharpe low": ranked["eval_mean"] - Z * ranked["eval_se"],
            "Annual Sharpe high": ranked["eval_mean"] + Z * ranked["eval_se"],
            "Above zero by SPA": ranked["above_zero"].map({True: "yes", False: "no"}),
        }
    )
    caption = (
        "The strategies, strongest evidence first. Each 95% interval allows for skew and fat tails, but not "
        "for the search or for autocorrelation; the last column allows for both."
    )
    formats = {"Mean a year": "z.1%", "Annual Sharpe": "z.2f"}
    return Table("strategies", caption, frame, formats, shown=range(min(len(frame), SHOWN)))


def _summary(returns: Returns, search: Search, source: str) -> dict[str, Any]:
    sample = {
        "size": len(returns.times),
        "draw": 0,
        "trials": len(returns.names),
        "repeats": None,
        "pearson": None,
        "spearman": None,
        "selected": {
            "trial": search.best,
            "name": returns.names[search.best],
            "eval": search.sharpe,
            "test": None,
        },
        "best_on_test": None,
        "regret": None,
        "gap": dict.fromkeys(("selection", "overlap", "drift", "bagging")),
        "beats_baseline": search.edge,
        "detectable_edge": search.detectable()[1] if search.edge is False else None,
        "backtest": {"eval": search.summary()},
    }
    return {"study": f"audit-{source}", "metric": "sharpe", "samples": [sample]}


def _draw_curves(figure: style.Figure, returns: Returns, search: Search) -> None:
    ax = figure.subplots()
    rows = np.unique(np.linspace(0, len(returns.times) - 1, POINTS).astype(int))
    order = np.argsort(search.moments.sharpe)
    others = order[np.unique(np.linspace(0, len(order) - 1, CURVES).astype(int))]
    values = returns.values[:, [*others, search.best]]
    totals = np.where(np.isnan(values), np.nan, np.nancumsum(values, axis=0))[rows] * (
        100 if returns.fractions else 1
    )
    ax.plot(returns.times[rows], totals[:, :-1], color=style.BASELINE, alpha=0.25, linewidth=0.6)
    label = f"best: {style.shorten(returns.names[search.best])}"
    ax.plot(returns.times[rows], totals[:, -1], color=style.SELECTED, linewidth=1.8, label=label)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_ylabel("sum of returns (%)" if returns.fractions else "sum, in the file's unit")
    style.legend(figure)
