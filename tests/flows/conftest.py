import pytest

from tests.flows.lab import with_release


@pytest.fixture
def repo(sheriff):
    return with_release(sheriff.watch())
