import pytest

from tests.confirm.projects import Project
from tests.model_server import ModelServer


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server
