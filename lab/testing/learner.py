"""What every learner promises the engine."""

import json
import pickle
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pytest

from lab.core.learner import Learner, Model
from lab.core.registry import LEARNERS
from lab.core.settings import Params
from lab.errors import InputError


@dataclass
class LearnerCase:
    """The suite fits five times, so keep the case tiny."""

    learner: Learner
    inputs: Any  # as from `Sample.inputs`
    features: dict[str, Any]  # as from `Sample.features`
    shapes: dict[str, tuple[int, int]]  # of each part's output: `pool.shape`
    params: Params
    other_params: Params  # that give another model
    random: bool = True  # whether the seed matters under `params`
    trust: tuple[str, ...] = ()  # the modules that loading needs

    def fit(self, params: Params | None = None, seed: int = 1) -> Model:
        return self.learner.fit(self.inputs, self.learner.effective(params or self.params), seed, 1)

    def same(self, first: Model, second: Model, threads: int = 1) -> bool:
        return all(
            np.array_equal(first.predict(x), second.predict(x, threads)) for x in self.features.values()
        )


class LearnerContract:
    """Needs the fixture `case`, a LearnerCase, with class or module scope."""

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, case: LearnerCase) -> Model:
        return case.fit()

    def test_loads_by_name(self, case: LearnerCase) -> None:
        kind = type(case.learner)
        assert kind in [
            LEARNERS[name] for name, path in LEARNERS.paths.items() if path.endswith(f":{kind.__name__}")
        ]

    def test_every_part_gets_finite_floats_of_its_shape(self, case: LearnerCase, model: Model) -> None:
        outputs = {part: model.predict(x) for part, x in case.features.items()}
        assert {part: output.shape for part, output in outputs.items()} == case.shapes
        for output in outputs.values():
            assert output.dtype in (np.float32, np.float64)
            assert np.isfinite(output).all()

    def test_identity_parameters_and_diagnostics_are_json(self, case: LearnerCase, model: Model) -> None:
        effective = case.learner.effective(case.params)
        assert json.loads(json.dumps(effective, allow_nan=False)) == effective
        assert json.dumps([case.learner.identity(), model.diagnose(case.features)], allow_nan=False)

    def test_checking_leaves_the_parameters_alone(self, case: LearnerCase) -> None:
        params = dict(case.params)
        case.learner.effective(params)
        assert params == case.params

    def test_an_unknown_parameter_is_refused_with_the_nearest_name(self, case: LearnerCase) -> None:
        name = next(iter(case.params))
        with pytest.raises(InputError, match=f"nearest is '{name}'"):
            case.learner.effective({**case.params, name + "x": case.params[name]})

    def test_an_unknown_option_is_refused(self, case: LearnerCase) -> None:
        with pytest.raises(InputError, match="no_such_option"):
            type(case.learner)({"no_such_option": 1})

    def test_another_seed_changes_only_a_random_model(self, case: LearnerCase, model: Model) -> None:
        assert case.same(model, case.fit(seed=2)) != case.random

    def test_a_fit_does_not_depend_on_the_fits_before_it(self, case: LearnerCase, model: Model) -> None:
        assert not case.same(model, case.fit(case.other_params))
        assert case.same(model, case.fit())

    def test_a_pickled_learner_with_more_threads_gives_the_same(
        self, case: LearnerCase, model: Model
    ) -> None:
        copy = pickle.loads(cloudpickle.dumps(case.learner))
        assert copy.identity() == case.learner.identity()
        assert case.same(model, copy.fit(case.inputs, copy.effective(case.params), 1, 2), threads=2)

    def test_a_saved_model_predicts_the_same_and_is_no_pickle(self, case: LearnerCase, model: Model) -> None:
        files = model.save()
        assert files
        for name, data in files.items():
            assert isinstance(data, bytes)
            assert not {"/", "\\"} & set(name)
            assert not (data.startswith(pickle.PROTO) and data.endswith(pickle.STOP))
        assert case.same(model, type(case.learner).load(files, case.trust))
