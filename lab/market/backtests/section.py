"""The section of every trading study."""

import numpy as np
import pandas as pd

from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import Findings
from lab.core.task import EVAL
from lab.market.accounts.performance import main_evidence
from lab.market.backtests import blocks as parts
from lab.market.backtests.study import Backtest, backtest
from lab.market.trading import BUY_AND_HOLD
from lab.report.blocks import Block, Paragraph, Section, Table, missing
from lab.report.estimates import about
from lab.report.names import trial_name
from lab.stats.estimate import ALPHA, Missing

TITLE = "Luck or edge"
SHOWN = 10


def section(run: Run, findings: Findings) -> Section:
    main = findings.main
    if isinstance(main.selected, Missing):
        return Section(TITLE, [missing("Backtest tests", main.selected.reason)])
    sample, _ = main_evidence(run, findings)
    selected = sample.position(main.selected.trial)
    result = backtest(sample, selected)
    search, confidence = result.search, result.test.above()[selected]
    test_sharpe = result.test.sharpe[selected] * search.annual
    held = result.eval_baselines[BUY_AND_HOLD]

    rows = [
        *parts.search_rows(search, ", eval"),
        (
            "Annual Sharpe ratio of buy-and-hold, eval",
            parts.known(held),
            "The tests above are against zero, not against this.",
        ),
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
        f"({search.moments.periods[selected]:,} periods), with the seeds of one window "
        f"averaged.{about(findings)}"
    )
    blocks = [*parts.tests_table(rows, caption), *parts.overfitting_plot(search)]
    deflation = parts.deflation_sentence(
        search, "On the eval returns that picked it, the selected trial", "trials"
    )
    if search.sharpe > 0 and held > 0:
        deflation += f" That test is against zero; buy-and-hold has {held:.2f} on the same periods."
    verdict = [deflation, *parts.overfitting_sentences(search)]
    summary = {
        "eval": search.summary() | {"buy_and_hold_sharpe": held},
        "test": {
            "sharpe": test_sharpe,
            "probabilistic_sharpe": confidence,
            "spa_p_value": {name: getattr(test, "p_value", None) for name, test in result.against.items()},
            "interquartile_mean": dict(zip(("value", "low", "high"), result.seeds[selected], strict=True)),
        },
    }
    return Section(
        TITLE,
        [*blocks, Paragraph(_spa_sentence(result)), *_seeds(run, sample, result)],
        verdict,
        samples={(sample.size, sample.draw): {"backtest": summary}},
    )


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


def _seeds(run: Run, sample: Evidence, result: Backtest) -> list[Block]:
    metric = run.understanding.metric
    order = np.argsort(-metric.sign * sample.scores[EVAL].mean(axis=1), kind="stable")
    frame = pd.DataFrame(result.seeds[order], columns=["Test IQM", "Test IQM low", "Test IQM high"])
    frame.insert(0, "Trial", [trial_name(sample.trials[at]) for at in order])
    caption = (
        f"The interquartile mean (IQM) of {metric.label} over each trial's {sample.repeats} repeats, best on "
        "eval first. The 95% interval covers seeds and training windows, not another test period."
    )
    table = Table("backtest-seeds", caption, frame, shown=range(min(len(frame), SHOWN)))
    return (
        [table, missing("Intervals over seeds", "they need two repeats")] if sample.repeats < 2 else [table]
    )
