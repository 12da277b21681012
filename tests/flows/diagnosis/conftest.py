import pytest

from tests.flows.diagnosis.ci import project


@pytest.fixture
def repo(sheriff, caplog):
    """Diagnosis carries on past its own errors, so only the log shows them."""
    yield project(sheriff)
    sheriff.github.faults.clear()
    ours = (each for each in caplog.get_records("call") if each.name.startswith("bot.flows"))
    assert [each.getMessage() for each in ours if each.exc_info] == []
