from types import SimpleNamespace

import pytest

from lab.core.task import Split
from lab.engine.plan import Cell
from lab.engine.queue import CellQueue
from lab.store.store import CellResult

SECONDS = [1.0, 30.0, 5.0]


def queue(finished_repeats):
    waiting = CellQueue([SimpleNamespace(size=10)])
    for repeat in range(3):
        for trial in range(3):
            cell = Cell(f"{trial}-{repeat}", 0, Split(repeat, 0), "", {"trial": trial}, 0)
            waiting.add(cell, CellResult(SECONDS[trial]) if repeat < finished_repeats else None)
    return waiting


def test_cells_go_repeat_by_repeat_and_the_slowest_first():
    assert [cell.key for cell in iter(queue(1).take, None)] == ["1-1", "2-1", "0-1", "1-2", "2-2", "0-2"]


def test_time_left_is_unknown_until_a_cell_ends_and_then_follows_each_trials_own_cells():
    assert queue(0).seconds_left(2) is None
    waiting = queue(1)
    assert waiting.seconds_left(2) == pytest.approx(36)
    waiting.finish(waiting.take(), CellResult(30.0))
    assert waiting.seconds_left(2) == pytest.approx(21)


def test_time_left_counts_later_rounds_on_every_slot_and_refits_as_longer_cells():
    waiting = queue(2)
    for _ in range(2):
        cell = waiting.take()
        waiting.finish(cell, CellResult(SECONDS[cell.params["trial"]]))
    assert waiting.seconds_left(4) == pytest.approx(1)
    assert waiting.seconds_left(4, {(0, ""): 7}) == pytest.approx((1 + 7 * 12) / 4)
    assert waiting.seconds_left(4, {(0, "all"): 7}) > 2 * waiting.seconds_left(4, {(0, ""): 7})
