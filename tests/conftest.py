import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

# On a machine that is meant to have these, a test that skips for the lack of one has failed.
_REQUIRED = os.environ.get("SHERIFF_TEST_REQUIRES", "").lower().split()


def pytest_configure():
    gc.set_threshold(20_000)  # most of what is made here lasts: libraries, and GitHub's state
    os.environ["GIT_CONFIG_SYSTEM"] = str(Path(__file__).with_name("gitconfig"))
    os.environ["no_proxy"] = "127.0.0.1,localhost"


def pytest_collection_modifyitems(items):
    """The longest tests go first, or one core would be left to finish them alone."""
    items.sort(key=lambda item: item.path.name != "test_processes.py")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Hold conversations on PostgreSQL.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_required((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_required((yield))


def _failed_if_required(report):
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
        if any(program in reason.lower() for program in _REQUIRED):
            report.outcome, report.longrepr = "failed", f"This test must run here. {reason}"
    return report


@pytest.fixture(scope="session")
def postgres_server():
    from tests import postgres

    if not postgres.is_available():
        pytest.skip("PostgreSQL is not installed")
    with postgres.server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    from tests import postgres

    with postgres.database_on(postgres_server) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind, as `Database` takes it."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/sheriff.db"
    return request.getfixturevalue("postgres_url").replace("postgres:", "postgresql+psycopg:", 1)


@pytest.fixture
def database(database_url):
    from bot.store.database import Database

    migrated = Database(database_url)
    migrated.migrate()
    return migrated


@pytest.fixture(scope="session")
def running_sheriff(request, tmp_path_factory):
    # Imported here, so that tests which need no server don't wait for its libraries to load.
    from tests import postgres
    from tests.fake_github import FakeGitHub
    from tests.harness import Sheriff

    with ExitStack() as stack:
        url = stack.enter_context(postgres.database()) if request.config.option.postgres else ""
        github = stack.enter_context(FakeGitHub(tmp_path_factory.mktemp("github")))
        yield stack.enter_context(Sheriff(github, tmp_path_factory.mktemp("sheriff"), url))


@pytest.fixture
def sheriff(running_sheriff):
    """Fails the test if a job crashed, or if anything sent broke GitHub's contract."""
    yield running_sheriff
    running_sheriff.reset()
    problems = [*running_sheriff.faults, *running_sheriff.github.violations]
    running_sheriff.faults.clear()
    running_sheriff.github.violations.clear()
    assert problems == []


@pytest.fixture
def no_webhooks(sheriff):
    """For a test that calls the code itself, and needs only GitHub's state."""
    url, sheriff.github.webhook_url = sheriff.github.webhook_url, None
    yield
    sheriff.github.settle()
    sheriff.github.webhook_url = url


@pytest.fixture
def model_server():
    from tests.model_server import ModelServer

    with ModelServer() as server:
        yield server
