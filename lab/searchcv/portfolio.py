"""Candidates that are good between them on many tables, to try before any random draw.

Random draws seldom reach the corners of a space, where the best settings often lie. These were picked from
about a hundred, each for what it added to the others on the development tables (docs/performance.md).
"""

from lab.core.settings import Params
from lab.core.space import Dimension

# A lower rate costs more trees and hardly changes which candidate wins, so it is left to the refit.
LEARNING_RATE = 0.2
NAMES = (
    "num_leaves",
    "min_data_in_leaf",
    "feature_fraction",
    "bagging_fraction",
    "lambda_l2",
    "extra_trees",
    "min_data_per_group",
    "cat_smooth",
    "max_cat_to_onehot",
)
# Percentiles of each dimension, so that a candidate stays inside a range that follows the table's size.
PERCENTILES = (
    (36, 16, 83, 70, 72, 0, 82, 15, 99),
    (42, 0, 58, 68, 34, 99, 80, 11, 0),
    (24, 23, 70, 74, 1, 0, 0, 96, 99),
    (0, 48, 84, 69, 70, 99, 17, 3, 0),
    (79, 28, 86, 84, 83, 99, 23, 30, 0),
    (24, 28, 93, 8, 24, 0, 63, 8, 0),
    (82, 23, 87, 99, 11, 0, 76, 93, 0),
    (29, 39, 60, 92, 5, 0, 28, 1, 99),
    (63, 72, 99, 94, 91, 99, 0, 16, 0),
    (20, 36, 15, 95, 43, 99, 43, 59, 99),
    (99, 80, 89, 81, 41, 99, 23, 81, 99),
    (0, 65, 12, 88, 86, 0, 90, 70, 0),
    (0, 32, 98, 96, 77, 99, 49, 98, 0),
    (0, 23, 91, 21, 49, 0, 50, 38, 99),
    (68, 23, 46, 85, 21, 99, 57, 46, 0),
    (52, 28, 91, 66, 63, 0, 17, 66, 99),
    (52, 74, 92, 76, 94, 0, 65, 14, 0),
    (34, 51, 28, 99, 57, 0, 83, 88, 99),
    (64, 56, 99, 99, 84, 99, 97, 78, 99),
    (48, 0, 0, 99, 22, 0, 58, 76, 99),
    (75, 17, 96, 50, 74, 0, 78, 60, 0),
    (77, 34, 35, 75, 43, 0, 30, 97, 0),
    (0, 23, 37, 77, 41, 0, 88, 63, 0),
    (20, 16, 51, 31, 82, 99, 96, 79, 0),
    (42, 0, 92, 2, 45, 0, 59, 68, 99),
    (24, 0, 94, 24, 9, 99, 17, 38, 0),
    (0, 0, 78, 53, 59, 0, 31, 50, 99),
    (20, 0, 86, 91, 97, 0, 83, 14, 99),
)


def portfolio(space: dict[str, Dimension]) -> list[Params]:
    """The candidates for `table`'s space or a part of it."""
    rate = {"learning_rate": LEARNING_RATE} if "learning_rate" in space else {}
    rows = [dict(zip(NAMES, row, strict=True)) for row in PERCENTILES]
    return [rate | {name: space[name].at(row[name] / 100) for name in row if name in space} for row in rows]
