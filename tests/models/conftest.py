import pytest


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("rejoinder.models.endpoint.FIRST_WAIT", 0.001)
