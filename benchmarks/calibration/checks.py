"""What a study claims, beside the truth. Each function yields (the name of a check, its outcome)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from benchmarks.calibration.learners import KEPT
from lab.analysis.evidence import Fit, Fold
from lab.analysis.pooled import Members, Pooled
from lab.analysis.sample import SampleFindings
from lab.core.metric import Metric, find_metric
from lab.core.task import FINAL_MODEL, MODEL, TEST, THRESHOLD, UNTUNED
from lab.market.agents.remedies import compare_remedies
from lab.market.votes.analysis import analyse_votes
from lab.stats.estimate import Estimate
from lab.stats.reasons import Fixed
from lab.tables.pool import TablePool
from lab.tables.threshold import shifted

FRESH_ROWS, FRESH_TO_TESTED = 10_000, 20  # at least so many, and so many for each row that was tested
MOST_FRESH = 60_000
COVERS, FALSE, FOUND = "covers", "false", "found"

Outcome = dict[str, Any]
Outcomes = Iterator[tuple[str, Outcome]]


def covers(estimate: Estimate, truth: float | None = None) -> Outcome:
    """Without a `truth` it is a claim about the procedure, which the other seeds on this table judge."""
    if truth is None and isinstance(estimate.reason, Fixed):  # it says that it makes no such claim
        estimate = Estimate(estimate.value)
    return {
        "kind": COVERS,
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "truth": truth,
    }


def alarm(sounded: Any, planted: Any = False) -> Outcome:
    return {"kind": FOUND if planted else FALSE, "sounded": bool(sounded)}


@dataclass
class Finished:
    """A finished study, with the world that it ran in."""

    found: SampleFindings
    world: Any
    rng: np.random.Generator

    @cached_property
    def fresh(self) -> pd.DataFrame:
        count = np.clip(FRESH_TO_TESTED * self.found.test.pool.shape[0], FRESH_ROWS, MOST_FRESH)
        return self.world.fresh(int(count), self.rng)

    @cached_property
    def _x(self) -> np.ndarray:
        return self.fresh[KEPT[0][1]].to_numpy(np.float32)

    def outputs(self, fits: Sequence[Sequence[tuple[Fit, float]]]) -> np.ndarray:
        """Each fold's weighted mean of models, on its own share of the fresh rows."""

        def predict(fit: Fit, x: np.ndarray) -> np.ndarray:
            output = KEPT[fit.diagnostics["kept"]][0].predict(x).astype(np.float64)
            return shifted(output, fit.diagnostics[THRESHOLD]) if THRESHOLD in fit.diagnostics else output

        shares = zip(fits, np.array_split(self._x, len(fits)), strict=True)
        return np.concatenate([sum(weight * predict(fit, x) for fit, weight in own) for own, x in shares])

    def score(self, output: np.ndarray, metric: Metric | None = None) -> float:
        return replace(self._pool, metric=metric or self.found.metric).score(output)

    @cached_property
    def _pool(self) -> TablePool:
        rows, labels, classes = (
            np.arange(len(self.fresh)),
            self.fresh["y"],
            cast(TablePool, self.found.test.pool).classes,
        )
        codes = pd.Index(classes).get_indexer(labels) if len(classes) > 2 else labels.to_numpy()
        return TablePool(self.found.metric, codes, 0 * rows, 1, "", rows, classes, self.fresh.get("weight"))

    def truth(self, folds: Sequence[Fold], picks: Sequence[Members]) -> float:
        """The true score of these trials' bagged models."""
        if not self.world.signal and self.found.metric.name == "auc":
            return 0.5
        return self.score(self.outputs(_bagged(folds, picks)))

    def role(self, role: str) -> tuple[list[Fold], list[Members]]:
        searches = [self.found.evidence.last_search] if role == FINAL_MODEL else self.found.evidence.folds
        folds = [fold.references[role] for fold in searches]
        return folds, [dict.fromkeys(range(len(fold.trials)), 1 / len(fold.trials)) for fold in folds]

    @cached_property
    def selected(self) -> float:
        return self.truth(self.found.evidence.folds, self.found.picks)


def _bagged(folds: Sequence[Fold], picks: Sequence[Members]) -> list[list[tuple[Fit, float]]]:
    return [
        [(fit, weight / len(fold.fits[at])) for at, weight in members.items() for fit in fold.fits[at]]
        for fold, members in zip(folds, picks, strict=True)
    ]


