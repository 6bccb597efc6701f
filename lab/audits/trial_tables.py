"""A table of trials from a search that was run elsewhere: Optuna, scikit-learn, MLflow or a plain file.

- In Optuna's `trials_dataframe()`, the eval score is `value` and the parameters are `params_*`. Failed,
  pruned, running and waiting trials are left out.
- In scikit-learn's `cv_results_`, they are `mean_test_score` and `param_*`. Failed fits are left out, and
  so are all but the last round of a halving search. `std_test_score` is the spread over folds, not a
  standard error.
- In MLflow's `search_runs()` or CSV download, the parameters are `params.*`, or as for any other table.
  Failed, killed, running and scheduled runs are left out.
- A study's `trials.csv` brings its own eval and test scores, error bars, sizes and draws.
- In any other table, the scores are `eval` or `eval_mean`, and `test` or `test_mean`. All other columns are
  parameters, but for row numbers, identifiers, times and other scores, such as `val_f1`.

A row without a finite eval score, or test score if there is such a column, is left out too. The report
counts the rows left out, and warns if the search's own winner is among them. The page's last section says
how each column was taken, and `trials.csv` keeps them all. Several files make one table, with a column
`file`.

A column such as `name`, `model` or MLflow's run name names the trials, if it tells them all apart. Draws
are matched by their parameters.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lab.audits.fold_scores import Folds, find_folds, fold_columns
from lab.audits.trial_columns import (
    USUAL,
    is_ours,
    name_column,
    number_column,
    parameter_columns,
    unfinished,
)
from lab.audits.trial_order import Order, run_order
from lab.core.sizes import parse_size
from lab.data.read import (
    ReadOptions,
    Source,
    as_written,
    find_column,
    infer_numbers,
    match_column,
    name_key,
    read_table,
)
from lab.data.read import source_name as name_of
from lab.data.read.frame import check_distinct
from lab.data.read.numbers import not_a_number, try_numbers
from lab.errors import InputError
from lab.stats.estimate import Missing

SCORES = ("eval_mean", "eval_se", "test_mean", "test_sd")
FLAGS = dict(zip((*SCORES, "draw"), ("--eval", "--eval-se", "--test", "--test-sd", "--draw"), strict=True))


@dataclass(frozen=True, eq=False)
class TrialTable:
    """The trials that finished, in the order in which they ran. The frames share one index."""

    names: dict[str, str]  # the user's column for each key of FLAGS that has one
    scores: pd.DataFrame  # size, draw, trial, and SCORES; NaN where a column is not given
    params: pd.DataFrame
    others: pd.DataFrame  # the remaining columns
    left_out: dict[str, int]  # rows, by cause
    left_out_evals: np.ndarray  # of the finished trials that lack only a test score
    notes: list[str]
    in_order: bool  # False where the table does not tell the order of the run
    folds: Folds | Missing

    def frame(self) -> tuple[pd.DataFrame, list[str]]:
        """All columns side by side, and the names of the parameters among them."""
        taken = {*self.scores, "eval_rank", "test_rank"}
        params = self.params.rename(columns=lambda name: f"param_{name}" if name in taken else name)
        taken |= {*params}
        if "name" in self.others and not all(isinstance(name, str) for name in self.others["name"]):
            taken.add("name")  # a column of this name names the trials in the report
        others = self.others.rename(columns=lambda name: f"source_{name}" if name in taken else name)
        scores = self.scores.drop(columns=[role for role in SCORES if role not in self.names])
        return pd.concat([scores, params, others], axis=1), list(params)


def read_trials(
    sources: Sequence[Source],
    names: dict[str, str | None],
    options: ReadOptions | None = None,
    drop: Sequence[str] = (),
) -> TrialTable:
    """One table from all `sources`. `names` has the user's column, or None, for each key of FLAGS."""
    check_distinct(sources)
    readings = [read_table(source, options) for source in sources]
    frames, files = [found.frame for found in readings], [found.source for found in readings]
    notes = [note for found in readings for note in found.notes]
    options = as_written(options or ReadOptions(), *readings)
    if len(frames) > 1:
        frames = _alike(frames, sources)
    dropped = [find_column(dict.fromkeys(name for frame in frames for name in frame), name) for name in drop]
    frames = [frame.drop(columns=dropped, errors="ignore") for frame in frames]
    if not names.get("eval_mean") and not match_column(frames[0], *USUAL["eval_mean"]):
        names = names | {"eval_mean": _add_mean_of_folds(frames, options)}
    chosen = _choose(frames, files, names, options)
    table = pd.concat(
        [_typed(*pair, chosen, options) for pair in zip(frames, files, strict=True)], ignore_index=True
    )

    causes = unfinished(table.drop(columns=list(chosen.values())))
    no_eval = ~np.isfinite(table[chosen["eval_mean"]])
    no_test = "test_mean" in chosen and ~np.isfinite(table[chosen["test_mean"]])
    untested = causes.isna() & ~no_eval & no_test
    causes = causes.mask(causes.isna() & no_eval, "no eval score").mask(untested, "no test score")
    left_out = {str(cause): int(count) for cause, count in causes.value_counts().items()}
    kept = causes.isna()
    if not kept.any():
        listing = ", ".join(f"{cause}: {count}" for cause, count in left_out.items())
        needed = "both scores" if "test_mean" in chosen else "a score"
        raise InputError(f"No row is a finished trial with {needed} ({listing}).")

    samples = _samples(table, chosen, kept)
    scores = samples.assign(**{role: table[chosen[role]] if role in chosen else np.nan for role in SCORES})[
        kept
    ]
    # A row that is left out, such as one of units, may be all that kept a column from being numbers.
    rest = infer_numbers(
        table[kept].drop(columns=[*chosen.values(), *["size"] * is_ours(list(table))]), options
    )
    if numbered_by := number_column(rest, samples[kept]):
        order = Order(rest.pop(numbered_by).astype(int), numbered_by, known=True)
    else:
        order = run_order(table.drop(columns=list(chosen.values())), samples, scores, options)
        by = f"'{order.column}'" if order.column else "the rows"
        notes.append(f"Trials are numbered from 0, in the order of {by}.")
    scores.insert(2, "trial", order.trials)
    sample = scores.groupby(["size", "draw"], dropna=False, sort=False).ngroup()
    scores = scores.iloc[np.lexsort((scores["trial"], sample))]
    rest = rest.loc[scores.index]
    folds = find_folds(rest, scores["eval_mean"])
    by_fold = [
        *itertools.chain(*fold_columns(rest).values(), folds.columns if isinstance(folds, Folds) else ())
    ]
    params, others = _parameters_and_others(list(table), rest, scores, [order.column, *by_fold])
    return TrialTable(
        names=chosen,
        scores=scores,
        params=params,
        others=others,
        left_out=left_out,
        left_out_evals=table[chosen["eval_mean"]][untested].to_numpy(),
        notes=notes,
        in_order=order.known,
        folds=folds,
    )


