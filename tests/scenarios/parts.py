"""What a scenario is made of."""

from dataclasses import dataclass, field
from textwrap import dedent
from typing import Literal

# needs-device: green here, red on a GPU. coverage-loss: green, but fewer tests run.
Verdict = Literal["regression", "needs-device", "coverage-loss", "flaky", "pre-existing"]
Role = Literal["innocent", "culprit", "unimportable"]

OPS = "lab/ops.py"
TESTS = "tests/test_ops.py"
SKELETON = {
    ".gitignore": "__pycache__/\n.pytest_cache/\ncore\ncore.*\n",
    "README.md": "# lab\n\nSmall tensor helpers.\n",
    "pytest.ini": "[pytest]\npythonpath = .\ntestpaths = tests\n",
    "lab/__init__.py": "",
}
# For a project that is run many times. Each run imports torch for the sake of one small test, and
# would spend a third of its time in the garbage collector, walking the objects that torch made.
QUICK_START = {
    "conftest.py": dedent("""\
        import gc
        import os

        gc.set_threshold(1_000_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin

        def pytest_sessionfinish():
            gc.freeze()
    """)
}


@dataclass(frozen=True)
class Edit:
    path: str
    old: str  # must occur exactly once; if empty, `new` is appended
    new: str


@dataclass(frozen=True)
class Commit:
    message: str
    edits: list[Edit]
    role: Role = "innocent"


@dataclass(frozen=True)
class Scenario:
    files: dict[str, str]  # the tree at `good`
    commits: list[Commit]  # good..bad, oldest first
    cause: str | None
    blame: tuple[str, str]  # a file, and text found on exactly one of its lines at `bad`
    failing: list[str] = field(default_factory=list)
    message: str | None = None  # text in the output of a failing run
    verdict: Verdict = "regression"
    details: dict[str, object] = field(default_factory=dict)


def ids(*names: str) -> list[str]:
    return [f"{TESTS}::{name}" for name in names]


def project(ops: str, tests: str, *, ops_imports: str = "", imports: str = "") -> dict[str, str]:
    return {
        OPS: f"{ops_imports}import torch\n\n{dedent(ops).lstrip()}",
        TESTS: f"import torch\n{imports}\nfrom lab import ops\n\n{dedent(tests).lstrip()}",
    }


BEFORE = Commit("Say how to run the tests", [Edit("README.md", "", "\nRun `pytest`.\n")])
AFTER = Commit("Add a version number", [Edit("lab/__init__.py", "", '__version__ = "0.2"\n')])


def history(message: str, *edits: Edit) -> list[Commit]:
    """Put the culprit between two innocent commits, so blaming the newest one is wrong."""
    return [BEFORE, Commit(message, list(edits), "culprit"), AFTER]


def clip_project() -> dict[str, str]:
    ops = """
        def clip(x, low=-1.0, high=1.0):
            return torch.clamp(x, low, high)
    """
    tests = """
        def test_clip():
            assert ops.clip(torch.tensor([-5.0, 5.0])).tolist() == [-1.0, 1.0]

        def test_clip_keeps_shape():
            assert ops.clip(torch.zeros(2, 3)).shape == (2, 3)
    """
    return project(ops, tests)
