"""What every learner promises the engine.

Subclass `LearnerContract` as `TestSomething`, and give it a `case` fixture (with class or module scope):

    from tests.learners.contract import Case, LearnerContract

    class TestMyLearner(LearnerContract):
        @pytest.fixture(scope="class")
        @classmethod
        def case(cls):
            return Case(MyLearner({}), inputs, shapes={"eval": (50, 1)}, params={...}, other_params={...})

The suite fits five times in all, so keep the case tiny.
"""

import json
import pickle
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pytest

from lab.core.learner import Learner
from lab.core.registry import LEARNERS
from lab.errors import InputError


@dataclass
class Case:
    learner: Learner
    inputs: Any
    shapes: dict[str, tuple[int, int]]  # of each part's output: `pool.shape`
    params: dict[str, Any]  # under which the seed matters
    other_params: dict[str, Any]  # that give another model

    def fit(self, params=None, seed=1, threads=1, learner=None):
        learner = learner or self.learner
        return learner.fit(self.inputs, learner.effective(params or self.params), seed, threads)


def same(first, second):
    return all(np.array_equal(output, second.outputs[part]) for part, output in first.outputs.items())


class LearnerContract:
    @pytest.fixture(scope="class")
    @classmethod
    def fitted(cls, case):
        return case.fit()

    def test_loads_by_name(self, case):
        module = type(case.learner).__module__
        (name,) = (name for name, path in LEARNERS.paths.items() if module.startswith(path.partition(":")[0]))
        assert LEARNERS[name] is type(case.learner)

    def test_every_part_gets_finite_float32_of_its_shape(self, case, fitted):
        assert {part: output.shape for part, output in fitted.outputs.items()} == case.shapes
        for output in fitted.outputs.values():
            assert output.dtype == np.float32
            assert np.isfinite(output).all()

    def test_identity_parameters_and_diagnostics_are_json(self, case, fitted):
        effective = case.learner.effective(case.params)
        assert json.loads(json.dumps(effective, allow_nan=False)) == effective
        assert json.dumps([case.learner.identity(), fitted.diagnostics], allow_nan=False)

    def test_checking_leaves_the_parameters_alone(self, case):
        params = dict(case.params)
        case.learner.effective(params)
        assert params == case.params

    def test_an_unknown_parameter_is_refused_with_the_nearest_name(self, case):
        name = next(iter(case.params))
        with pytest.raises(InputError, match=f"nearest is '{name}'"):
            case.learner.effective({**case.params, name + "x": case.params[name]})

    def test_an_unknown_option_is_refused(self, case):
        with pytest.raises(InputError, match="no_such_option"):
            type(case.learner)({"no_such_option": 1})

    def test_another_seed_gives_another_model(self, case, fitted):
        assert not same(fitted, case.fit(seed=2))

    def test_a_fit_does_not_depend_on_the_fits_before_it(self, case, fitted):
        assert not same(fitted, case.fit(case.other_params))
        assert same(fitted, case.fit())

    def test_a_pickled_copy_with_more_threads_gives_the_same_numbers(self, case, fitted):
        copy = pickle.loads(cloudpickle.dumps(case.learner))
        assert copy.identity() == case.learner.identity()
        assert same(fitted, case.fit(threads=2, learner=copy))
