import os

import pytest

from bot.git.export import export
from bot.git.repository import Repository
from tests.confirm.projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


def snapshot(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_an_export_is_the_commit_whatever_its_attributes_and_the_checkout(project, tmp_path):
    files = {
        ".gitattributes": "tests export-ignore\nv export-subst",
        "v": "$Format:%H$",
        "tests/é t.py": "x",
    }
    project.commit(files)
    (project.folder / "v").chmod(0o755)
    (project.folder / "link").symlink_to("v")
    sha = project.commit({})
    project.git("sparse-checkout", "set", "elsewhere")
    (project.folder / "v").write_text("unsaved work")
    project.git("add", "v")
    before = snapshot(project.folder)

    assert export(project.repository, sha, out := tmp_path / "out") == []

    assert snapshot(out) == {name: text.encode() for name, text in files.items()} | {
        "link": b"$Format:%H$"
    }
    assert os.access(out / "v", os.X_OK)
    assert (out / "link").is_symlink()
    assert snapshot(project.folder) == before


def test_submodules_come_at_their_pinned_commit_from_clones_at_hand(project, tmp_path):
    library = Project(tmp_path / "library")
    library.commit({"version": "1"})
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "deps/lib"
    )
    pinned = project.commit({})
    (project.folder / "deps/lib/version").write_text("2")
    project.git("-C", "deps/lib", "commit", "--quiet", "--all", "--message", "Move on")
    project.git("clone", "--quiet", "--bare", ".", "../bare.git")

    assert export(project.repository, pinned, tmp_path / "out") == []
    assert snapshot(tmp_path / "out/deps") == {"lib/version": b"1"}
    assert export(Repository.open(tmp_path / "bare.git"), pinned, tmp_path / "bare") == ["deps/lib"]
