"""80-10-10 splits of a sample. A splitter gives each row a role and nothing else.

On your own table, `split` is `"blocks"` where labels depend on each other in time or known groups are
scored later, else `"stratified"` for classes and `"random"` for a number. Repeats rotate through ten folds
of the sample: eval is fold i and stop is fold i + 1, and the rows are dealt anew after ten. The built-in
sources keep their published design unless you give `--horizon`: random days as the holdout, and a fresh
random split for each repeat.

- `"stratified"` gives fit, stop and eval the same mix of labels (of label deciles and finer, for
  regression).
- `"blocks"` cuts the sample into ten blocks of time. Eval is one, stop lies half the period away, and the
  rest is fitted, less the horizon beside both. Repeats go through all ten, but pass over a block with one
  class only.
- `"time"` makes fit, stop and eval consecutive, a horizon apart. Each repeat moves back by a tenth of the
  sample, through five windows.

In the last two, the rows of one timestamp stay together. Further repeats are new seeds on the same blocks,
and seeds on one block count as one observation. Eval rows share no day with the fit rows, so there is no
row holdout and no overlap term. To see how much a random split would flatter, ask for one: the overlap term
then measures it.

With a group column, random samples and splits take whole groups, so the 80-10-10 counts groups. A split in
time does so only with `data.new_groups`: a group then belongs to one role, and its rows in the others are
not used. Copies of a row are taken whole in the same way, except by a split in time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from lab.core.keys import derive_rng
from lab.core.task import Split
from lab.data.table import Period
from lab.errors import InputError
from lab.tables.timing import Timing, clock

SplitKind = Literal["random", "stratified", "blocks", "time"]

FIT, STOP, EVAL, UNUSED = range(4)
ROLES = np.array([FIT] * 8 + [STOP, EVAL], np.int8)
MIN_TENTHS = 5  # that a split in time needs


@dataclass(frozen=True)
class Splitter:
    kind: SplitKind
    timing: Timing
    seed: int | None  # of the deals that repeats rotate through; None if each split is drawn afresh

    @property
    def in_time(self) -> bool:
        return self.kind in ("blocks", "time")

    def kept_whole(self, rows: Period) -> np.ndarray | None:
        """Codes of the rows that share a role. Time parts copies and known groups as it will in use."""
        if self.in_time:
            return rows.group if self.timing.new_groups else None
        return rows.together

    def notes(self, rows: Period) -> list[str]:
        if self.kind != "blocks":
            return []
        return ["Eval and stop rows are blocks of time, because rows drawn at random could leak."]

    def warnings(self, rows: Period) -> list[str]:
        timing = self.timing
        if rows.time is None or not timing.guarded:
            return []
        if not self.in_time and timing.dependent and not (timing.new_groups and rows.group is not None):
            return [
                "Rows near in time share their labels, and eval rows are drawn at random among them, so the "
                "eval score rewards memory. --set task.split=blocks avoids that, given five different times."
            ]
        if timing.horizon > np.ptp(clock(rows.time)) / len(ROLES):
            return [
                "The labels depend on each other over more than a tenth of the train period, which may be "
                "too long to leave out in full, so scores may gain from that. If the label is a level, "
                "such as a price, predict its change."
            ]
        return []

    def identity(self, rows: Period) -> list[Any]:
        """All that decides the roles, beside the labels and the split."""
        found: list[Any] = [self.kind, self.seed, self.kept_whole(rows)]
        if self.in_time and rows.time is not None:
            timing = self.timing
            found += [clock(rows.time), timing.horizon, timing.asked, timing.same_day, timing.by_day]
        return found

    def roles(self, rows: Period, split: Split) -> np.ndarray:
        whole, rng = self.kept_whole(rows), np.random.default_rng(split.seed)
        whole = None if whole is None else np.unique(whole, return_inverse=True)[1]
        turn, labels = split.repeat % len(ROLES), rows.y if self.kind == "stratified" else None
        if self.in_time:
            assert rows.time is not None
            steps = clock(rows.time) if self.kind == "time" else self.timing.steps(rows.time)
            if self.kind == "time":
                return self._purged(partial(time_roles, steps, split.repeat, whole), rows.time)
            turn = int(rng.integers(len(ROLES))) if self.seed is None else turn
            roles = self._purged(lambda _: block_roles(steps, turn, rows.y), rows.time)
            return roles if whole is None else _one_role_each(roles, whole, rng)
        if self.seed is not None:
            rng = derive_rng(self.seed, split.repeat // len(ROLES))
            fold = deal(len(ROLES), rng, len(rows.y), whole, labels)
            return np.select([fold == turn, fold == (turn + 1) % len(ROLES)], [EVAL, STOP], FIT)
        return ROLES[deal(len(ROLES), rng, len(rows.y), whole, labels)]

    def _purged(self, roles: Callable[[float], np.ndarray], time: np.ndarray) -> np.ndarray:
        """Eval rows keep their place, and stop rows theirs against fit rows.

        A horizon that would take most of the fit rows is halved until it does not, with a warning.
        """
        for purge in [*self.timing.purge(np.inf) / 2.0 ** np.arange(8), 0.0]:
            found = roles(purge)
            unpurged = np.count_nonzero(found == FIT)
            for kept in (EVAL, STOP):
                found[(found < kept) & self.timing.near(time, time[found == kept], purge)] = UNUSED
            if np.count_nonzero(found == FIT) > unpurged / 3 and (found == STOP).any():
                break
        return found


def deal(
    count: int, rng: np.random.Generator, rows: int, whole: np.ndarray | None, labels: np.ndarray | None
) -> np.ndarray:
    """Each row's fold of `count`. Rows with one code of `whole` share theirs, and `labels` stratify."""
    item = np.arange(rows) if whole is None else np.unique(whole, return_inverse=True)[1]
    sizes = np.bincount(item)
    order = rng.permutation(len(sizes))
    if labels is not None:
        order = order[np.argsort((np.bincount(item, labels) / sizes)[order], kind="stable")]
    fold = np.empty(len(sizes), np.int8)
    hands = rng.permuted(np.tile(np.arange(count), (-(-len(sizes) // count), 1)), axis=1)
    fold[order] = hands.ravel()[: len(sizes)]
    return fold[item]


def tenths(time: np.ndarray) -> np.ndarray:
    """Each row's block, of up to ten that follow each other. The rows of one time stay together."""
    _, step, sizes = np.unique(time, return_inverse=True, return_counts=True)
    return np.unique((np.cumsum(sizes) - sizes) * len(ROLES) // len(time), return_inverse=True)[1][step]


def _enough_tenths(time: np.ndarray, kind: str) -> tuple[np.ndarray, int]:
    tenth = tenths(time)
    if (count := int(tenth.max()) + 1) < MIN_TENTHS:
        raise InputError(
            f'task.split = "{kind}" needs rows spread over more timestamps: these fill only '
            f"{count} of ten blocks. Use a finer time column, or a random split."
        )
    return tenth, count


def block_roles(time: np.ndarray, turn: int, labels: np.ndarray) -> np.ndarray:
    """Eval is one block of ten, and stop lies half the period away, so that a purge leaves both whole.

    Turns step back by three blocks, so that even a few repeats are spread over the period. They pass
    over a block with one value of the label, which could not rank the trials.
    """
    tenth, count = _enough_tenths(time, "blocks")
    order = [(count - 1 - step * (3 if count % 3 else 1)) % count for step in range(count)]
    order = [block for block in order if np.ptp(labels[tenth == block])] or order
    block = order[turn % len(order)]
    return np.select([tenth == block, tenth == (block + count // 2) % count], [EVAL, STOP], FIT)


def _one_role_each(roles: np.ndarray, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A group with rows in several roles keeps those of one, dealt 80-10-10 if it has rows in all."""
    has = np.zeros((group.max() + 1, UNUSED + 1), bool)
    has[group, roles] = True
    own = has[:, :UNUSED].argmax(axis=1)
    for role in (STOP, EVAL):
        shared = np.flatnonzero(has[:, role] & has[:, FIT] & (own == FIT))
        own[rng.permutation(shared)[: -(-len(shared) // len(ROLES))]] = role
    roles = np.where(roles == own[group], roles, UNUSED)
    if not np.isin([FIT, STOP, EVAL], roles).all():
        raise InputError(
            "There are too few groups to fit, stop and select on different ones in different blocks of "
            "time. Use a finer group column, or remove data.new_groups."
        )
    return roles


def random_roles(count: int, rng: np.random.Generator, strata: np.ndarray | None = None) -> np.ndarray:
    """Deals every ten items eight, one and one. With `strata`, the ten are neighbours in that value."""
    return ROLES[deal(len(ROLES), rng, count, None, strata)]


def group_roles(group: np.ndarray, rng: np.random.Generator, labels: np.ndarray | None = None) -> np.ndarray:
    """Deals whole groups. With `labels`, they are stratified by their mean label."""
    return ROLES[deal(len(ROLES), rng, len(group), group, labels)]


def time_roles(
    time: np.ndarray, repeat: int, group: np.ndarray | None = None, purge: float = 0
) -> np.ndarray:
    """Fit, stop and eval follow each other, and the rows of one timestamp stay together.

    Each repeat moves back by a tenth of the rows, through the later half and then round again. Rows
    after the eval block get no role, nor do those of a group that an earlier block has. The stop
    block ends `purge` before the eval block.
    """
    tenth, count = _enough_tenths(time, "time")
    last = count - 1 - repeat % (count // 2)
    earlier = time < time[tenth == last].min() - purge
    start = np.sort(time[earlier])[-np.count_nonzero(tenth == last - 1) :].min(initial=time.max())
    blocks = [earlier & (time < start), earlier, tenth == last]
    roles = np.select(blocks, [FIT, STOP, EVAL], UNUSED)
    if group is not None:
        for role in (STOP, EVAL):
            roles[(roles == role) & np.isin(group, group[roles < role])] = UNUSED
        if earlier.any() and not ((roles == STOP).any() and (roles == EVAL).any()):
            raise InputError(
                'task.split = "time" with data.new_groups needs groups that first appear late, and there '
                "are none. Use another split, or remove data.new_groups."
            )
    return roles
