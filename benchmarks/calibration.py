"""Does each 95% interval cover what it names? Simulated studies with known truth, and real flights.

Run as `python -m benchmarks.calibration`. It exits with 1 if a figure misses its target.
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.calibration_world import Scenario, World, evidence_of, table_task
from benchmarks.market_null import FREE, WALK, simulate
from lab.analysis.evidence import Run
from lab.analysis.findings import analyse
from lab.analysis.sweeps import winners_on_fewer_repeats
from lab.core.study import Study, Trial
from lab.core.task import EVAL, Split
from lab.data.sources import TableData, load_table
from lab.data.table import Period
from lab.learners.gbm.learner import GbmLearner
from lab.stats.correlation import correlations
from lab.stats.estimate import Estimate
from lab.stats.search import ranking, wins_among_fewer_trials

MARKET = Scenario("market, no signal", clustered=False, signal=0)
SCENARIOS = [
    Scenario("rows, no signal", clustered=False, signal=0),
    Scenario("days, no signal", clustered=True, signal=0),
    Scenario("rows, drift", clustered=False, signal=1, drift=0.4),
    Scenario("days, drift", clustered=True, signal=1, drift=0.4),
    Scenario(
        "days, Brier, two sizes", clustered=True, signal=1, metric="brier", trials=8, sizes=(1000, 2000)
    ),
    Scenario("rows, 20 repeats", clustered=False, signal=0.5, trials=4, repeats=20),
    MARKET,
]
MORE_TRIALS = 300  # these stand in for the whole search space, as the truth behind a correlation
COVERAGE, FALSE_ALARMS, POWER = (0.91, 0.99), 0.07, 0.8
BEATS, DRIFTS = "`beats_baseline` is true", "Drift is found"


def claims(world, findings):
    """Each interval of the findings, with the true value of the quantity that it names."""
    found, sign, models = findings.main, findings.metric.sign, world.models[findings.main.size]
    selected, gap, seen = found.selected.trial, found.gap, found.selected.eval.value
    bagged = world.on_new_days(models.mean(axis=1), later=True)
    own = np.mean([world.on_own_days(model) for model in models[selected]])
    new = world.on_new_days(models[selected], later=False).mean()
    single = world.on_new_days(models[selected], later=True).mean()
    first = found.trials.iloc[0]

    def columns(row, name, value):
        return Estimate(row[value], row[f"{name}_low"], row[f"{name}_high"])

    own_of_first = np.mean([world.on_own_days(model) for model in models[0]])
    yield "Eval score of a trial", columns(first, "eval", "eval_mean"), own_of_first
    own_of_best = np.mean([world.on_own_days(model) for model in models[found.best_on_test.trial]])
    yield "Eval score of the best on test", found.best_on_test.eval, own_of_best
    yield "Bootstrap-corrected score", found.corrected, own
    yield "Test score of a trial", columns(first, "test", "test_mean"), bagged[0]
    yield "Test score of the selected trial", found.selected.test, bagged[selected]
    yield "Row holdout", gap.row_holdout, own
    yield "Day holdout", gap.day_holdout, new
    yield "Single test score", gap.single_test, single
    yield "Gap: total", gap.total, seen - bagged[selected]
    yield "Gap: selection", gap.selection, seen - own
    yield "Gap: overlap", gap.overlap, own - new
    yield "Gap: drift", gap.drift, new - single
    yield "Gap: bagging", gap.bagging, bagged[selected] - single
    yield "Edge over chance", found.baselines[0].edge, sign * (bagged[selected] - world.chance)
    yield (
        "Gain over the average trial",
        found.gain_over_average_trial,
        sign * (bagged[selected] - bagged.mean()),
    )

    evals = sign * found.evidence.last_search.scores[EVAL]
    order = ranking(evals.mean(axis=1))
    top = world.on_new_days(models[order[:3]].mean(axis=(0, 1)), later=True)
    yield "Top 3: test score", columns(found.top_k.iloc[2], "test", "test"), top
    yield "Top 3: gain", columns(found.top_k.iloc[2], "gain", "gain"), sign * (top - bagged[selected])
    for name, rule in found.rules.items():
        # A rule that picks the selected trial gains exactly nothing, which would only pad the count.
        if rule and list(rule.members) != [selected]:
            kind = "Ensemble" if name in ("top_k", "greedy", "stacking") else "One-trial rule"
            each = sum(weight * models[trial] for trial, weight in rule.members.items())
            as_bagged, as_single = (
                world.on_new_days(each.mean(axis=0), True),
                world.on_new_days(each, True).mean(),
            )
            yield f"{kind}: test score", rule.test, as_bagged
            yield f"{kind}: gain", rule.gain, sign * (as_bagged - bagged[selected])
            yield f"{kind}: single test score", rule.single_test, as_single
            yield f"{kind}: single gain", rule.single_gain, sign * (as_single - single)

    trials, repeats = evals.shape
    half = repeats // 2
    bags = models[selected, : repeats // half * half].reshape(-1, half, models.shape[-1]).mean(axis=1)
    fewer = bagged[winners_on_fewer_repeats(evals, half)].mean() + world.on_new_days(bags, True).mean()
    gains = {
        "trials": bagged[selected] - wins_among_fewer_trials(trials, trials // 2) @ bagged[order],
        "repeats": (2 * bagged[selected] - fewer) / np.log2(repeats / half),
    }
    for smaller in findings.samples[:-1]:
        before = world.on_new_days(
            world.models[smaller.size][smaller.selected.trial].mean(axis=0), later=True
        )
        gains["data"] = (bagged[selected] - before) / np.log2(found.size / smaller.size)
    for lever in findings.levers:
        if lever.name in gains:
            yield f"Gain from doubling the {lever.name}", lever.gain, sign * gains[lever.name]

    if found.pearson.low is not None:
        pearson, spearman = correlations(*world.more_trials(MORE_TRIALS))
        yield "Pearson", found.pearson, pearson.value
        yield "Spearman", found.spearman, spearman.value


def market_claims(findings):
    """On a random walk without costs, every policy's true return is zero."""
    found = findings.main
    yield "Eval score of the best on test", found.best_on_test.eval, 0
    yield "Bootstrap-corrected score", found.corrected, 0
    yield "Test score of the selected trial", found.selected.test, 0
    yield "Single test score", found.gap.single_test, 0
    yield "Gap: total", found.gap.total, found.selected.eval.value
    yield "Gap: bagging", found.gap.bagging, 0
    yield "Gain over the average trial", found.gain_over_average_trial, 0
    for rule in (found.rules["top_k"], found.rules["greedy"]):
        yield "Ensemble: test score", rule.test, 0
        yield "Ensemble: gain", rule.gain, 0


