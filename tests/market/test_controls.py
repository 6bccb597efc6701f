import pytest

from lab.api.request import Request
from lab.core.registry import TASKS

SMALL = {
    "synthetic": {"data.rows": 1_000},
    "ppo": {"data.source": "random-walk"},
    "rules": {"data.source": "random-walk"},
    "quartile-bands": {"data.source": "random-walk"},
    "forex-transformer": {"data.bars": 30_000, "data.pairs": 1},
}


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("control", [None, "shuffled"])
def test_a_control_and_only_a_control_is_stamped_and_reaches_the_verdict(name, control):
    study = Request(name, control=control, set=SMALL[name]).resolve()
    understanding = TASKS[study.task["name"]](study).understanding
    assert ("shuffled" in understanding.label) == bool(control)
    assert sum(warning.startswith("Control: ") for warning in understanding.warnings) == bool(control)
