import pytest

from bot.audit.scope import Scope, scope_of, select
from tests.confirm.projects import Project

SOURCES = {
    "src/lab/__init__.py": "",
    "src/lab/ops.py": "from . import tables\n",
    "src/lab/tables.py": "",
    "src/lab/json.py": "",
    "src/lab/plugin.py": "",
    "src/lab/lazy.py": "",
    "tests/common.py": "CASES = load('data/cases.json')\n",
    "tests/test_ops.py": "from lab import (\n    ops as o,  # the real (fast) ones\n)\n",
    "tests/test_plain.py": "import json, common\n",
    "tests/test_lazy.py": "lazy = pytest.importorskip('lab.lazy')\n",
    "tests/gpu/conftest.py": "pytest_plugins = [\n    'lab.plugin',\n]\n",
    "tests/gpu/kernel_test.py": "",
    "tests/gpu2/test_more.py": "from ..common import CASES\nimport test_gone\n",
}


def scope(*changed, **options):
    return select(changed, {path: text.encode() for path, text in SOURCES.items()}, **options)


@pytest.mark.parametrize(
    ("changed", "files", "touches_tests"),
    [
        ("tests/test_ops.py", ["tests/test_ops.py"], True),
        ("tests/test_gone.py", ["tests/test_gone.py", "tests/gpu2/test_more.py"], True),
        ("tests/gpu/conftest.py", ["tests/gpu/kernel_test.py"], True),
        ("tests/gpu/pytest.ini", ["tests/gpu/kernel_test.py"], True),
        ("tests/common.py", ["tests/gpu2/test_more.py", "tests/test_plain.py"], True),
        ("tests/data/cases.json", ["tests/gpu2/test_more.py", "tests/test_plain.py"], True),
        ("src/lab/tables.py", ["tests/test_ops.py"], False),
        ("src/lab/plugin.py", ["tests/gpu/kernel_test.py"], False),
        ("src/lab/lazy.py", ["tests/test_lazy.py"], False),
        ("src/lab/json.py", [], False),
        ("README.md", [], False),
    ],
)
def test_what_a_change_affects(changed, files, touches_tests):
    assert scope(changed) == Scope(tuple(files), 0, touches_tests)


def test_the_limit_drops_the_most_distant_files_and_never_a_changed_one():
    near = scope("src/lab/plugin.py", "src/lab/ops.py", most=1)
    assert (near.files, near.left_out) == (("tests/test_ops.py",), 1)
    edited = ("tests/test_lazy.py", "tests/test_ops.py")
    assert scope(*edited, "tests/common.py", most=1) == Scope(edited, 2, True)


def test_only_pytest_s_part_of_a_settings_file_counts(tmp_path):
    project, settings = Project(tmp_path / "lab"), "[tool.pytest.ini_options]\npython_files = "
    first = project.commit({"pyproject.toml": f"{settings}['check_*.py']", "check_é.py": ""})
    second = project.commit({"pyproject.toml": f"[tool.ruff]\n{settings}['check_*.py']"})
    third = project.commit({"pyproject.toml": f"{settings}'spec_*.py'"})
    assert scope_of(project.repository, first, second).files == ()
    assert scope_of(project.repository, second, third).files == ("check_é.py",)
