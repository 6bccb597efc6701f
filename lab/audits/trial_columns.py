"""What the columns of a table of trials mean, going by the names that the usual tools give them."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from lab.audits.score_names import HELD_OUT, is_gain, is_loss, measure, words
from lab.data.read import name_key

# The columns taken where the user names none: our own trials.csv, then Optuna's and scikit-learn's tables.
USUAL = {
    "eval_mean": ("eval_mean", "eval", "value", "mean_test_score"),
    "eval_se": ("eval_se",),
    "test_mean": ("test_mean", "test"),
    "test_sd": ("test_sd",),
    "draw": ("draw",),
}
PARAMETER = re.compile(r"(?:params?[_. ]|config/)(.+)", re.IGNORECASE)
UNFINISHED = re.compile(
    r"(?:\w+\.)?(fail(?:ed|ure)?|pruned|running|waiting|pending|scheduled|killed|crashed|error(?:ed)?"
    r"|cancell?ed|aborted|timeout)",
    re.IGNORECASE,
)
STATES = {"state", "status", "trialstate", "runstatus"}
NUMBERS = {"number", "trial", "trialnumber", "trialid"}
NAMES = ("name", "runname", "trialname", "tags.mlflow.runname", "modelname", "model")
# In a table without prefixes, a name with one of these words is a record of the run, not a setting.
RECORDS = re.compile(
    r"(?:^|[\W_])(?:id|state|status|time|date|datetime|duration|seconds|runtime|runtm|created|user|source|file"
    r"|rank|score|auc|accuracy|rmse|se|sd|std|unnamed)(?:$|[\W_])|^name$",
    re.IGNORECASE,
)
SAME = 0.8  # the share of two draws' trials that must match for them to count as one list of trials


def is_ours(columns: list[str]) -> bool:
    """Whether these are the columns of a trials.csv that a study or an audit wrote."""
    return columns[:3] == ["size", "draw", "trial"] and "eval_mean" in columns


def unfinished(table: pd.DataFrame) -> pd.Series:
    """Each row's state where it says that the trial did not finish, else NaN. A pruned trial has a score."""
    causes = pd.Series(np.nan, table.index, dtype=object)
    for name, column in table.items():
        if name_key(name) in STATES:
            states = [UNFINISHED.fullmatch(str(cell)) for cell in column]
            causes = causes.fillna(pd.Series([found and found[1].lower() for found in states], table.index))
    if {"iter", "n_resources"} <= set(table):  # scikit-learn's halving search picks from its last round
        causes = causes.mask(causes.isna() & (table["iter"] < table["iter"].max()), "earlier halving round")
    return causes


def number_column(table: pd.DataFrame, samples: pd.DataFrame) -> str | None:
    """The column that numbers the trials, if it has no number twice in a sample."""
    for name, column in table.items():
        whole = name_key(name) in NUMBERS and column.dtype.kind in "iuf" and (column % 1 == 0).all()
        if whole and not samples.assign(trial=column).duplicated().any():
            return str(name)
    return None


def name_column(table: pd.DataFrame, samples: pd.DataFrame) -> str | None:
    """The column that names the trials: text throughout, with no name twice in a sample."""
    for key in NAMES:
        for name, column in table.items():
            text = name_key(name) == key and all(isinstance(cell, str) for cell in column)
            if text and not samples[["size", "draw"]].assign(name=column).duplicated().any():
                return str(name)
    return None


def is_saved_index(column: pd.Series) -> bool:
    """The row numbers that pandas and R write under a blank name."""
    blank = column.name in ("Unnamed: 0", "column1")
    counts = blank and column.dtype.kind in "iu" and column.is_unique
    return bool(counts and column.min() <= 1 and column.max() <= 2 * len(column))


def parameter_columns(order: list[str], table: pd.DataFrame, scores: pd.DataFrame) -> dict[str, str]:
    """The columns of `table` that are parameters, each with its name less the tool's prefix."""
    if is_ours(order):
        return {name: name for name in order[3 : order.index("eval_mean")] if name in table}
    prefixed = {name: found[1] for name in table if (found := PARAMETER.fullmatch(name))}
    if prefixed:
        counts = Counter(prefixed.values())
        return {name: short if counts[short] == 1 else name for name, short in prefixed.items()}
    results = _other_scores(order, table) | {name for name in table if is_saved_index(table[name])}
    settings = [name for name in table if not RECORDS.search("_".join(words(name))) and name not in results]
    settings = [name for name in settings if not _counts_rows(table[name])] or settings
    return {name: name for name in _shared_columns(table[settings], scores)}


def _other_scores(order: list[str], table: pd.DataFrame) -> set[str]:
    """Columns of fractions that are named after a metric (train_loss) or measured on held-out rows.

    Settings with such words, as loss_weight, loss = "hinge" and test_size = 0.2 or 0.3, are none.
    """
    held_out = {tuple(measure(name)) for name in order if HELD_OUT & {*words(name)}}
    found = set()
    for name, column in table.select_dtypes("float").items():
        values, measured = column.dropna(), measure(str(name))
        metric = any(is_loss(word) or is_gain(word) for word in measured[-1:])
        measurement = (*measured,) in held_out and 2 * values.nunique() > len(values)
        if (values % 1 != 0).any() and (metric or measurement):
            found.add(str(name))
    return found


def _counts_rows(column: pd.Series) -> bool:
    """Such as 1, 2, 3, ... with a few gaps, perhaps once for each draw."""
    if column.dtype.kind not in "iu" or column.nunique() < 30:
        return False
    return column.min() <= 1 and np.mean(np.diff(column) == 1) > SAME


def _shared_columns(table: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    """The columns in which every draw lists the same trials; all of them if the draws ran different trials.

    What then differs between draws, such as the number of trees, is a result and no parameter.
    """
    draws = list(scores.groupby(["size", "draw"], dropna=False).indices.values())
    texts = table.map(str)

    def alike(names: list[str]) -> bool:
        first, *others = (Counter(map(tuple, texts[names].to_numpy()[rows])) for rows in draws)
        return all((first & other).total() >= SAME * min(first.total(), other.total()) for other in others)

    shared = [name for name in table if alike([name])]
    distinct = all(len(texts[shared].iloc[rows].drop_duplicates()) >= SAME * len(rows) for rows in draws)
    return shared if shared and distinct and alike(shared) else list(table)
