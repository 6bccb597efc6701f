"""Figures that a source study's claim calls for and that summary.json lacks. They need the run's store."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.sample import SampleFindings
from lab.core.task import EVAL, TEST
from lab.market.accounts.costs import analyse_costs
from lab.market.agents.curves import Curves
from lab.market.agents.remedies import compare_remedies
from lab.market.forex.scaling import analyse_scaling
from lab.market.trading import BUY_AND_HOLD
from lab.market.votes.analysis import RULES, four_days, take_votes
from lab.stats.estimate import Estimate, Student
from lab.stats.search import wins_among_fewer_trials

Contrasts = dict[str, Estimate]
BAND_PAIRS = [
    ("baskets 1", "baskets 1, first try"),
    ("thresholds", "baskets 1"),
    ("three states", "baskets 1"),
    ("with memory", "three states"),
    ("with memory", "with memory, by chance"),
    ("sentiment", "with memory"),
    ("with memory", BUY_AND_HOLD),
]


def _scores(sample: SampleFindings, name: str) -> np.ndarray:
    """The resampled bagged test scores of a named trial, or of buy-and-hold."""
    if name == BUY_AND_HOLD:
        return sample.test.scores(sample.test.pool.baselines()[name])
    return sample.test.bagged(sample.trials["name"].tolist().index(name))


def _over_repeats(sample: SampleFindings, leads: np.ndarray) -> Estimate:
    """From repeats x resampled scores: the mean, with the luck of the seeds and that of the test period."""
    repeats = replace(sample.evidence.folds[-1].splits, eval_to_fit=0.0).student(leads[:, 0])
    return (sample.test.student(leads.mean(axis=0)) + replace(repeats, value=0.0)).estimate()


def long_search(findings: RunFindings, run: Run) -> Contrasts:
    main = findings.main
    scores = np.array([main.test.bagged(trial) for trial in range(len(main.trials))])

    def gain(ranked: np.ndarray) -> np.ndarray:
        return ranked[0] - wins_among_fewer_trials(len(ranked), len(ranked) // 10) @ ranked

    def again() -> np.ndarray:
        return np.array([gain(scores[each.trials[each.data.order], 0]) for (each,) in main.reruns.each])

    found = main.test.estimate(gain(scores[main.last_search.order]))
    return {"ten times the trials": main.reruns.claim(found, again)}


def leaves(findings: RunFindings, run: Run) -> Contrasts:
    """The interval covers the luck of the trials and repeats."""
    main = findings.main
    doublings, tests = np.log2(main.trials["num_leaves"].to_numpy(float)), main.trials["test_mean"].to_numpy()

    def lead(trials: np.ndarray, order: np.ndarray) -> float:
        return doublings[trials[order[0]]] - doublings[trials[tests[trials].argmax()]]

    spread = np.std([lead(each.trials, each.data.order) for (each,) in main.reruns.each], ddof=1)
    found = Student(lead(np.arange(len(tests)), main.last_search.order), float(spread), len(tests) - 1)
    return {"more leaves than the best on test": found.estimate()}


def two_draws(findings: RunFindings, run: Run) -> Contrasts:
    first, second = findings.samples
    leads = [second.test.bagged(trial) - first.test.bagged(trial) for trial in range(len(first.trials))]
    return {
        "selected": first.test.estimate(second.test.bagged(second.picks) - first.test.bagged(first.picks)),
        "mean trial": first.test.estimate(np.mean(leads, axis=0)),
    }


def remedies(findings: RunFindings, run: Run) -> Contrasts:
    """The searches validate on different bars, so their changes in validation are independent."""
    main = findings.main
    curves = [Curves.of(search, 0) for search in main.evidence.searches]
    last, compared = len(curves[0].steps) - 1, compare_remedies(main.evidence)
    baseline, names = compared.outcomes[0], [trial.name for trial in main.evidence.trials]

    def change(since: int) -> Estimate:
        parts = [each.rate("validation", last, each.segments("validation", since)) for each in curves]
        return (sum(parts[1:], parts[0]) * (1 / len(parts))).estimate(looks=last)

    def singles(name: str) -> np.ndarray:
        trial = main.trials["name"].tolist().index(name)
        return np.array([*map(main.test.scores, main.test.single_outputs(trial))])

    return {
        "train less validation": Estimate.mean([each.gap(each.kept).estimate() for each in curves]),
        "change in validation": min(map(change, range(last)), key=lambda each: each.number),
        "width 64 over width 4": _over_repeats(main, singles("smaller-network") - singles("size-4")),
        "train less test": baseline.gap,
        "test": baseline.test,
    } | {f"{names[effect.position]}, strictly": effect.strict_test for effect in compared.effects}


def free_trading(findings: RunFindings, run: Run) -> Contrasts:
    costs = analyse_costs(findings.main.test.pool, findings.main.test.output(findings.main.picks))
    return {"without costs": costs.scenarios["no_costs"].performance.net_return}


def votes(findings: RunFindings, run: Run) -> Contrasts:
    """The source trained each agent once, so each repeat's own agents vote, and their scores are averaged."""
    main, threshold = findings.main, run.understanding.facts["vote_threshold"]
    evidence, test = main.evidence, main.test

    @cache
    def tables(reward: str, repeat: int) -> dict[str, np.ndarray]:
        members = [at for at, trial in enumerate(evidence.trials) if trial.params["reward"] == reward]
        by_fold = []
        for fold in evidence.folds:
            own = np.array([fold.output(TEST, at, repeat) for at in members])
            evals = fold.scores[EVAL][members].mean(axis=1)
            by_fold.append(
                [*own, *take_votes(own, fold.pool(TEST, 0, 0), evals, threshold), own[evals.argmax()]]
            )
        names = [*(evidence.trials[at].params["algorithm"] for at in members), *RULES, "best"]
        return dict(zip(names, np.concatenate(by_fold, axis=1), strict=True))

    def scores(reward: str) -> dict[str, np.ndarray]:
        repeats = [tables(reward, repeat) for repeat in range(evidence.repeats)]
        return {name: np.array([test.scores(each[name]) for each in repeats]) for name in repeats[0]}

    final, held = scores("shaped"), _scores(main, BUY_AND_HOLD)
    vote, members = final["thresholded"], {trial.params["algorithm"] for trial in evidence.trials}

    def over_the_others(name: str) -> np.ndarray:
        return final[name] - np.mean([final[other] for other in sorted(members - {name})], axis=0)

    leads = {
        "vote over the four-day rule": vote - test.scores(four_days(evidence, buy_falls=True)),
        "thresholded over plurality": vote - final["plurality"],
        "final over earlier reward": vote - scores("trade")["thresholded"],
        "weighted over plurality": final["eval_weighted"] - final["plurality"],
        "trailing over plurality": final["trailing_weighted"] - final["plurality"],
        "vote over buy-and-hold": vote - held,
        "net vote over buy-and-hold": scores("net")["thresholded"] - held,
        "dqn over the others": over_the_others("dqn"),
        "a2c over the others": over_the_others("a2c"),
        "vote over its best member": vote - final["best"],
    }
    invested = [
        test.pool.trade(tables("shaped", repeat)["thresholded"]).exposure
        for repeat in range(evidence.repeats)
    ]
    return {name: _over_repeats(main, lead) for name, lead in leads.items()} | {
        "buy-and-hold": test.estimate(held),
        "share invested": Estimate(float(np.mean(invested))),
    }


def bands(findings: RunFindings, run: Run) -> Contrasts:
    main = findings.main
    names = {*main.trials["name"], BUY_AND_HOLD}
    return {
        f"{first} over {second}": main.test.estimate(_scores(main, first) - _scores(main, second))
        for first, second in BAND_PAIRS
        if {first, second} <= names
    }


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
    "flights-national": leaves,
    "flights-original": leaves,
    "ppo-remedies": remedies,
    "ppo-remedies-planted": remedies,
    "ppo": free_trading,
    "agent-vote": votes,
    "quartile-bands-published": bands,
    "quartile-bands-rule": bands,
    "forex-transformer": variants,
}
