"""The estimator. It inherits scikit-learn's checks, routing and delegation, and replaces `fit`."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import _fit_context, clone, is_classifier, is_regressor
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ParameterSampler,
    RandomizedSearchCV,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils import check_random_state, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import _check_method_params, _num_samples, check_is_fitted

from lab.core.metric import Metric, find_metric
from lab.core.settings import Params
from lab.errors import InputError
from lab.lazy import load
from lab.searchcv import boosting, table
from lab.searchcv.cells import searched
from lab.searchcv.learner import Problem
from lab.searchcv.portfolio import PERCENTILES
from lab.searchcv.sample import Indices, SplitsSample, is_in_time, row_pool
from lab.tables.pool import TablePool

if TYPE_CHECKING:
    from lab.report.page import Written

TRIALS = 10  # as in scikit-learn
FOLDS = 5
FEWEST_RACED_ROWS = 100  # in each test split; fewer would cut candidates by luck, and are cheap to fit


def _by_the_model(name: str) -> Any:
    """The inherited method, with `model_` answering in place of `best_estimator_`."""
    inherited = getattr(RandomizedSearchCV, name)

    def on(search: Any) -> Callable[..., Any]:
        twin = copy.copy(search)
        if hasattr(search, "model_"):
            twin.best_estimator_ = search.model_
        return getattr(super(SearchCV, twin), name)

    def method(self: Any, X: Any) -> Any:
        return on(self)(X)

    def score(self: Any, X: Any, y: Any = None, **params: Any) -> Any:
        return on(self)(X, y, **params)

    chosen: Any = score if name == "score" else method
    chosen.__name__, chosen.__doc__ = name, inherited.__doc__
    return chosen if name == "score" else available_if(on)(chosen)


class SearchCV(RandomizedSearchCV):
    """A raced random search that also says how much of the best score is real. See docs/searchcv.md.

    Args:
        estimator: Any scikit-learn estimator or pipeline.
        param_distributions: A dict of lists or scipy distributions, or a list of such dicts. A LightGBM
            estimator needs none.
        n_iter: How many candidates to try: by default 10, and 28 in LightGBM's default space.
        scoring: A name, a scorer or a function, or several of them. By default the estimator's `score`.
        cv: A number of folds, a splitter or a list of splits. By default five folds, of whole groups if
            `fit` is given groups.
        n_jobs: Worker processes; -1 is one for each core. Each fit has one thread.
        refit: Whether to fit the winner on all rows, or which of several scores selects, or a function of
            `cv_results_` that gives the winner's index.
        verbose: 1 prints the number of fits, and 2 or more a line for each.
        error_score: The score of a fit that fails, or "raise". Such a candidate ranks last.
        random_state: Seeds the candidates that are drawn and, for LightGBM, the stop rows and the fits.
        race: Whether only the leading candidates meet every split.
        return_train_score: Whether `cv_results_` also has scores on the train rows.
        pre_dispatch: Accepted as in scikit-learn. No more than one fit ever waits for a worker.

    Attributes:
        expected_score_: `best_score_` without the luck of winning, or NaN if it cannot be told.
        expected_score_interval_: The ends of its 95% interval; NaN for an end that cannot be told.
        model_: What predicts: `best_estimator_` or, on LightGBM's fast path, a blend of the best trials.

    The other attributes are those of `RandomizedSearchCV`.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = RandomizedSearchCV._parameter_constraints | {
        "param_distributions": [dict, list, None],
        "n_iter": [*RandomizedSearchCV._parameter_constraints["n_iter"], None],
        "race": ["boolean"],
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any = None,
        *,
        n_iter: int | None = None,
        scoring: Any = None,
        cv: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        verbose: int = 0,
        error_score: Any = np.nan,
        random_state: Any = None,
        race: bool = True,
        return_train_score: bool = False,
        pre_dispatch: Any = "2*n_jobs",
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            cv=cv,
            n_jobs=n_jobs,
            refit=refit,
            verbose=verbose,
            error_score=error_score,
            random_state=random_state,
            return_train_score=return_train_score,
            pre_dispatch=pre_dispatch,
        )
        self.race = race

    predict = _by_the_model("predict")
    predict_proba = _by_the_model("predict_proba")
    predict_log_proba = _by_the_model("predict_log_proba")
    decision_function = _by_the_model("decision_function")
    score = _by_the_model("score")

    @_fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, and refit. `params` are `groups`, `sample_weight` and whatever else the estimator takes."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        X, y = indexable(X, y)
        problem, groups, seed = self._problem(X, y, _check_method_params(X, params=params))
        fast = boosting.on_fast_path(problem, groups, seed)
        self.n_splits_ = len(problem.splits)
        sample = SplitsSample(problem.splits, _row_pool(problem, groups))
        # A function that selects needs every candidate's scores on the same splits.
        race = self.race and not callable(self.refit)
        race = race and min(len(test) for _, test in problem.splits) >= FEWEST_RACED_ROWS
        jobs, strict = effective_n_jobs(self.n_jobs), self.error_score == "raise"
        with searched(fast or problem, sample, race=race, jobs=jobs, strict=strict) as cells:
            rows, expected = cells.diagnostics(), cells.expected_score()
            blend = cells.blend() if fast and self.refit and not callable(self.refit) else None
        if self.verbose:
            print(f"{sum(map(len, rows))} fits: {len(rows)} candidates on up to {self.n_splits_} splits")
        table.check_failures(rows, self.error_score)

        candidates = list(problem.candidates)
        if fast and self.param_distributions is None:  # so that `best_params_` describes a whole model
            for at, row in enumerate(rows):
                if trees := [cell["trees"] for cell in row if "trees" in cell]:
                    candidates[at] = candidates[at] | {"n_estimators": round(np.mean(trees))}
        self.cv_results_ = table.cv_results(self, candidates, rows)
        self.scorer_ = getattr(problem.scorer, "_scorers", problem.scorer)
        example = next(cell["test_scores"] for row in rows for cell in row if "error" not in cell)
        self.multimetric_ = isinstance(example, dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(example)
        lead = self.refit if self.multimetric_ else "score"
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, lead, self.cv_results_)
            self.best_params_ = candidates[self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{lead}"][self.best_index_]
                self.expected_score_ = expected.number
                ends = (expected.low, expected.high)
                self.expected_score_interval_ = tuple(math.nan if end is None else end for end in ends)
        if self.refit:
            self._refit(problem, rows, (blend or self._equal_blend(rows, lead)) if fast else None, seed)
        return self

    def write_report(self, folder: str | Path) -> "Written":
        """Write report.html, summary.json and the table of trials into `folder`."""
        check_is_fitted(self)
        return load("lab.searchcv.report:write_report")(self, Path(folder).expanduser())

    def _problem(self, X: Any, y: Any, params: dict[str, Any]) -> tuple[Problem, Any, int]:
        """With the groups and the seed."""
        scorer, _ = self._get_scorers()
        routed = self._get_routed_params_for_fit(params)
        groups = routed.splitter.split.get("groups")
        if self.param_distributions is None and not boosting.is_lightgbm(self.estimator):
            raise InputError("Give param_distributions. Only a LightGBM estimator has a default space.")
        candidates: list[Params] = []
        if self.param_distributions is not None:
            draws = ParameterSampler(
                self.param_distributions, self.n_iter or TRIALS, random_state=self.random_state
            )
            candidates = list(draws)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.param_distributions is None:
            count = self.n_iter or len(PERCENTILES)
            candidates = boosting.default_candidates(self.estimator, _num_samples(X), count, seed)
        splits: list[Indices] = [
            (_positions(train), _positions(test))
            for train, test in self._splitter(y, groups, seed).split(X, y, **routed.splitter.split)
        ]
        if not splits or not candidates:
            raise ValueError("No fits were performed. Was the CV iterator empty? Were there no candidates?")
        clone(self.estimator).set_params(**clone(candidates[0], safe=False))  # a wrong name is no failed fit
        classes = _classes(y) if is_classifier(self.estimator) else None
        problem = Problem(
            clone(self.estimator),
            candidates,
            X,
            y,
            splits,
            scorer,
            self.refit if isinstance(self.refit, str) else None,
            dict(routed.estimator.fit),
            dict(routed.scorer.score),
            self.return_train_score,
            self.verbose,
            classes,
            self._own_metric(y, classes),
        )
        return replace(problem, metric=None) if _row_pool(problem, groups) is None else problem, groups, seed

    def _splitter(self, y: Any, groups: Any, seed: int) -> Any:
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        if not isinstance(self.cv, Integral | None):
            return cv
        folds, stratified = self.cv or FOLDS, isinstance(cv, StratifiedKFold)
        if groups is not None:  # scikit-learn would let a group stand on both sides
            return (StratifiedGroupKFold if stratified else GroupKFold)(folds)
        if self.param_distributions is None:
            return (StratifiedKFold if stratified else KFold)(folds, shuffle=True, random_state=seed)
        return cv

    def _own_metric(self, y: Any, classes: np.ndarray | None) -> Metric | None:
        """Our fast twin of the score that selects, if there is one."""
        name = self.scoring
        if isinstance(name, dict | list | tuple):
            name = name.get(self.refit, False) if isinstance(name, dict) else self.refit
        if classes is not None:
            answers, name = (
                "binary" if len(classes) == 2 else "multiclass",
                "accuracy" if name is None else name,
            )
        elif is_regressor(self.estimator) and np.ndim(y) == 1 and not np.iscomplexobj(y):
            answers, name = "regression", "r2" if name is None else name
        else:
            return None
        with suppress(InputError):
            if isinstance(name, str) and not (metric := find_metric(name, answers)).external:
                return metric
        return None

    def _equal_blend(self, rows: table.Rows, lead: Any) -> dict[int, float]:
        """The best of the finalists, for scores that cannot weigh them."""
        chosen = [self.best_index_]
        if not callable(self.refit):
            order = np.argsort(self.cv_results_[f"rank_test_{lead}"], kind="stable")
            whole = [at for at in order if sum("trees" in cell for cell in rows[at]) == self.n_splits_]
            chosen = whole[: boosting.table_study().model] or chosen
        return dict.fromkeys(chosen, 1 / len(chosen))

    def _refit(self, problem: Problem, rows: table.Rows, blend: dict[int, float] | None, seed: int) -> None:
        """On the fast path, `blend` has the weight of each candidate that the model averages."""
        start, labels = time.time(), () if problem.y is None else (problem.y,)
        if blend is None:
            model = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            model.fit(problem.x, *labels, **problem.fit_params)
            self.best_estimator_ = model
        else:
            blend = {self.best_index_: 0.0} | blend  # the winner comes first
            members = [
                clone(self.estimator).set_params(**boosting.refit_arguments(problem, at, rows[at], seed))
                for at in blend
            ]
            kind = boosting.AverageClassifier if is_classifier(self.estimator) else boosting.AverageRegressor
            model = kind(members, list(blend.values())).fit(problem.x, problem.y, **problem.fit_params)
            self.best_estimator_ = model.members_[0]
        self.model_, self.refit_time_ = model, time.time() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _positions(rows: Any) -> np.ndarray:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows


def _classes(y: Any) -> np.ndarray | None:
    with suppress(ValueError, TypeError):  # the estimator will say what is wrong with them
        if (
            np.ndim(y) == 1
            and type_of_target(y) in ("binary", "multiclass")
            and len(found := np.unique(y)) > 1
        ):
            return found
    return None


def _row_pool(problem: Problem, groups: Any) -> TablePool | None:
    if problem.metric:
        with suppress(ValueError, TypeError):  # as for the classes
            y = np.asarray(problem.y, np.float64 if problem.classes is None else None)
            weight = problem.score_params.get("sample_weight")
            return row_pool(problem.metric, y, problem.classes, weight, groups, is_in_time(problem.splits))
    return None
