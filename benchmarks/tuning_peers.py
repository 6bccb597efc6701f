"""Other ways to tune LightGBM. Each takes rows and labels, and returns a function that predicts.

Classes are coded from 0, and their predictions are a probability for each. Every fit has one thread.
"""

import time
import warnings

import lightgbm as lgb
import numpy as np
import optuna
from sklearn.model_selection import KFold, StratifiedKFold

from lab.core.study import Study
from lab.core.study_files import find_study, read_study

TRIALS = 50
MAX_ROUNDS = 10_000


def table_study(rows):
    return Study.parse(read_study(find_study("table"))).for_size(rows)


def fixed(classes):
    objective = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    quick = {"num_threads": 1, "force_row_wise": True, "verbosity": -1, "feature_pre_filter": False}
    return {"objective": objective, "num_class": classes if classes > 2 else 1, "bagging_freq": 1, **quick}


def suggest(trial, space):
    def one(name, range_):
        if range_.choices:
            return trial.suggest_categorical(name, range_.choices)
        draw = trial.suggest_int if range_.whole else trial.suggest_float
        return draw(name, range_.low, range_.high, log=range_.log)

    return {name: one(name, range_) for name, range_ in space.items()}


def refitted(trial, data, classes):
    booster = lgb.train(fixed(classes) | trial.params, data, trial.user_attrs["rounds"])

    def predict(x):
        said = booster.predict(x, num_threads=1)
        return np.column_stack([1 - said, said]) if classes == 2 else said

    return predict


def optuna_cv(x, y, classes, seed, seconds=None):
    """50 trials of TPE, each by five-fold `lgb.cv`, and a refit. The rows are binned once for all trials."""
    study, data = table_study(len(y)), lgb.Dataset(x, y, params=fixed(classes), free_raw_data=False)

    def loss(trial):
        history = lgb.cv(
            fixed(classes) | suggest(trial, study.space),
            data,
            MAX_ROUNDS,
            nfold=5,
            stratified=bool(classes),
            seed=seed,
            callbacks=[lgb.early_stopping(study.learner["patience"], verbose=False)],
        )
        means = next(values for name, values in history.items() if name.endswith("-mean"))
        trial.set_user_attr("rounds", len(means))
        return means[-1]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    search.optimize(loss, n_trials=TRIALS)
    return refitted(search.best_trial, data, classes)


def optuna_wilcoxon(x, y, classes, seed, seconds):
    """TPE on ten folds with the Wilcoxon pruner, as in Optuna's tutorial, until time is up; and a refit."""
    end, rng = time.process_time() + seconds, np.random.default_rng(seed)
    study, data = table_study(len(y)), lgb.Dataset(x, y, params=fixed(classes), free_raw_data=False)
    splitter = (StratifiedKFold if classes else KFold)(10, shuffle=True, random_state=seed)
    folds = [[data.subset(rows) for rows in pair] for pair in splitter.split(x, y)]

    def loss(trial):
        params, losses, rounds = fixed(classes) | suggest(trial, study.space), [], []
        for at in rng.permutation(len(folds)).tolist():
            stopping = lgb.early_stopping(study.learner["patience"], verbose=False)
            booster = lgb.train(params, folds[at][0], MAX_ROUNDS, [folds[at][1]], callbacks=[stopping])
            losses += booster.best_score["valid_0"].values()
            rounds.append(booster.best_iteration)
            trial.report(losses[-1], at)
            if trial.should_prune():
                break
        trial.set_user_attr("rounds", round(np.mean(rounds)))
        trial.set_user_attr("whole", len(losses) == len(folds))
        return np.mean(losses)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # it is marked as experimental
        pruner = optuna.pruners.WilcoxonPruner(p_threshold=0.1)
    search = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed), pruner=pruner)
    while time.process_time() < end:
        search.optimize(loss, n_trials=1)
    whole = [trial for trial in search.trials if trial.user_attrs["whole"]]
    return refitted(min(whole, key=lambda trial: trial.value), data, classes)


def flaml(x, y, classes, seed, seconds):
    """FLAML's own LightGBM space and search. Its clock is CPU time, so a busy machine costs it nothing."""
    from unittest.mock import patch

    from flaml import AutoML

    search = AutoML()
    with patch("time.time", time.process_time):
        search.fit(
            x,
            y,
            task="classification" if classes else "regression",
            metric="log_loss" if classes else "mse",
            estimator_list=["lgbm"],
            time_budget=seconds,
            n_jobs=1,
            seed=seed,
            verbose=0,
        )
    return search.predict_proba if classes else search.predict
