"""A commit's files in a folder of their own, with no `.git`."""

import tempfile
from pathlib import Path

from bot.git.repository import Repository


def export(repository: Repository, sha: str, folder: Path) -> list[str]:
    """Write the files as a checkout would, and return the submodules that had to stay empty.

    `git archive` won't do: it obeys `export-ignore`, with which many projects drop their tests.
    A throwaway index keeps the repository's own index and work tree out of it.
    """
    folder.mkdir(parents=True, exist_ok=True)
    settings = ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse")
    options = [word for setting in settings for word in ("-c", f"{setting}=false")]
    options += ["-c", "core.hooksPath=/dev/null", f"--work-tree={folder}"]
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        repository.run(*options, "read-tree", "--reset", "-u", sha, env=index, cwd=folder)
    return _export_submodules(repository, sha, folder)


def _export_submodules(repository: Repository, sha: str, folder: Path) -> list[str]:
    """Only from clones that are already here: a commit's `.gitmodules` may name any address."""
    missing = []
    for name, path in _submodules(repository, sha).items():
        entry = repository.run("ls-tree", "-z", "--full-tree", sha, "--", path, allow=(0, 128)).text
        if not entry.startswith("160000 "):
            continue
        commit, clone = entry.split()[2], _clone_of(repository, name, path)
        if clone and clone.find(commit):
            missing += [f"{path}/{inner}" for inner in export(clone, commit, folder / path)]
        else:
            missing.append(path)
    return missing


def _submodules(repository: Repository, sha: str) -> dict[str, str]:
    query = (f"--blob={sha}:.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    records = repository.run("config", *query, allow=(0, 1, 128)).text.split("\0")[:-1]
    pairs = (record.partition("\n") for record in records)
    return {key.removeprefix("submodule.").removesuffix(".path"): path for key, _, path in pairs}


def _clone_of(repository: Repository, name: str, path: str) -> Repository | None:
    places = [(repository.git_dir / "modules", name)]
    if repository.git_dir.name == ".git":  # a clone that was added where it stood
        places.append((repository.git_dir.parent, f"{path}/.git"))
    for parent, inner in places:
        git_dir = (parent / inner).resolve()
        if git_dir.is_relative_to(parent.resolve()) and git_dir.is_dir():
            return Repository(git_dir)
    return None
