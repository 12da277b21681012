import pytest

from tests.flows.lab import with_release


@pytest.fixture
def repo(sheriff):
    return with_release(sheriff.watch())


@pytest.fixture
def issue(sheriff):
    return sheriff.watch().open_issue("A question")
