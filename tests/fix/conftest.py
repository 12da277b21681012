import pytest

from tests.confirm.projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")
