"""80-10-10 splits of a sample. A splitter gives each row a role and nothing else."""

import numpy as np

from lab.errors import InputError

FIT, STOP, EVAL, UNUSED = range(4)
ROLES = np.array([FIT] * 8 + [STOP, EVAL], np.int8)


def random_roles(count: int, rng: np.random.Generator, strata: np.ndarray | None = None) -> np.ndarray:
    """Deals every ten items eight, one and one. With `strata`, the ten are neighbours in that value."""
    order = rng.permutation(count)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    roles = np.empty(count, np.int8)
    roles[order] = rng.permuted(np.tile(ROLES, (-(-count // len(ROLES)), 1)), axis=1).ravel()[:count]
    return roles


def group_roles(group: np.ndarray, rng: np.random.Generator, labels: np.ndarray | None = None) -> np.ndarray:
    """Deals whole groups, numbered from 0. With `labels`, they are stratified by their mean label."""
    sizes = np.bincount(group)
    return random_roles(len(sizes), rng, None if labels is None else np.bincount(group, labels) / sizes)[
        group
    ]


def time_roles(time: np.ndarray, repeat: int, group: np.ndarray | None = None) -> np.ndarray:
    """Fit, stop and eval follow each other, and the rows of one timestamp stay together.

    Each repeat moves back by a tenth of the rows, through the later half and then round again. Rows
    after the eval block get no role, nor do those of a group that an earlier block has.
    """
    tenth = np.searchsorted(np.sort(time), time) * len(ROLES) // len(time)
    tenths = np.unique(tenth)
    if len(tenths) < len(ROLES) // 2:
        raise InputError(
            'task.split = "time" needs rows spread over more timestamps: these fill only '
            f"{len(tenths)} of ten blocks. Use a finer time column, or a random split."
        )
    last = len(tenths) - 1 - repeat % (len(tenths) // 2)
    blocks = [tenth < tenths[last - 1], tenth == tenths[last - 1], tenth == tenths[last]]
    roles = np.select(blocks, [FIT, STOP, EVAL], UNUSED)
    if group is not None:
        for role in (STOP, EVAL):
            roles[(roles == role) & np.isin(group, group[roles < role])] = UNUSED
        if not ((roles == STOP).any() and (roles == EVAL).any()):
            raise InputError(
                'task.split = "time" with a group column needs groups that first appear late, and there '
                "are none. Use a random split, or no group column."
            )
    return roles
