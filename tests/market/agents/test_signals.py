import numpy as np
import pytest
from scipy import stats

from lab.market.agents.curves import Curves
from lab.market.agents.signals import find_signals
from lab.stats.estimate import Student

RISING, FLAT = np.linspace(0, 40, 6), np.zeros(6)


def curves(train, validation, reward=None, *, noise=2.0, seed=0, windows=(0, 1, 2), kept=5):
    """Fit blocks slide by one segment and share the rest of their luck; stop blocks share none."""
    rng = np.random.default_rng(seed)
    fit_luck = rng.normal(0, noise, (len(train), 12 + max(windows)))
    stop_luck = rng.normal(0, noise * 8**0.5, (max(windows) + 1, len(train), 12))
    recorded = [
        {
            "steps": [100 * at for at in range(len(train))],
            "kept": kept,
            "train": (np.c_[train] + fit_luck[:, window : window + 12]).tolist(),
            "validation": (np.c_[validation] + stop_luck[window]).tolist(),
            "reward": (
                np.c_[train if reward is None else reward] + fit_luck[:, window : window + 12]
            ).tolist(),
        }
        for window in windows
    ]
    return Curves(recorded, np.array(windows))


def fired(signals):
    return {name for name in ("gap", "decline", "gaming") if getattr(signals, name).fired}


def test_a_difference_of_rates_has_welchs_interval():
    first, second = np.random.default_rng(0).normal([[0], [1]], [[1], [4]], (2, 12))
    ours = (Student.of_sample(first) - Student.of_sample(second[:7])).estimate()
    expected = stats.ttest_ind(first, second[:7], equal_var=False).confidence_interval()
    assert (ours.low, ours.high) == pytest.approx(tuple(expected))


def test_perfect_generalisation_rarely_fires_a_signal():
    plateau = np.array([0, 30, 40, 40, 40, 40])
    found = [find_signals(curves(plateau, plateau, noise=10, seed=seed)) for seed in range(200)]
    assert np.mean([bool(fired(signals)) for signals in found]) <= 0.06


@pytest.mark.parametrize(
    ("train", "validation", "reward", "expected"),
    [
        (RISING, RISING / 2, None, {"gap"}),
        (RISING, [0, 30, 70, 60, 50, 40], None, {"decline"}),
        (RISING[::-1], RISING[::-1], None, set()),
        (-RISING, -RISING, RISING, {"gaming"}),
        (RISING, RISING, 3 * RISING, set()),
    ],
)
def test_each_signal_fires_on_its_own_pattern(train, validation, reward, expected):
    assert fired(find_signals(curves(train, validation, reward))) == expected


@pytest.mark.parametrize(
    ("train", "validation", "noise", "expected"),
    [
        (40, 20, 2, "warning"),
        (40, 5, 2, "overfitting"),
        (40, -5, 2, "severe"),
        (4, -1, 20, "normal"),
        (-5, -30, 2, "warning"),
    ],
)
def test_status_follows_the_ratio_once_the_gap_is_real(train, validation, noise, expected):
    assert find_signals(curves(FLAT + train, FLAT + validation, noise=noise)).status == expected


def test_curves_part_where_the_gap_opens_for_good():
    assert find_signals(curves(RISING, RISING - [0, 20, 0, 20, 20, 20])).parting == 300
    assert find_signals(curves(RISING, RISING - [0, 20, 20, 20, 20, 0])).parting is None


def test_the_gap_is_that_of_the_checkpoint_kept():
    validation = [0, 8, 0, 0, 0, 0]
    assert find_signals(curves(RISING, validation, kept=5)).gap.fired
    assert not find_signals(curves(RISING, validation, kept=1)).gap.fired


def test_more_seeds_on_one_window_do_not_narrow_an_interval():
    one, many = (curves(RISING, FLAT, windows=windows).gap(5) for windows in ((0,), (0,) * 8))
    assert (many.se, many.df) == pytest.approx((one.se, one.df))


def test_a_repeat_that_stopped_stays_at_its_last_checkpoint():
    made = curves(RISING, RISING, noise=0, windows=(0, 1))
    for name in ("steps", "train", "validation", "reward"):
        del made.recorded[0][name][3:]
    assert made.steps[-1] == 500
    assert made.rate("train", 5).value == pytest.approx((16 + 40) / 2)
