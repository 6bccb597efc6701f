import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import lab
from lab.core.registry import LEARNERS
from tests.support import CHEAP_STUDY, CheapLearner, churn

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data files that the project may not redistribute."""
    folder = os.environ.get("LAB_REFERENCE_DATA")
    if not folder:
        pytest.skip("LAB_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def churn_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "churn.csv"
    churn().to_csv(path, index=False)
    return path


@pytest.fixture
def fits(monkeypatch):
    """The parameters of every fit of the cheap learner in this process."""
    seen = []
    monkeypatch.setattr(CheapLearner, "before_fit", staticmethod(seen.append))
    return seen


@pytest.fixture
def cheap_run(tmp_path, monkeypatch):
    """`lab.run` on the churn table with the cheap learner, into one folder unless `out` says otherwise."""
    monkeypatch.setitem(LEARNERS.paths, "cheap", "tests.support:CheapLearner")
    study = tmp_path / "cheap.toml"
    study.write_text(CHEAP_STUDY)
    usual = {"data": churn(), "target": "churned", "time": "signup_date", "out": tmp_path / "out"}
    return lambda **options: lab.run(study, **usual | {"jobs": 1, "report": False, "quiet": True} | options)