def _add_mean_of_folds(frames: list[pd.DataFrame], options: ReadOptions) -> str | None:
    """Gives tables with one set of folds' scores a column of their mean, and returns its name."""
    typed = [infer_numbers(frame, options) for frame in frames]
    found = [fold_columns(frame) for frame in typed]
    if len(found[0]) != 1 or any(each != found[0] for each in found):
        return None
    ((name, columns),) = found[0].items()
    for frame, numbers in zip(frames, typed, strict=True):
        frame[f"mean of {name}"] = numbers[columns].astype(float).mean(axis=1, skipna=False)
    return f"mean of {name}"


def _parameters_and_others(
    columns: list[str], rest: pd.DataFrame, scores: pd.DataFrame, results: list[str | None]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Splits `rest`, in which `results` are no parameters. The column that names trials becomes `name`."""
    named_by = name_column(rest, scores)
    # Between draws, a name such as a model's may be what tells which trials are the same.
    one_sample = len(scores[["size", "draw"]].drop_duplicates()) == 1
    records = [] if is_ours(columns) else [*results, named_by if one_sample else None]
    parameters = parameter_columns(columns, rest.drop(columns=records, errors="ignore"), scores)
    others = rest.drop(columns=list(parameters))
    if named_by and "name" not in rest:
        others = others.drop(columns=named_by, errors="ignore").assign(name=rest[named_by])
    return rest[list(parameters)].rename(columns=parameters), others


def _alike(frames: list[pd.DataFrame], sources: Sequence[Source]) -> list[pd.DataFrame]:
    """The frames with one spelling for each column, and a column that says which file a row came from."""
    labels = [name_of(source) for source in sources]
    if len(set(labels)) < len(labels):
        labels = [f"{position}: {label}" for position, label in enumerate(labels, 1)]
    spelling: dict[str, str] = {}
    for frame, label in zip(frames, labels, strict=True):
        frame.columns = [
            name if spelling.get(name_key(name)) in frame else spelling.get(name_key(name), name)
            for name in frame
        ]
        spelling = {name_key(name): name for name in frame} | spelling
        if "file" not in frame:
            frame["file"] = label
    return frames


def _choose(
    frames: list[pd.DataFrame], files: list[str], names: dict[str, str | None], options: ReadOptions | None
) -> dict[str, str]:
    chosen = {}
    for role, flag in FLAGS.items():
        name = names.get(role) or match_column(frames[0], *USUAL[role])
        optional = name is not None and role in SCORES[1:] and not names.get(role)
        if optional and frames[0][name].isna().all():  # as in the trials.csv of an audit without them
            continue
        if name is not None:
            found = [
                find_column(frame, name, f"column of {file}")
                for frame, file in zip(frames, files, strict=True)
            ]
            chosen[role] = found[0]
        elif role == "eval_mean":
            numeric = list(infer_numbers(frames[0], options).select_dtypes("float"))
            listing = f" Columns that hold scores may be: {', '.join(numeric[-20:])}." if numeric else ""
            raise InputError(
                f"Name the column of the scores the search selected by, with {flag} COL.{listing}"
            )
    if "test_sd" in chosen and "test_mean" not in chosen:
        raise InputError(f"'{chosen['test_sd']}' is the spread of a test score. Name that with --test COL.")
    if repeated := [name for name, count in Counter(chosen.values()).items() if count > 1]:
        flags = [FLAGS[role] for role, name in chosen.items() if name == repeated[0]]
        raise InputError(f"{' and '.join(flags)} both name the column '{repeated[0]}'; they must differ.")
    return chosen


def _typed(
    frame: pd.DataFrame, file: str, chosen: dict[str, str], options: ReadOptions | None
) -> pd.DataFrame:
    scores = {
        name: _scores(frame[name], file, role, options) for role, name in chosen.items() if role in SCORES
    }
    typed = infer_numbers(frame.drop(columns=list(scores)), options)
    return pd.concat([typed, pd.DataFrame(scores, frame.index)], axis=1)[list(frame)]


def _scores(column: pd.Series, file: str, role: str, options: ReadOptions | None) -> np.ndarray:
    values, stray = try_numbers(column, options)
    # A word such as "failed" marks a failed row. Text with a digit in it may be a score that we misread.
    doubtful = stray.copy()
    doubtful[stray] = [bool(re.search(r"\d", str(cell))) for cell in column[stray]]
    if doubtful.any():
        raise not_a_number(column, doubtful)
    if np.isnan(values).all():
        raise InputError(f"The column '{column.name}' of {file} holds no numbers.")
    if not role.endswith("mean") and (values < 0).any():
        raise InputError(f"The column '{column.name}' holds negative numbers, so it cannot be {FLAGS[role]}.")
    return values


def _samples(table: pd.DataFrame, chosen: dict[str, str], kept: pd.Series) -> pd.DataFrame:
    """Each row's size (known only in our own trials.csv) and draw."""
    draw = table[chosen["draw"]] if "draw" in chosen else pd.Series(0, table.index)
    if draw[kept].isna().any():
        raise InputError(
            f"The column '{chosen['draw']}' is empty in {draw[kept].isna().sum()} finished rows."
        )
    size = table["size"].map(parse_size, na_action="ignore") if is_ours(list(table)) else None
    return pd.DataFrame({"size": size, "draw": draw.convert_dtypes()})