def headline(study: Finished) -> Outcomes:
    yield "model", covers(study.found.expected, study.truth(*study.role(MODEL)))
    yield "selected trial", covers(study.found.winner.test, study.selected)


def final_model(study: Finished) -> Outcomes:
    """The headline is of the folds' models, but the model that a user gets is fitted on all rows."""
    yield "final model", covers(study.found.expected, study.truth(*study.role(FINAL_MODEL)))


def edge(study: Finished) -> Outcomes:
    yield "edge", alarm(study.found.beats_baseline, study.world.signal)


def drift(study: Finished) -> Outcomes:
    """A false drift may have either sign; a planted one must have the right sign."""
    term, planted = study.found.gap.drift, study.world.drift  # type: ignore[union-attr]
    yield "drift", alarm(term.positive or (term.negative and not planted), planted)


def selection(study: Finished) -> Outcomes:
    """For unrelated rows and one fold, where the row holdout stands for fresh rows."""
    found: Any = study.found
    (trial,) = found.picks[0]
    own = np.mean([study.score(study.outputs([[(fit, 1)]])) for fit in found.evidence.folds[0].fits[trial]])
    yield "selection term", covers(found.gap.selection, found.winner.eval.value - own)
    yield "corrected score", covers(found.corrected, own)


def no_selection(study: Finished) -> Outcomes:
    yield "flattered by winning", alarm(study.found.gap.winning.positive)  # type: ignore[union-attr]


def metrics(*names: str) -> Any:
    """The interval of each further metric, on the stored outputs of the study's model."""

    def check(study: Finished) -> Outcomes:
        (folds, picks), test = study.role(MODEL), study.found.test
        stored, fresh = Pooled(folds, TEST).output(picks), study.outputs(_bagged(folds, picks))
        answers = {"binary": "binary", "classes": "multiclass"}.get(study.world.label, "regression")
        for name in names:
            metric = find_metric(name, answers)
            view = Pooled(test.folds, TEST, metric, test.widening)
            yield name, covers(view.level(view.scores(stored)), study.score(fresh, metric))

    return check


def tuning(study: Finished) -> Outcomes:
    """For a race or TPE, whose gain speaks of these models only."""
    gain = study.found.metric.sign * (study.selected - study.truth(*study.role(UNTUNED)))
    yield "tuning gain, these models", covers(study.found.tuning_gain, gain)


def no_tuning_gain(study: Finished) -> Outcomes:
    yield "tuning helped", alarm(study.found.tuning_gain.positive)


def procedures(study: Finished) -> Outcomes:
    found: Any = study.found
    yield "tuning gain", covers(found.tuning_gain)
    yield "gain over the average trial", covers(found.gain_over_average_trial)
    yield "top k gain", covers(found.rules["top_k"].gain)
    yield "one-standard-error gain", covers(found.rules["one_se"].gain)
    for lever in found.levers:
        yield f"gain from twice the {lever.name}", covers(lever.gain)
    yield "greedy gain", covers(found.rules["greedy"].gain)


def trading(study: Finished) -> Outcomes:
    found: Any = study.found
    yield "edge", alarm(found.beats_baseline, study.world.trend)
    if not study.world.trend:
        yield "edge over cash", alarm(found.baselines[0].beaten)
        yield "net return", covers(found.expected, 0.0)


def votes_and_remedies(study: Finished) -> Outcomes:
    """The last trial is the remedy, and each vote is set against the best member on eval."""
    truth = None if study.world.trend else 0.0
    votes: Any = analyse_votes(study.found.evidence, study.found.test, threshold=1)
    for rule in ("plurality", "trailing_weighted"):
        yield f"{rule.replace('_', '-')} vote's gain", covers(votes.panels["net"].votes[rule].gain, truth)
    effects = compare_remedies(study.found.evidence).effects
    yield "remedy's gain", covers(effects[-1].test, truth)
    if truth is None:
        yield "remedy's change of the gap", covers(effects[-1].gap)
    else:
        yield "vote wins", alarm(votes.panels["net"].votes[votes.rule].wins)
        yield "any remedy matters", alarm(any(effect.test_sign for effect in effects))
