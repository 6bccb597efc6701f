"""What every task promises, with its samples and their pools."""

import pickle

import cloudpickle
import numpy as np
import pytest

from lab.core.registry import TASKS
from lab.core.study import Study
from lab.core.task import EVAL, TEST, Sample, Split, Task
from lab.errors import InputError

SPLIT = Split(0, 1)


def _keys(sample: Sample) -> dict[str, str]:
    return {part: pool.key for part, pool in sample.pools(SPLIT).items()}


class TaskContract:
    """Needs the fixture `study`, a small Study of the task, with class or module scope."""

    @pytest.fixture(scope="class")
    @classmethod
    def task(cls, study: Study) -> Task:
        return TASKS[study.task["name"]](study)

    @pytest.fixture(scope="class")
    @classmethod
    def sample(cls, task: Task) -> Sample:
        return task.folds(task.default_size, 0)[0]

    def test_every_part_has_features_and_a_pool(self, task: Task, sample: Sample) -> None:
        pools = sample.pools(SPLIT)
        assert sample.features(SPLIT).keys() == pools.keys() >= {EVAL, TEST}
        assert all(isinstance(pool, task.Pool) for pool in pools.values())
        assert sample.eval_to_fit > 0

    def test_the_same_study_gives_the_same_sample(self, study: Study, task: Task, sample: Sample) -> None:
        again = type(task)(study).folds(task.default_size, 0)[0]
        assert (again.fingerprint, _keys(again)) == (sample.fingerprint, _keys(sample))

    def test_other_rows_give_another_fingerprint(self, task: Task, sample: Sample) -> None:
        assert task.folds(task.default_size * 9 // 10, 0)[0].fingerprint != sample.fingerprint

    def test_a_sample_reaches_a_worker_whole(self, sample: Sample) -> None:
        assert _keys(pickle.loads(cloudpickle.dumps(sample))) == _keys(sample)

    def test_all_repeats_share_the_test_pool_and_the_eval_units(self, sample: Sample) -> None:
        first, second = sample.pools(SPLIT), sample.pools(Split(1, 2))
        assert first[TEST].key == second[TEST].key
        assert first[EVAL].units == second[EVAL].units

    def test_a_size_beyond_the_data_is_refused(self, task: Task) -> None:
        with pytest.raises(InputError):
            task.folds(10**12, 0)

    def test_a_pool_is_its_state(self, task: Task, sample: Sample) -> None:
        for pool in sample.pools(SPLIT).values():
            assert task.Pool(metric=pool.metric, **pool.state()).key == pool.key

    def test_weights_and_baselines_fit_their_pool(self, sample: Sample) -> None:
        for pool in sample.pools(SPLIT).values():
            weights, again = (pool.draw_weights(3, np.random.default_rng(0)) for _ in range(2))
            assert weights.shape == (3, pool.units)
            assert (weights >= 0).all() and np.array_equal(weights, again)
            assert {output.shape for output in pool.baselines().values()} == {pool.shape}
