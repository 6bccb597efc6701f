"""Figures that a source study's claim calls for and that summary.json lacks. They need the run's store."""

from collections.abc import Callable

import numpy as np

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.pooled import Pooled
from lab.analysis.sample import SampleFindings
from lab.core.task import EVAL, TEST
from lab.market.accounts.costs import analyse_costs
from lab.market.agents.curves import Curves
from lab.market.agents.remedies import compare_remedies
from lab.market.agents.signals import find_signals
from lab.market.bands.inputs import OTHER_TEST
from lab.market.forex.scaling import analyse_scaling
from lab.market.trading import BUY_AND_HOLD
from lab.market.votes.analysis import analyse_votes
from lab.market.votes.rules import four_day_rule, thresholded
from lab.stats.estimate import Estimate
from lab.stats.search import wins_among_fewer_trials

Contrasts = dict[str, Estimate]


def _scores(sample: SampleFindings, name: str, part: str = TEST) -> np.ndarray:
    """The resampled bagged scores of a named trial, or of buy-and-hold."""
    pooled = Pooled(sample.evidence.folds, part)
    if name == BUY_AND_HOLD:
        return pooled.scores(pooled.pool.baselines()[name])
    return pooled.bagged(sample.trials["name"].tolist().index(name))


def long_search(findings: RunFindings, run: Run) -> Contrasts:
    test, order = findings.main.test, findings.main.last_search.order
    shorter = wins_among_fewer_trials(len(order), len(order) // 10) @ [*map(test.bagged, order)]
    return {"ten times the trials": test.estimate(test.bagged(order[0]) - shorter)}


def two_draws(findings: RunFindings, run: Run) -> Contrasts:
    first, second = findings.samples
    leads = [second.test.bagged(trial) - first.test.bagged(trial) for trial in range(len(first.trials))]
    return {
        "selected": first.test.estimate(second.test.bagged(second.picks) - first.test.bagged(first.picks)),
        "mean trial": first.test.estimate(np.mean(leads, axis=0)),
    }


def remedies(findings: RunFindings, run: Run) -> Contrasts:
    main = findings.main
    signals = find_signals(Curves.of(main.evidence.last_search, 0))
    return {
        "train less validation": signals.gap.size,
        "change in validation": signals.decline.size,
        "width 64 over width 4": main.test.estimate(
            _scores(main, "smaller-network") - _scores(main, "size-4")
        ),
        "train less test": compare_remedies(main.evidence).outcomes[0].gap,
    }


def free_trading(findings: RunFindings, run: Run) -> Contrasts:
    costs = analyse_costs(findings.main.test.pool, findings.main.test.output(findings.main.picks))
    return {"without costs": costs.scenarios["no_costs"].performance.net_return}


def votes(findings: RunFindings, run: Run) -> Contrasts:
    """The source trained each agent once, so each repeat's own agents vote, and their scores are averaged."""
    sample, test, threshold = (
        findings.main.evidence,
        findings.main.test,
        run.understanding.facts["vote_threshold"],
    )
    pool, panels, held = (
        test.pool,
        analyse_votes(sample, test, threshold).panels,
        _scores(findings.main, BUY_AND_HOLD),
    )
    shaped = panels["shaped"]
    final = {rule: voter.single for rule, voter in shaped.votes.items()}
    members = {sample.trials[at].params["algorithm"]: voter.single for at, voter in shaped.members.items()}
    vote, earlier, net = (panels[reward].votes["thresholded"].single for reward in ("shaped", "trade", "net"))

    def over_the_others(name: str) -> np.ndarray:
        return members[name] - np.mean([row for other, row in members.items() if other != name], axis=0)

    def in_cash(tables: tuple[np.ndarray, ...]) -> np.ndarray:
        return pool.replay(thresholded(np.array(tables), pool.scheme, threshold)).holding == 0

    differences = {
        "vote over the four-day rule": vote - test.scores(four_day_rule(pool.price, pool.scheme)),
        "thresholded over plurality": vote - final["plurality"],
        "final over earlier reward": vote - earlier,
        "weighted over plurality": final["eval_weighted"] - final["plurality"],
        "trailing over plurality": final["trailing_weighted"] - final["plurality"],
        "vote over buy-and-hold": vote - held,
        "net vote over buy-and-hold": net - held,
        "dqn over the others": over_the_others("dqn"),
        "a2c over the others": over_the_others("a2c"),
        "vote over its best member": vote - shaped.members[shaped.best].single,
        "buy-and-hold": held,
    }
    idle = np.mean([*map(in_cash, zip(*map(test.single_outputs, shaped.members), strict=True))])
    contrasts = {name: test.estimate(difference) for name, difference in differences.items()}
    return contrasts | {"share of days in cash": Estimate(float(idle))}


def published_bands(findings: RunFindings, run: Run) -> Contrasts:
    pairs = [
        ("baskets 1", "baskets 1, first try"),
        ("thresholds", "baskets 1"),
        ("three states", "baskets 1"),
        ("with memory", "three states"),
        ("with memory", BUY_AND_HOLD),
    ]
    return {
        f"{first} over {second}, {split}": Pooled(findings.main.evidence.folds, part).estimate(
            _scores(findings.main, first, part) - _scores(findings.main, second, part)
        )
        for split, part in (("published", TEST), ("disjoint", OTHER_TEST))
        for first, second in pairs
    }


def searched_bands(findings: RunFindings, run: Run) -> Contrasts:
    test, policies = findings.main.test, findings.main.trials["policy"]
    best = {policies[trial]: test.bagged(trial) for trial in findings.main.last_search.order[::-1]}
    return {"sentiment over memory": test.estimate(best["sentiment"] - best["memory"])}


def variants(findings: RunFindings, run: Run) -> Contrasts:
    """On the eval windows, as the source judged them. The corrected t covers seeds too."""
    fold = findings.main.evidence.last_search
    evals, sizes = (
        dict(zip(findings.trials["name"], fold.scores[EVAL], strict=True)),
        analyse_scaling(fold).sizes,
    )
    return {
        name: fold.splits.estimate(row - evals["width 32, all data"])
        for name, row in evals.items()
        if not name.startswith("width")
    } | {"most bars": Estimate(max(sizes["data"])), "most weights": Estimate(max(sizes["model"]))}


CONTRASTS: dict[str, Callable[[RunFindings, Run], Contrasts]] = {
    "flights-1000-trials": long_search,
    "flights-two-draws": two_draws,
    "ppo-remedies": remedies,
    "ppo": free_trading,
    "agent-vote": votes,
    "quartile-bands-published": published_bands,
    "quartile-bands": searched_bands,
    "forex-transformer": variants,
}
