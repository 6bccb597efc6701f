"""Whether higher or lower scores are better in a table of trials.

Without `--minimize` or `--maximize`, the audit takes higher as better only where the eval column says so:

- its name holds a metric to raise, such as `auc`, `accuracy`, `f1` or `r2`, and neither its name (`1-auc`)
  nor its sign turns that round;
- it is one of scikit-learn's scores, or a plain score such as `cv_score` or `score_val`;
- it comes from a study's `trials.csv`, whose ranks put higher scores first.

Otherwise it stops and asks. An Optuna study or a fitted search brings its own direction. The `value` of
Optuna's exported table always needs one, since the table does not record it, and Optuna minimises by
default. The verdict says which way was taken.

`--minimize` is refused for scikit-learn's scores, such as `neg_log_loss`, and draws a warning for a name
such as `auc`. Two columns whose names or signs point in opposite directions are refused.
"""

import pandas as pd

from lab.audits.score_names import is_gain, is_loss, is_plain_score, words
from lab.audits.trial_tables import TrialTable
from lab.errors import InputError


def higher_is_better(table: TrialTable, minimize: bool | None, recorded: bool | None = None) -> bool:
    """As asked, unless the table shows otherwise. Unasked, only the eval score's name or ranks settle it.

    `recorded` says whether the search itself minimised the eval score, where that is known.
    """
    if recorded is not None:
        if minimize not in (None, recorded):
            did, flag = ("minimised", "--maximize") if recorded else ("maximised", "--minimize")
            raise InputError(f"The search {did} '{table.names['eval_mean']}'. Leave out {flag}.")
        if "test_mean" in table.names:
            _named_higher(table, minimize)
        return not recorded
    ranked, named = _ranked_higher_first(table), _named_higher(table, minimize)
    if minimize is None and ranked is None and not named:
        name = table.names["eval_mean"]
        doubt = "reads like a loss" if is_loss(name) else "could be a loss or a score to raise"
        raise InputError(f"'{name}' {doubt}. Say which way is better: add --minimize, or else --maximize.")
    if ranked is not None and ranked == bool(minimize):
        advice = "higher scores first; leave out" if ranked else "lower scores first; add"
        raise InputError(f"The table's eval_rank puts {advice} --minimize.")
    return not minimize


def _ranked_higher_first(table: TrialTable) -> bool | None:
    """Which way our own trials.csv ranks its scores; None for any other table."""
    if table.names["eval_mean"] != "eval_mean" or "eval_rank" not in table.others:
        return None
    ranks = pd.to_numeric(table.others["eval_rank"], errors="coerce")
    samples = table.scores.groupby(["size", "draw"], dropna=False).ngroup()
    steps = table.scores["eval_mean"][ranks.sort_values().index].groupby(samples).diff().dropna()
    rises, falls = bool((steps > 0).any()), bool((steps < 0).any())
    return None if rises == falls else falls


def _named_higher(table: TrialTable, minimize: bool | None) -> bool:
    """Whether the names say that higher is better. Refuses names and signs that contradict each other."""
    lower, higher, from_sklearn = [], [], []
    for role in (role for role in ("eval_mean", "test_mean") if role in table.names):
        name, scores = table.names[role], table.scores[role]
        # Scikit-learn negates a loss, and so do many who maximise one. Those who minimise negate a gain.
        negative = (scores < 0).all()
        scorer = name.startswith("mean_test_") and name.replace("mean", "rank", 1) in table.others
        negated = name.startswith("mean_test_") or (is_loss(name) and {"neg", "negative"} & {*words(name)})
        if scorer or (negative and negated):
            higher.append(name)
            from_sklearn.append(name)
        elif is_loss(name) and (scores >= 0).all():
            lower.append(name)
        elif is_gain(name) and not negative:
            higher.append(name)
    eval_name, evals, tests = table.names["eval_mean"], table.scores["eval_mean"], table.scores["test_mean"]
    opposite = (lower and higher) or ((lower or higher) and (evals < 0).all() and (tests > 0).all())
    if opposite and minimize is not False:
        raise InputError(
            f"'{eval_name}' and '{table.names['test_mean']}' point in opposite directions, "
            "going by their names and signs. Give both the same metric and sign; for plain losses, add "
            "--minimize. If higher is better in both, add --maximize."
        )
    if from_sklearn and minimize:
        raise InputError(f"Higher is better in '{from_sklearn[0]}'. Leave out --minimize.")
    return not lower and (eval_name in higher or is_plain_score(eval_name))
