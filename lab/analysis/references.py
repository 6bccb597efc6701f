"""What was fitted beside the search: the untuned learner, a linear model, and the refitted model."""

from dataclasses import dataclass

import numpy as np

from lab.analysis.evidence import Evidence
from lab.analysis.pooled import Picks, Pooled, alone
from lab.analysis.reruns import Reruns, these_models
from lab.analysis.selection import EvalData
from lab.core.task import FINAL_MODEL, HALF_MODEL, MODEL, TEST
from lab.stats.bootstrap import paired
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Fixed, Why


@dataclass(frozen=True)
class Reference:
    test: Estimate  # bagged
    gain: Estimate  # of the selected trial over it


@dataclass(frozen=True, eq=False)
class RefittedModel:
    """The mean of the best trials, refitted on each fold's whole train period."""

    test: Estimate
    members: list[int]  # the trials of the final model, which is fitted on all rows
    gain_from_twice_the_data: Estimate  # of the leading member, from half of the train period to all of it
    scores: np.ndarray  # behind `test`, under the test pool's weights


def reference(role: str, reruns: Reruns, picks: Picks) -> Reference | Missing:
    """Of several learners, each fold takes the one that is best on eval, as a user who did not tune would."""
    test, sign = reruns.test, reruns.test.pool.metric.sign
    if (rival := _beside(test, role)) is None:
        return Missing(Why.NO_REFERENCE.given(role))
    orders = [EvalData.of(fold, sign).order for fold in rival.folds]
    own = alone(order[0] if len(order) else 0 for order in orders)
    scores = test.scores(rival.output(own))
    gain = test.estimate(sign * paired(test.bagged(picks), scores))
    return Reference(
        test.level(scores), reruns.claim(gain, lambda: reruns.winners - reruns.of_rival(rival.folds, own))
    )


def refitted_model(evidence: Evidence, test: Pooled) -> RefittedModel | Missing:
    if (model := _beside(test, MODEL)) is None:
        return Missing(Why.NO_MODEL)
    scores = test.scores(
        model.output([dict.fromkeys(range(len(fold.trials)), 1 / len(fold.trials)) for fold in model.folds])
    )
    if np.isnan(scores[0]):
        return Missing(Why.NO_TEST)
    return RefittedModel(test.level(scores), _members(evidence), _gain_from_data(model, test), scores)


def selected_model(evidence: Evidence, test: Pooled, picks: Picks) -> RefittedModel | Missing:
    """Where the model is made just as the selected trial was."""
    if not (members := _members(evidence)):
        return Missing(Why.NO_MODEL)
    scores = test.bagged(picks)
    return RefittedModel(
        test.level(scores), members, Estimate.null(Why.NO_REFERENCE.given(HALF_MODEL)), scores
    )


def _members(evidence: Evidence) -> list[int]:
    final = evidence.last_search.references.get(FINAL_MODEL)
    return [trial.number for trial in final.trials] if final else []


def _gain_from_data(model: Pooled, test: Pooled) -> Estimate:
    half = _beside(test, HALF_MODEL)
    if half is None or _leaders(half) != _leaders(model):  # the leader's own refit may have failed
        return Estimate.null(Why.NO_REFERENCE.given(HALF_MODEL))
    gain = test.pool.metric.sign * paired(test.scores(model.output(0)), test.scores(half.output(0)))
    return these_models(test.estimate(gain), Fixed.ONE_SAMPLE)


def _leaders(cells: Pooled) -> list[int]:
    return [fold.trials[0].number for fold in cells.folds]


def _beside(test: Pooled, role: str) -> Pooled | None:
    """The outputs of that role's cells, if every fold has some."""
    if all(role in fold.references for fold in test.folds):
        return Pooled([fold.references[role] for fold in test.folds], TEST)
    return None