def one_study(scenario, seed):
    """(what, whether it held) for each interval that the study shows, and for its two alarms."""
    if scenario == MARKET:
        findings = analyse(simulate(seed, FREE, data=WALK))
        shown = market_claims(findings)
    else:
        world = World(scenario, seed)
        findings = analyse(world.run)
        shown = claims(world, findings)
    outcomes = [
        (name, estimate.low <= truth <= estimate.high)
        for name, estimate, truth in shown
        if estimate.low is not None and estimate.low < estimate.high
    ]
    drift = findings.main.gap.drift.times(findings.metric.sign)
    if drift.value is not None:
        outcomes.append((DRIFTS, drift.positive or (drift.negative and not scenario.drift)))
    return [*outcomes, (BEATS, findings.main.beats_baseline)]


def rates(scenario, studies, jobs=1):
    outcomes = defaultdict(list)
    with threadpool_limits(1):
        for study in Parallel(jobs)(delayed(one_study)(scenario, seed) for seed in range(studies)):
            for name, held in study:
                outcomes[name].append(held)
    return {name: float(np.mean(held)) for name, held in outcomes.items()}


def target(scenario, name):
    if name not in (BEATS, DRIFTS):
        return COVERAGE
    planted = scenario.signal if name == BEATS else scenario.drift
    # The drift alarm is two-sided: it is the drift interval missing zero.
    return (POWER, 1) if planted else (0, FALSE_ALARMS if name == BEATS else 1 - COVERAGE[0])


