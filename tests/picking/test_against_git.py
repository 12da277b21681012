"""On generated histories, a pick gives the tree or the conflicts that `git cherry-pick` does."""

import os
import random
import re

import pytest

from tests.picking.histories import Project, git

SEEDS = range(int(os.environ.get("SHERIFF_PICK_SEEDS", 8)))
PATHS = ["a.txt", "lib/b.py", "lib/naïve 日本.txt", "lib/deep/c.lock", 'odd "name"\n.txt', "-dash"]
ATTRIBUTES = [
    "*.lock -merge\n",
    "*.txt merge=union\n",
    "*.py binary\n",
    "* conflict-marker-size=9\n",
]


def text(chance):
    return "".join(f"{chance.random()}\n" for _ in range(12)).encode()


def edit(chance, files):  # noqa: C901 (a flat list of cases)
    """Change `files`, a map from path to mode and content, in one random way."""
    path = chance.choice(sorted(path for path in files if not path.endswith(".gitattributes")))
    mode, content = files[path]
    kinds = [
        "rename",
        "move folder",
        "delete",
        "mode",
        "link",
        "binary",
        "submodule",
        "add",
        "to folder",
        "attributes",
    ]
    match chance.choice(["edit"] * 16 + kinds):
        case "edit" if mode.startswith("100"):
            rows = content.split(b"\n")
            at = chance.randrange(len(rows))
            rows[at : at + chance.randrange(2)] = [f"é {chance.random()}".encode()]
            files[path] = mode, b"\n".join(rows)
        case "rename":
            files[f"{path}.moved"] = files.pop(path)
        case "move folder":
            files.update(
                {
                    f"src/{old[4:]}": files.pop(old)
                    for old in sorted(files)
                    if old.startswith("lib/")
                }
            )
        case "delete" if len(files) > 4:
            del files[path]
        case "mode" if mode == "100644":
            files[path] = "100755", content
        case "link":
            files[path] = "120000", f"target{chance.randrange(9)}".encode()
        case "binary":
            files[path] = "100644", b"\0" + chance.randbytes(30)
        case "submodule":
            files["vendor"] = "160000", chance.randbytes(20).hex()
        case "to folder":
            files[f"{path}/inner"] = files.pop(path)
        case "attributes":
            files[chance.choice(["", "lib/"]) + ".gitattributes"] = (
                "100644",
                chance.choice(ATTRIBUTES).encode(),
            )
        case _:
            files[f"lib/new{chance.randrange(10**6)}"] = "100644", text(chance)


def grow(project, branch, chance, files, length):
    commits = []
    for n in range(length):
        before = dict(files)
        for _ in range(chance.randint(1, 3)):
            edit(chance, files)
        changes = dict.fromkeys(sorted(before.keys() - files.keys())) | files
        commits.append(
            project.commit(
                branch, f"Änderung {branch} {n} 変更\n\nSigned-off-by: É <e@example.com>\n", changes
            )
        )
    return commits


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_tree_or_the_same_conflicts(tmp_path, seed):
    chance = random.Random(seed)
    files = {path: ("100644", text(chance)) for path in PATHS}
    files[".gitattributes"] = "100644", chance.choice(ATTRIBUTES).encode()
    project = Project(tmp_path / "bare.git", files)
    grow(project, "release", chance, dict(files), 3)
    work = tmp_path / "work"
    git(tmp_path, "clone", "--template=", "--branch=release", project.folder, work)
    commits = grow(project, "main", chance, dict(files), 5)
    git(work, "fetch")

    for commit in commits:
        git(work, "-c", "merge.directoryRenames=true", "cherry-pick", "-x", commit, check=False)
        if (work / ".git/index.lock").exists():
            pytest.skip("git cherry-pick itself crashes on this history")
        made = project.pick(commit)
        unmerged = {
            entry.partition("\t")[2]
            for entry in git(work, "ls-files", "--unmerged", "-z").split("\0")
            if entry
        }
        assert set(made.conflicts) == {
            re.sub(r"~(HEAD|[0-9a-f]{7} \(.*\))$", "", path) for path in unmerged
        }
        if made.outcome == "picked":
            shape = ("log", "-1", "--format=%T %P %an %ae %aI %B")
            assert project.git(*shape, made.commit) == git(work, *shape)
        elif made.outcome != "conflict":
            assert git(work, "write-tree") == project.git("rev-parse", "release^{tree}")
        git(work, "reset", "--hard", "origin/release")
        git(work, "clean", "-ffd")
