import pytest

from tests.picking.histories import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project.git")
