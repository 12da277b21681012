import pytest


@pytest.fixture(scope="session")
def running_sheriff(tmp_path_factory):
    # Imported here, so that tests which need no server don't wait for its libraries to load.
    from tests.fake_github import FakeGitHub
    from tests.harness import Sheriff

    with (
        FakeGitHub(tmp_path_factory.mktemp("github")) as github,
        Sheriff(github, tmp_path_factory.mktemp("sheriff")) as sheriff,
    ):
        yield sheriff


@pytest.fixture
def sheriff(running_sheriff):
    """Fails the test if a job crashed, or if anything sent broke GitHub's contract."""
    yield running_sheriff
    running_sheriff.reset()
    problems = [*running_sheriff.faults, *running_sheriff.github.violations]
    running_sheriff.faults.clear()
    running_sheriff.github.violations.clear()
    assert problems == []
