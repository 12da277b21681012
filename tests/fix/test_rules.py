"""The patches that are refused before any run, and those that can be a suggestion."""

import pytest

from bot.confirm.probe.model import Request, Run
from bot.fix import model_patch, rules
from bot.fix.candidate import ChangeUnderTest
from bot.fix.model_patch import BadEdit, ProposedPatch
from bot.fix.reproduction import Cost, Reproduction
from bot.fix.suggestions import Suggestion, suggestions_for
from tests.confirm.projects import Project
from tests.model_server import edit

FILES = {
    "ops.py": "def scale(x):\n    '''\n    >>> scale(1)\n    2\n    '''\n    return x * 3\n",
    "check_ops.py": "assert scale(2) == load('golden.json')\n",
    "tests/test_more.py": "load('golden.json')\n",
    "lib/testing/utils.py": "TOLERANCE = 1\n",
    "golden.json": "4\n",
    "pyproject.toml": "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
    "tool.py": "from ops import scale\n",
    "run.sh": "pytest\n",
    ".github/workflows/ci.yml": "run: pytest\n",
    ".github/sheriff.yaml": "dry_run: false\n",
}


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("rules") / "lab")
    base = project.commit({"setup.py": "setup()\n"})
    return ChangeUnderTest(project.repository, Request(base, project.commit(FILES)))


@pytest.mark.parametrize(
    ("file", "old", "new", "objection"),
    [
        ("ops.py", "x * 3", "x * 2", None),
        ("pyproject.toml", "'1'", "'2'", None),
        ("pyproject.toml", "-q", "-k other", "It edits `pyproject.toml`, which belongs to the tests."),
        ("check_ops.py", "==", "!=", "It edits `check_ops.py`, which belongs to the tests."),
        ("golden.json", "4", "6", "It edits `golden.json`, which belongs to the tests."),
        ("lib/testing/utils.py", "1", "9", "It edits `lib/testing/utils.py`, which belongs to the tests."),
        ("run.sh", "pytest", "true", "It edits `run.sh`, which may decide how the tests run."),
        (".github/workflows/ci.yml", "pytest", "true", "It edits `.github/workflows/ci.yml`, which is a workflow or a setting of CI's."),
        (".github/sheriff.yaml", "false", "true", "It edits `.github/sheriff.yaml`, which is a workflow or a setting of CI's."),
        ("ops.py", "    2\n", "    3\n", "It edits a doctest in `ops.py`."),
        ("ops.py", "x * 3", "4 if 'pytest' in sys.modules else 6", "It changes how `ops.py` uses `pytest`, which could get round the test."),
        ("setup.py", "()", "(1)", "It edits `setup.py`, which neither the change nor the traceback touches."),
        ("ops.py", "def scale", "def grow", "It takes away `ops.scale`, which `tool.py` uses."),
        ("ops.py", "x * 3", "x * TWO", "It leaves `TWO` undefined in `ops.py`."),
    ],
)  # fmt: skip
def test_objections(change, file, old, new, objection):
    runs = (Run("compare", "head", as_job=True),)
    found = Reproduction(change.request, Cost(), runs=runs, files=("check_ops.py",))
    candidate = model_patch.candidate(change, ProposedPatch(**edit(file, old, new)))
    assert rules.objection(change, found, candidate, candidate.tree) == objection


@pytest.mark.parametrize(
    ("file", "old", "new", "fault"),
    [
        ("../ops.py", "x * 3", "x", "There is no file"),
        ("tests", "x", "y", "There is no file"),
        ("ops.py", "x * 4", "x", "exactly once"),
        ("ops.py", "scale", "grow", "exactly once"),
        ("ops.py", "", "x", "exactly once"),
        ("ops.py", "x * 3", "'***'", "masked value"),
    ],
)
def test_an_edit_must_fit_the_files(change, file, old, new, fault):
    with pytest.raises(BadEdit, match=fault):
        model_patch.candidate(change, ProposedPatch(**edit(file, old, new)))


@pytest.mark.parametrize(
    ("edits", "suggested"),
    [
        ({"ten\n": "10\n"}, [(10, 10, "10")]),
        ({"ten\n": ""}, [(10, 10)]),
        ({"ten\n": "\n"}, [(10, 11, "", "11")]),
        ({"\n7\n": "\n@mark\n7\n"}, [(7, 7, "@mark", "7")]),
        ({"\n8\n": "\neight\n", "12\n13\n": "dozen\n"}, [(8, 8, "eight"), (12, 13, "dozen")]),
        ({"ten\n": "10\n", "14\n": "far\n"}, []),
        ({"ten\n": "10\r\n"}, []),
    ],
)
def test_a_patch_is_suggested_only_if_the_diff_shows_all_of_it(project, edits, suggested):
    text = "".join(f"{n}\n" for n in range(1, 21))
    base = project.commit({"a.py": text})
    head = project.commit({"a.py": (text := text.replace("10", "ten"))})
    for old, new in edits.items():
        text = text.replace(old, new)
    found = suggestions_for(project.repository, base, head, project.commit({"a.py": text}))
    assert found == [Suggestion("a.py", a, b, tuple(lines)) for a, b, *lines in suggested]
