"""The report for a table of strategy returns."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lab.audits.returns import Returns
from lab.market.backtests import blocks as parts
from lab.market.backtests.exposure import Exposure, common_correlation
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
COMMON = 0.5  # from this correlation with the others' average, strategies count as one exposure
Z = t_quantile(np.inf)


def write_returns(
    returns: Returns, search: Search, exposure: Exposure | None, source: str, out: Path
) -> Written:
    """With `exposure`, the search is that over the returns apart from it."""
    trials, apart = _trials(returns, search, exposure), _apart(returns)
    values = exposure.rest if exposure else returns.values
    common = common_correlation(values)
    others = "" if len(returns.names) <= CURVES else f" ({CURVES} of them, evenly spread by their ratios)"
    curves = Plot(
        "returns-curves",
        f"The running sum of returns{apart}: the best strategy, and the others{others} in grey.",
        lambda figure: _draw_curves(figure, returns, values, search),
    )
    tests = parts.tests_table(
        parts.search_rows(search), f"Tests of the best strategy, {returns.names[search.best]}{apart}."
    )
    absent = missing(
        "Test scores, their correlation, regret, the gap and intervals over seeds",
        "a table of returns has no separate test period and no seeds",
    )
    return write_page(
        out,
        title=f"Luck or edge: {source}",
        verdict=[*_verdict(returns, search), *_exposure_sentences(returns, search, exposure, common)],
        warnings=returns.warnings,
        sections=[
            Section("Luck or edge", [curves, *tests, *parts.overfitting_plot(search)]),
            Section("The strategies", [_strategies(returns, search, trials)]),
            Section("What was read", [Bullets([*returns.notes, *_untested(returns, search)]), absent]),
        ],
        summary=_summary(returns, search, exposure, common, source),
        trials=trials,
    )


def _benchmark(returns: Returns) -> str:
    return "" if returns.benchmark is None else f"'{style.shorten(returns.benchmark.name, 60)}'"


def _apart(returns: Returns) -> str:
    return f", apart from exposure to {name}" if (name := _benchmark(returns)) else ""


def _amount(returns: Returns, mean: float) -> str:
    if returns.fractions:
        return f"{mean * returns.periods_per_year:z.1%} a year"
    return f"{number(mean)} a period"


def _verdict(returns: Returns, search: Search) -> list[str]:
    test, count = search.superiority, len(returns.names)
    best = f"'{style.shorten(returns.names[search.best], 60)}'"
    benchmark = _benchmark(returns)
    if isinstance(test, Missing):
        return [f"Nothing can be said: {spell(test.reason)}{_apart(returns)}."]
    bar = f"its exposure to {benchmark} explains" if benchmark else "zero"
    evidence = f"(SPA {parts.spell_p(test)})"
    allowing = f", once the search over {count:,} strategies is allowed for" if count > 1 else ""
    if test.edge:
        others = int(test.better.sum()) - 1
        also = f" So {'does 1 other' if others == 1 else f'do {others:,} others'}." if others > 0 else ""
        finding = "An edge" if benchmark else "Above zero"
        lead = [f"{finding}: {best} earns more than {bar}{allowing} {evidence}.{also}"]
    else:
        mean, sharpe = search.detectable()
        subject = f"the best, {best}," if count > 1 else best
        lead = [
            f"No edge shown: {subject} does not clearly earn more than {bar}{allowing} {evidence}.",
            "The smallest edge that these data could have shown, four times in five, is an annual Sharpe "
            f"ratio of {sharpe:.2f} ({_amount(returns, mean)} at that strategy's risk). A smaller one "
            "may exist.",
        ]
    sentences = [
        *lead,
        parts.deflation_sentence(search, f"Apart from that exposure, {best}", "strategies")
        if benchmark
        else parts.deflation_sentence(search, best, "strategies", "clearly above zero"),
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


def _exposure_sentences(
    returns: Returns, search: Search, exposure: Exposure | None, common: float
) -> list[str]:
    sentences, best = [], search.best
    if exposure:
        explained, alpha = exposure.explained[best], exposure.alpha[best]
        sentences.append(
            f"The best strategy earns {_amount(returns, explained + alpha)}: {_amount(returns, explained)} "
            f"from its exposure to {_benchmark(returns)} (a beta of {exposure.beta[best]:z.2f}), and "
            f"{_amount(returns, alpha)} from the rest."
        )
    elif search.edge:
        sentences.append(
            "Above zero is not yet skill, since merely holding a rising market passes this test. To tell "
            "them apart, add the market's returns as a column and name it with --benchmark."
        )
    if common >= COMMON:
        sentences.append(
            f"The strategies are {'still ' * bool(exposure)}mostly one common exposure{_apart(returns)}: the "
            f"typical one has a correlation of {common:.2f} with the average of the others, so they gain and "
            "lose together."
        )
    return sentences


def _untested(returns: Returns, search: Search) -> list[str]:
    if isinstance(search.superiority, Missing) or search.superiority.tested.all():
        return []
    names = [returns.names[at] for at in np.flatnonzero(~search.superiority.tested)]
    return [
        f"Left out of SPA, for returns that never vary or fall in fewer than {FEWEST_ACTIVE} stretches of "
        f"time: {', '.join(names[:10])}{f' and {len(names) - 10:,} more' if len(names) > 10 else ''}."
    ]


def _split(exposure: Exposure | None) -> dict[str, np.ndarray]:
    return (
        {"beta": exposure.beta, "from_exposure": exposure.explained, "alpha": exposure.alpha}
        if exposure
        else {}
    )


def _trials(returns: Returns, search: Search, exposure: Exposure | None) -> pd.DataFrame:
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
            "mean_return": np.nanmean(returns.values, axis=0),
            **_split(exposure),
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
    split = {}
    if "beta" in ranked:
        split = {
            "Beta": ranked["beta"],
            "From exposure": ranked["from_exposure"] * scale,
            "Rest": ranked["alpha"] * scale,
        }
    frame = pd.DataFrame(
        {
            "Strategy": ranked["strategy"],
            "Periods": ranked["periods"],
            mean: ranked["mean_return"] * scale,
            **split,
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
    if split:
        caption += (
            f" The mean is split into what exposure to {_benchmark(returns)} explains and the rest. The "
            "Sharpe ratio and the test are those of the rest."
        )
    amounts = [mean, "From exposure", "Rest"] * returns.fractions
    formats = dict.fromkeys(amounts, "z.1%") | dict.fromkeys(["Annual Sharpe", "Beta"], "z.2f")
    return Table("strategies", caption, frame, formats, shown=range(min(len(frame), SHOWN)))


def _summary(
    returns: Returns, search: Search, exposure: Exposure | None, common: float, source: str
) -> dict[str, Any]:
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
        "benchmark": None
        if returns.benchmark is None
        else {"name": returns.benchmark.name}
        | {key: column[search.best] for key, column in _split(exposure).items()},
        "common_correlation": common,
    }
    return {"study": f"audit-{source}", "metric": "sharpe", "samples": [sample]}


def _draw_curves(figure: style.Figure, returns: Returns, values: np.ndarray, search: Search) -> None:
    ax = figure.subplots()
    rows = np.unique(np.linspace(0, len(returns.times) - 1, POINTS).astype(int))
    order = np.argsort(search.moments.sharpe)
    others = order[np.unique(np.linspace(0, len(order) - 1, CURVES).astype(int))]
    values = values[:, [*others, search.best]]
    totals = np.where(np.isnan(values), np.nan, np.nancumsum(values, axis=0))[rows] * (
        100 if returns.fractions else 1
    )
    ax.plot(returns.times[rows], totals[:, :-1], color=style.BASELINE, alpha=0.25, linewidth=0.6)
    label = f"best: {style.shorten(returns.names[search.best])}"
    ax.plot(returns.times[rows], totals[:, -1], color=style.SELECTED, linewidth=1.8, label=label)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_ylabel("sum of returns (%)" if returns.fractions else "sum, in the file's unit")
    style.legend(figure)
