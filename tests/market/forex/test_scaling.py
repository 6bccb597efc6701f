import numpy as np
import pytest

from lab.market.forex.scaling import NoSlope, slopes
from lab.stats.repeats import Repeats

DATA, MODEL = (grid.ravel() for grid in np.meshgrid([1e4, 4e4, 16e4], [1e3, 8e3]))
PLANE = (5 - 0.5 * np.log2(DATA) + 0.25 * np.log2(MODEL))[:, None]
WINDOWS = Repeats(np.arange(5), 0.125)


def test_slopes_are_the_change_for_each_doubling():
    found = slopes({"data": DATA, "model": MODEL}, PLANE + np.arange(5), WINDOWS)
    assert [found[axis].value for axis in ("data", "model")] == pytest.approx([-0.5, 0.25])
    assert found["data"].high - found["data"].low == pytest.approx(
        0, abs=1e-9
    )  # a window's own level cancels


def test_intervals_cover_the_true_slope_and_are_no_wider_than_they_need_be():
    rng = np.random.default_rng(0)
    found = [
        slopes({"data": DATA, "model": MODEL}, PLANE + rng.normal(size=(6, 5)), WINDOWS) for _ in range(400)
    ]
    assert 0.95 <= np.mean([each["data"].low < -0.5 < each["data"].high for each in found]) < 0.995


def test_a_slope_that_the_sweep_cannot_show_is_null_with_a_reason():
    losses = np.tile(PLANE, 5)
    assert slopes({"data": DATA, "model": np.ones(6)}, losses, WINDOWS)[
        "model"
    ].reason == NoSlope.ONE_SIZE.given("model")
    assert slopes({"data": DATA, "model": 3 * DATA}, losses, WINDOWS)["data"].reason is NoSlope.CONFOUNDED
    assert slopes({"data": DATA, "model": MODEL}, losses, Repeats(np.zeros(5, int), 0.1))["data"].low is None
