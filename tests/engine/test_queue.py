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
