import pytest

from benchmarks.agents_market import market


@pytest.fixture(scope="session")
def planted():
    """Inputs and the test pool. All tests here use this action scheme, and so share compilations."""
    return market("planted", 0, bars=6_000, actions="long_short")
