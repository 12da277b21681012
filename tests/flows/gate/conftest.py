import time
from types import SimpleNamespace

import pytest

from tests.flows.gate.guarded import project


@pytest.fixture
def repo(sheriff):
    yield project(sheriff)
    sheriff.github.faults.clear()


@pytest.fixture
def wait(sheriff, monkeypatch):
    """Moves the gate's clock on by so many seconds, and rings its timers."""
    passed = []
    clock = SimpleNamespace(time=lambda: time.time() + sum(passed))
    monkeypatch.setattr("bot.flows.pull_checks.gate_check.time", clock)

    def wait(seconds):
        sheriff.settle()
        passed.append(seconds)
        sheriff.let_time_pass()

    return wait