def dealt_flights(table, seed, size):
    """The gap of one LightGBM model when the year's days are dealt to the two periods at random."""
    x, y, time = (
        np.concatenate([getattr(p, name) for p in (table.train, table.test)]) for name in ("x", "y", "time")
    )
    day = np.unique(time.astype("datetime64[D]"), return_inverse=True)[1]
    later = (np.random.default_rng(seed).permutation(day.max() + 1) % 2 == 1)[day]
    train, test = (Period(x[rows], y[rows], time[rows], row=np.flatnonzero(rows)) for rows in (~later, later))
    settings = {"name": "table", "holdout_rows": 30_000, "test_rows": 30_000}
    study = Study.parse({"name": "dealt", "seed": seed, "task": settings, "learner": {"name": "lightgbm"}})
    task = table_task(replace(table, train=train, test=test), study)
    sample, split, learner = task.sample(size, 0), Split(0, seed), GbmLearner({})
    params = {"num_leaves": 100, "learning_rate": 0.1}
    model = learner.fit(sample.inputs(split), learner.effective(params), seed, 1)
    outputs = {part: model.predict(x) for part, x in sample.features(split).items()}
    evidence = evidence_of(sample, [Trial(0, params)], [[outputs]], [[sample.pools(split)]])
    return analyse(Run(study, task.understanding, [evidence], "custom", 1, 1)).main.gap


def flights(deals, size, jobs=1):
    """For overlap and drift: the mean over deals, its standard error, and how often the interval misses 0."""
    table = load_table(TableData.parse({"source": "flights"}), seed=0)
    gaps = Parallel(jobs)(delayed(dealt_flights)(table, seed, size) for seed in range(deals))
    terms = {name: [getattr(gap, name) for gap in gaps] for name in ("overlap", "drift")}
    return {
        name: (
            np.mean([term.value for term in found]),
            np.std([term.value for term in found], ddof=1) / np.sqrt(deals),
            np.mean([term.positive or term.negative for term in found]),
        )
        for name, found in terms.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="for each scenario")
    parser.add_argument("--deals", type=int, default=100, help="of the flights' days")
    parser.add_argument("--scenario", type=int, action="append", help="by position, from 0; all by default")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    missed = False
    if args.studies:
        scenarios = [SCENARIOS[at] for at in args.scenario or range(len(SCENARIOS))]
        results = {scenario: rates(scenario, args.studies, args.jobs) for scenario in scenarios}
        names = sorted(
            dict.fromkeys(name for found in results.values() for name in found), key=(BEATS, DRIFTS).count
        )
        print(f"| % of {args.studies:,} studies | {' | '.join(scenario.name for scenario in scenarios)} |")
        print("| --- |" + " ---: |" * len(scenarios))
        for name in names:
            cells = []
            for scenario, found in results.items():
                low, high = target(scenario, name)
                miss = name in found and not low <= found[name] <= high
                missed |= miss
                cells.append(f"{100 * found[name]:.1f}{' MISS' * miss}" if name in found else "")
            print(f"| {name} | {' | '.join(cells)} |")
    if args.deals:
        print(f"\n| Flights, {args.deals} random deals of days | mean | standard error | interval misses 0 |")
        print("| --- | ---: | ---: | ---: |")
        for name, (mean, se, found) in flights(args.deals, 20_000, args.jobs).items():
            miss = name == "drift" and bool(abs(mean) > 3 * se or found > 1 - COVERAGE[0])
            missed |= miss
            print(f"| {name} | {mean:+.4f} | {se:.4f} | {found:.0%}{' MISS' * miss} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
