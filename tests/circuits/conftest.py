import pytest

from solver.driver import thresholds


@pytest.fixture(autouse=True)
def _time_to_weigh(monkeypatch):
    """The exact scores must not depend on the machine's load, or on numba's cache being warm."""
    monkeypatch.setattr(thresholds, "WEIGHING_SECONDS", 120.0)
