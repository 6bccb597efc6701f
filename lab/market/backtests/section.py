"""The section of every trading study."""

from functools import partial
from importlib.util import find_spec

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.lazy import missing_extra
from lab.market.accounts.blocks import TRADING_TASKS
from lab.market.backtests import blocks as parts
from lab.market.backtests.study import Backtest, backtest
from lab.market.pool import MarketPool
from lab.market.trading import BUY_AND_HOLD
from lab.report.blocks import Block, Paragraph, Section, Table, missing, only_for
from lab.report.estimates import about, trial_name
from lab.stats.estimate import ALPHA, Missing

SHOWN = 10


@only_for(*TRADING_TASKS)
def section(run: Run, findings: RunFindings) -> Section:
    if find_spec("arch") is None:  # a rule runs without the extra
        return Section(
            "Luck or edge", warnings=[f"The section Luck or edge is left out. {missing_extra('arch')}"]
        )
    main = findings.main
    result = backtest(main.evidence, main.test, main.picks, main.winner.trial)
    search, held = result.search, result.eval_baselines[BUY_AND_HOLD]
    deflation = parts.deflation_sentence(
        result.skill,
        "On the eval returns that picked it, less what exposure to the market explains, the selected trial",
        "trials",
        parts.BEYOND_LUCK if main.beats_baseline else "which passes the tests of luck on eval alone",
    )
    if search.sharpe > 0 and held > 0:
        deflation += f" With that exposure its ratio is {search.sharpe:.2f}, and buy-and-hold has {held:.2f}."
    seeds = dict(zip(main.trials["trial"], result.seeds, strict=True)).get(main.winner.trial, [None] * 3)
    summary = {
        "eval": search.summary() | {"buy_and_hold_sharpe": held},
        "eval_apart_from_exposure": result.skill.summary() | {"beta": result.beta},
        "test": {
            "sharpe": result.test.sharpe[0] * search.annual,
            "probabilistic_sharpe": result.test.above()[0],
            "spa_p_value": {name: getattr(test, "p_value", None) for name, test in result.against.items()},
            "interquartile_mean": dict(zip(("value", "low", "high"), seeds, strict=True)),
        },
    }
    verdict = [deflation, *parts.overfitting_sentences(search)]
    return Section("Luck or edge", partial(_blocks, result, findings), verdict, sample={"backtest": summary})


def _blocks(result: Backtest, findings: RunFindings) -> list[Block]:
    search, held = result.search, result.eval_baselines[BUY_AND_HOLD]
    test_sharpe, confidence = result.test.sharpe[0] * search.annual, result.test.above()[0]
    rows = [
        (
            "Annual Sharpe ratio, eval",
            parts.known(search.sharpe),
            "Of the winner, with its exposure to the market.",
        ),
        (
            "Annual Sharpe ratio of buy-and-hold, eval",
            parts.known(held),
            "What exposure alone gave on the same periods.",
        ),
        (
            "Beta, eval",
            result.beta,
            "The rest, tested below, is a trial's return less its beta times the market's.",
        ),
        *parts.search_rows(result.skill, ", rest on eval", ", eval"),
        (
            "Annual Sharpe ratio, test",
            parts.known(test_sharpe),
            "Of the selected trial, with its repeats bagged.",
        ),
        (
            "Probabilistic Sharpe, test",
            parts.known(confidence),
            "Not deflated: the test period selected nothing.",
        ),
        *(
            (
                f"SPA p-value against {name}, test",
                parts.p_value(test),
                f"If below {ALPHA}, some trial beats {name}.",
            )
            for name, test in result.against.items()
        ),
    ]
    caption = (
        "Tests on net returns. Eval returns are the repeats' windows end to end "
        f"({search.moments.periods[search.best]:,} periods), with the seeds of one window "
        f"averaged.{about(findings)}"
    )
    tests = [*parts.tests_table(rows, caption), *parts.overfitting_plot(search)]
    return [*tests, Paragraph(_spa_sentence(result)), *_seeds(findings, result)]


def _spa_sentence(result: Backtest) -> str:
    clauses = [
        f"no trial differs enough from {name} to be tested against it"
        if isinstance(test, Missing)
        else f"{'at least one' if test.edge else 'no'} trial clearly beats {name} ({parts.spell_p(test)})"
        for name, test in result.against.items()
    ]
    return (
        f"On the test period, allowing for the number of trials, {' and '.join(clauses)}. That asks about "
        "all trials at once; the verdict's comparison with the baselines asks about the selected one."
    )


def _seeds(findings: RunFindings, result: Backtest) -> list[Block]:
    metric, sample = findings.metric, findings.main.evidence
    if isinstance(pool := findings.main.test.pool, MarketPool) and pool.fractional:
        return []  # a rule has no seeds
    order = findings.main.trials["eval_rank"].to_numpy().argsort()
    frame = pd.DataFrame(result.seeds[order], columns=["Test IQM", "Test IQM low", "Test IQM high"])
    frame.insert(0, "Trial", [trial_name(sample.trials[at]) for at in order])
    caption = (
        f"The interquartile mean (IQM) of {metric.label} over each trial's repeats, best on "
        "eval first. The 95% interval covers seeds and training windows, not another test period."
    )
    table = Table("backtest-seeds", caption, frame, shown=range(min(len(frame), SHOWN)))
    return (
        [table, missing("Intervals over seeds", "they need two repeats")] if sample.repeats < 2 else [table]
    )
