"""Every built-in task and metric against its contract. The learners' cases stand with their other tests."""

from dataclasses import replace

import numpy as np
import pytest

from lab.core.metric import Metric, find_metric
from lab.core.registry import LEARNERS, METRICS, TASKS
from lab.core.study import Study
from lab.core.task import TEST, Split
from lab.testing import MetricContract, TaskContract
from tests.support import churn

SPLIT = Split(0, 1)
TABLE = {"files": [churn(600)], "time": "signup_date"}
# For each kind of answer: a task, its data and a learner.
STUDIES = {
    "binary": ({"name": "table"}, TABLE | {"target": "churned"}, "lightgbm"),
    "multiclass": ({"name": "table"}, TABLE | {"target": "plan"}, "lightgbm"),
    "regression": ({"name": "table"}, TABLE | {"target": "monthly_spend"}, "lightgbm"),
    "returns": ({"name": "market"}, {"source": "random-walk", "bars": 2_000}, "agent"),
    "shares": ({"name": "rules"}, {"source": "random-walk", "bars": 600}, "rule"),
    "episodes": ({"name": "episodes", "days": 60}, {"source": "random-walk", "bars": 1_500}, "bands"),
    "minutes": ({"name": "forex"}, {"pairs": 1, "bars": 25 * 1_440}, "transformer"),
}
# A family makes its metrics on request, so one member stands for it.
MEMBERS = {"pinball_QUANTILE": "pinball_0.9", "scikit-learn": "jaccard"}


def study_of(kind):
    task, data, learner = STUDIES[kind]
    return Study.parse({"name": kind, "task": task, "data": data, "learner": {"name": learner}})


class TestTasks(TaskContract):
    @pytest.fixture(scope="class", params=STUDIES)
    @classmethod
    def study(cls, request):
        return study_of(request.param)


class TestMetrics(MetricContract):
    @pytest.fixture(scope="class", params=list(METRICS.paths))
    @classmethod
    def scored(cls, request):
        metric = METRICS[request.param]
        kind = metric.suits[0]
        if not isinstance(metric, Metric):
            metric = find_metric(MEMBERS[request.param], kind, (0, 1))
        study = study_of(kind)
        task = TASKS[study.task["name"]](study)
        sample = task.folds(task.default_size, 0)[0]
        pool = replace(sample.pools(SPLIT)[TEST], metric=metric)
        if kind == "episodes":  # under a ruinous fee, fewer trades are better
            learner = LEARNERS["bands"]({})
            model = learner.fit(sample.inputs(SPLIT), learner.effective({"policy": "thresholds"}), 0, 1)
            output = model.predict(sample.features(SPLIT)[TEST])
            return replace(pool, fee=1e3), output, output * 2
        if kind == "returns":  # in the market for every rise, or for every fall
            rises = np.repeat(np.diff(pool.price)[:, None] > 0, pool.shape[1], axis=1)
            return pool, rises.astype(np.float32), (~rises).astype(np.float32)
        labels, noise = pool.ideal()[0], np.random.default_rng(0).random(pool.shape)
        if kind == "multiclass":
            noise /= noise.sum(axis=1, keepdims=True)
        return pool, 0.4 * labels + 0.6 * noise, noise
