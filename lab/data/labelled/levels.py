"""The distinct values of a column, with spellings of one value taken together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lab.data.read.numbers import TEXT, is_ascii


@dataclass(frozen=True, eq=False)
class Levels:
    codes: np.ndarray  # for each row a position in `keys`, or -1 where it is empty
    keys: pd.Index  # sorted
    names: list[str]  # each key's commonest spelling
    counts: np.ndarray
    merged: int  # spellings that were taken for another


def level_keys(spelt: pd.Series, match_case: bool = False) -> pd.Series:
    """Equal for values that differ only in letter case, spacing, Unicode form or a trailing `.0`."""
    if not is_ascii(spelt):
        spelt = spelt.str.normalize("NFC").str.replace("\u00a0", " ")
    spelt = spelt.str.strip().str.replace(r"[ \t\r\n]+", " ", regex=True)
    spelt = spelt.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return spelt if match_case else spelt.str.lower()


def find_levels(column: pd.Series, match_case: bool = False) -> Levels:
    codes, distinct = pd.factorize(column)
    spelt = pd.Series(distinct).astype(TEXT)
    if column.dtype.kind == "f":
        spelt = spelt.str.removesuffix(".0")
    merge, keys = pd.factorize(level_keys(spelt, match_case).replace("", None), sort=True)
    seen = np.bincount(codes + 1, minlength=len(spelt) + 1)[1:]
    commonest = np.lexsort((-seen, merge))
    commonest = commonest[np.searchsorted(merge[commonest], np.arange(len(keys)))]
    return Levels(
        codes=np.append(merge, -1)[codes],
        keys=keys,
        names=spelt.iloc[commonest].tolist(),
        counts=np.bincount(merge + 1, seen, len(keys) + 1)[1:].astype(np.int64),
        merged=int((merge >= 0).sum()) - len(keys),
    )
