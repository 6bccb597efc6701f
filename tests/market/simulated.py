"""Market studies whose agents are least-squares forecasts, one feature to a trial, traded by their sign."""

from typing import Any

import numpy as np

from lab.analysis.evidence import Run
from lab.analysis.findings import analyse
from lab.core.study import Study, Trial
from lab.core.task import Split
from lab.market.inputs import Block, MarketInputs
from lab.market.task import MarketTask
from tests.analysis.cases import evidence_of

FEATURES = 8
WALK, PLANTED = {"source": "random-walk", "bars": 1_500}, {"source": "planted", "bars": 1_500}
FREE = {"actions": "long_short", "commission": 0.0}  # costs would only make a false edge rarer


def forecasters(inputs: MarketInputs, parts: dict[str, Block]) -> dict[str, np.ndarray]:
    """For each part, a table for each feature."""
    view, scheme = inputs.view(FEATURES), inputs.scheme
    slopes = view.fit.x.T @ np.diff(np.log(view.fit.price))
    return {
        part: np.array(
            [scheme.table(column[:, None] * (scheme.actions - 1)) for column in (x * slopes > 0).T]
        )
        for part, x in zip(parts, map(view.scaler, parts.values()), strict=True)
    }


def simulate(seed: int, task: dict[str, Any], repeats: int = 3, **settings: Any) -> Run:
    sections = {"task": {"name": "market"} | task, "learner": {"name": "agent"}}
    study = Study.parse({"name": "simulated", "seed": seed} | sections | settings)
    market = MarketTask(study)
    sample = market.sample(market.default_size, 0)
    splits = [Split(repeat, 0) for repeat in range(repeats)]
    tables, pools = (
        [forecasters(sample.inputs(split), sample.features(split)) for split in splits],
        list(map(sample.pools, splits)),
    )
    trials = [Trial(feature, {"feature": feature}) for feature in range(FEATURES)]
    outputs = [[{part: table[part][at] for part in table} for table in tables] for at in range(FEATURES)]
    evidence = evidence_of(sample, trials, outputs, [pools] * FEATURES)
    return Run(study, market.understanding, [evidence], "custom", FEATURES, repeats)


def measure(studies: int, settings: dict[str, Any]) -> dict[str, float]:
    """The shares of studies that beat both baselines and each one, and the selected trial's mean trades."""
    rows = []
    for seed in range(studies):
        found = analyse(simulate(seed, **settings)).main
        trading = found.test.pool.trade(found.test.output(found.picks))
        beaten = [baseline.beaten for baseline in found.baselines]
        rows.append([found.beats_baseline, *beaten, np.count_nonzero(trading.turnover)])
    return dict(zip(("both", "cash", "buy-and-hold", "trades"), np.mean(rows, axis=0), strict=True))
