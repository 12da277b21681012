import pytest

from tests.fake_github import FakeGitHub
from tests.serverless.harness import Serverless


@pytest.fixture(scope="session")
def unhosted_github(tmp_path_factory):
    with FakeGitHub(tmp_path_factory.mktemp("github")) as github:
        yield github


@pytest.fixture
def sheriff(unhosted_github, monkeypatch, caplog):
    """In place of the server. Fails the test if a job crashed, or broke GitHub's contract."""
    monkeypatch.setattr("bot.serverless.invocation._IDLE_SECONDS", 3)
    yield Serverless(unhosted_github)
    unhosted_github.faults.clear()
    crashes = [record.exc_info[1] for record in caplog.get_records("call") if record.exc_info]
    problems = [*crashes, *unhosted_github.violations]
    unhosted_github.violations.clear()
    assert problems == []
