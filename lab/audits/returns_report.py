"""The report for a table of strategy returns.

`summary.json` has one entry in `samples`, with these keys:

- `beats_baseline`: whether SPA puts the best strategy, or with a benchmark its rest, above zero at the 5%
  level; `null` if no strategy can be tested.
- `detectable_edge`: when that is false, the smallest true annual Sharpe ratio that the test would find four
  times in five.
- `selected`: the best strategy's position (`trial`), `name` and annual Sharpe ratio (`eval`).
- `benchmark`: its `name`, and the best strategy's `beta` and mean return a period `from_exposure` and as
  `alpha`; or `null`.
- `common_correlation`: the median strategy's correlation with the average of the others.
- `backtest.eval`: `sharpe`, `probabilistic_sharpe`, `luck_threshold`, `deflated_sharpe`, `pbo`,
  `spa_p_value`, `periods`, `periods_per_year`.

Test scores, correlations, regret and the gap are `null`, since there is no test period. `trials.csv` has a
row for each strategy, with its annual Sharpe ratio as `eval_mean`. With a benchmark, every Sharpe ratio is
that of the rest, and the rows also have `beta`, `from_exposure` and `alpha`.

The report says that the strategies are mostly one common exposure from a `common_correlation` of 0.5.
"""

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
from lab.report.blocks import Bullets, Plot, Section, Table
from lab.report.brief import Part, compose, nameable
from lab.report.page import Written, write_page
from lab.report.reasons import spell
from lab.report.wording import bounded, number
from lab.stats.estimate import ALPHA, Estimate, Missing, t_quantile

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
    return write_page(
        out,
        title=f"Luck or edge: {source}",
        verdict=_verdict(returns, search, exposure),
        warnings=returns.warnings,
        sections=[
            Section(
                "Luck or edge", [curves, *tests, *parts.overfitting_plot(search)], _luck(returns, search)
            ),
            Section("The strategies", [_strategies(returns, search, trials)], _alike(returns, common)),
            Section("What was read", [Bullets([*returns.notes, *_untested(returns, search)])]),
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


def _verdict(returns: Returns, search: Search, exposure: Exposure | None) -> list[str]:
    """In the parts of a study's, though a table of returns has no test period."""
    test, count = search.superiority, len(returns.names)
    if isinstance(test, Missing):
        return [f"Nothing can be said: {spell(test.reason)}.", "Next, audit a longer record of returns."]
    name = returns.names[search.best]
    bar = "its exposure to the benchmark explains" if exposure else "zero"
    allowing = f", allowing for the search over {count:,} strategies" * (count > 1)
    finding, earns = "No edge shown", "does not clearly earn"
    if test.edge:
        finding, earns = "An edge" if exposure else "Above zero", "earns"
    found = [
        f"{finding}: {best} {earns} more than {bar}{allowing} ({parts.spell_p(test)})."
        for best in [f"'{name}'"] * nameable(name) + ["the best"]
    ]
    return compose(
        [found, _sharpe(search, exposure), _sources(returns, search, exposure), _next(search, exposure)]
    )


def _sharpe(search: Search, exposure: Exposure | None) -> Part:
    half = Z * search.moments.standard_error()[search.best] * search.annual
    if not np.isfinite(search.sharpe + half):
        return []
    ratio = bounded(Estimate(search.sharpe, search.sharpe - half, search.sharpe + half), named=True)
    start = f"Its annual Sharpe ratio{' apart from that exposure' * bool(exposure)}"
    if search.varying < 2:
        return [f"{start} is {ratio}."]
    luck = f"luck alone would give the best about {search.threshold * search.annual:.1f}"
    return [f"{start} was {search.sharpe:z.1f}, but expect less: {luck}."]


def _sources(returns: Returns, search: Search, exposure: Exposure | None) -> Part:
    if not exposure:
        return ["That is not yet skill, since holding a rising market also passes this test."] * bool(
            search.edge
        )
    explained, alpha = exposure.explained[search.best], exposure.alpha[search.best]
    return [
        f"It earns {_amount(returns, explained + alpha)}, of which {_amount(returns, explained)} is exposure "
        f"to {name} (beta {exposure.beta[search.best]:z.2f})."
        for name in [_benchmark(returns)] * nameable(_benchmark(returns)) + ["the benchmark"]
    ]


def _next(search: Search, exposure: Exposure | None) -> Part:
    if not search.edge:
        return [
            "Do not rely on it. Only a longer record could show an edge below an annual Sharpe ratio of "
            f"{search.detectable()[1]:.2f}."
        ]
    if not exposure:
        return ["Next, add the market's returns as a column and audit again with: `--benchmark COL`"]
    return [
        "Next, check that the table has every strategy you tried, net of all costs; the result needs both."
    ]


def _luck(returns: Returns, search: Search) -> list[str]:
    if isinstance(search.superiority, Missing):
        return []
    best = f"'{style.shorten(returns.names[search.best], 60)}'"
    deflation = parts.deflation_sentence(search, best, "strategies", "clearly above zero")
    if returns.benchmark is not None:
        deflation = parts.deflation_sentence(search, f"Apart from its exposure, {best}", "strategies")
    if search.edge and search.deflated < 1 - ALPHA and len(returns.names) > 1:
        deflation += (
            " The verdict rests on the SPA test instead, since the deflated ratio takes all scatter between "
            "strategies for luck, which is too strict where some really are better than others."
        )
    return [deflation, *parts.overfitting_sentences(search)]


def _alike(returns: Returns, common: float) -> list[str]:
    if not common >= COMMON:
        return []
    return [
        f"The strategies are mostly one common exposure{_apart(returns)}: the typical one has a correlation "
        f"of {common:.2f} with the average of the others, so they gain and lose together."
    ]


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
