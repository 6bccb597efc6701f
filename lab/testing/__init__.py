"""What a learner, a task and a metric promise, as pytest suites. Only this package needs pytest.

Subclass a suite as `TestSomething`, and give it the one fixture that its docstring names.
"""

import pytest

pytest.register_assert_rewrite("lab.testing.learner", "lab.testing.metric", "lab.testing.task")

from lab.testing.learner import LearnerCase, LearnerContract  # noqa: E402
from lab.testing.metric import MetricContract  # noqa: E402
from lab.testing.task import TaskContract  # noqa: E402

__all__ = ["LearnerCase", "LearnerContract", "MetricContract", "TaskContract"]
