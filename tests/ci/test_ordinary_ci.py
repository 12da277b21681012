"""A red trunk and a change, judged from the logs of really running a job on each."""

import pytest

from tests.actions import EXIT, Step, execute, printed
from tests.ci.jobs import assessed, baseline, failed_job, pytest_log

RED = {
    "ops.py": "def scale(x: int) -> int:\n    return x * 2\n",
    "test_ops.py": "from ops import scale\n\ndef test_scale():\n    assert scale(2) == 4\n",
    "test_a.py": "def test_old():\n    raise ValueError('the table has no rows')\n",
}
BAD = {"ops.py": RED["ops.py"].replace("* 2", "* 3")}
SCORE = {
    "model.py": "SCORE = 0.7951\n",
    "test_m.py": "from model import SCORE\n\ndef test_score():\n    assert SCORE >= 0.8\n",
}
COMPATIBILITY = {
    "ops.txt": "mul relu\n",
    "check.py": (
        "print('ERROR: these operators are gone:')\n"
        "for op in {'add', 'mul', 'relu'} - set(open('ops.txt').read().split()):\n"
        "    print('    lab::' + op)\n"
        "raise SystemExit(1)\n"
    ),
}
C_FILES = {"a.c": "int f(void) { return n; }\n", "b.c": "int g(void) { return 1; }\n"}
BAD_C = {"b.c": "int g(void) { return m; }\n"}
UNLINKED = {"a.c": "int main(void) { return n; }\n", "b.c": "int h(void); int g() { return h(); }"}
HIDDEN_BUILD = "gcc -c a.c b.c > build.log 2>&1 || { echo 'Error: no build, see build.log'; exit 1; }"  # fmt: skip
BOTH_STEPS = [Step("Old", "pytest test_a.py"), Step("Ops", "pytest test_ops.py", always=True)]
MYPY_FIRST = "mypy --cache-dir=/dev/null ops.py || bad=1\npytest || bad=1\nexit $bad"
RUFF_LAST = "pytest || bad=1\nruff check -n --select F ops.py || bad=1\nexit $bad"

USES_DB = "def test_one(db): pass\ndef test_two(db): pass\n"
FIXTURE = {
    "test_db.py": f"import pytest\n@pytest.fixture\ndef db(): raise KeyError('schema')\n{USES_DB}"
}
SET_UP = {
    "test_db.py": "import unittest\nclass T(unittest.TestCase):\n  def setUp(self): open('gone.csv')\n"
    "  def test_one(self): pass\n  def test_two(self): pass\n"
}
NO_HEADER = {"a.c": '#include "x.h"\nint f(void) { return n; }\n'}
BUDGET = RED | {"size.py": "if len(open('ops.py').read()) > 60: exit('ops.py is over its budget')"}
STALE = "pytest || bad=1\ngit diff --no-index --exit-code old.py ops.py || bad=1\nexit $bad"
OWN_CHECK = "pytest || bad=1\npython size.py || bad=1\nexit $bad"

CASES = {
    "only trunk's failure": ("pytest", RED, {}, "cleared"),
    "a new failure beside it": ("pytest", RED, BAD, "blamed"),
    "a new failure in a second step": (BOTH_STEPS, RED, BAD, "blamed"),
    "a type error before it": (MYPY_FIRST, RED, {"ops.py": RED["ops.py"] + "NAME: str = 3\n"}, "blamed"),
    "a lint error after it": (RUFF_LAST, RED, {"ops.py": RED["ops.py"] + "import os\n"}, "blamed"),
    "a score that wavers": ("pytest", SCORE, {"model.py": "SCORE = 0.7948\n"}, "cleared"),
    "a score that collapses": ("pytest", SCORE, {"model.py": "SCORE = 0.02\n"}, "unknown"),
    "the same list": ("python check.py", COMPATIBILITY, {}, "cleared"),
    "a longer list": ("python check.py", COMPATIBILITY, {"ops.txt": "mul\n"}, "unknown"),
    "a second compile error": ("gcc -c a.c b.c", C_FILES, BAD_C, "blamed"),
    "one behind a wrapper": (HIDDEN_BUILD, C_FILES, BAD_C, "unknown"),
    "a stop at trunk's failure": ("pytest -x", RED, BAD, "untested"),
    "a file that trunk cannot import": ("pytest", RED | {"test_a.py": "import gone\n"}, BAD, "untested"),
    "a fixture that many tests need": ("pytest", FIXTURE, {}, "untested"),
    "a setUp that many tests need": ("python -m unittest", SET_UP, {}, "untested"),
    "failures that pytest only counts": ("pytest --tb=line -rN", RED, BAD, "untested"),
    "a check that complains in its own words": (OWN_CHECK, BUDGET, {"ops.py": RED["ops.py"] + "#" * 60}, "unknown"),
    "a stale file, found after the tests": (STALE, RED | {"old.py": RED["ops.py"]}, {"ops.py": RED["ops.py"] + "# New.\n"}, "unknown"),
    "no stale file": (STALE, RED | {"old.py": RED["ops.py"]}, {}, "cleared"),
    "a missing header": ("gcc -c a.c", NO_HEADER, {}, "untested"),
    "a header that uncovers an old error": ("gcc -c a.c", NO_HEADER, {"x.h": ""}, "unknown"),
    "a fix that uncovers trunk's link error": ("gcc a.c b.c", UNLINKED, {"a.c": "int main(void) { return 0; }\n"}, "unknown"),
    "a second compile error before the link": ("gcc a.c b.c", C_FILES, BAD_C, "blamed"),
    "a syntax error": ("ruff check -n --select F .", {"a.py": "def f(:\n"}, {}, "untested"),
    "a fix that uncovers trunk's next failure": ("pytest -x", RED | BAD, {"test_a.py": ""}, "unknown"),
}  # fmt: skip


def answer(head, base):
    assessment = assessed(failed_job(head, baseline(base)))
    if any(each.outcome == "new" for each in assessment.findings):
        return "blamed"
    return "unknown" if assessment.unexcused else "untested" if assessment.untested else "cleared"


@pytest.mark.parametrize(("script", "trunk", "change", "expected"), CASES.values(), ids=CASES)
def test_a_change_on_a_red_trunk(script, trunk, change, expected):
    steps = [Step("Test", script)] if isinstance(script, str) else script
    assert answer(execute(trunk | change, steps), execute(trunk, steps)) == expected


def test_a_set_that_prints_in_another_order_blames_nobody():
    files = {"test_a.py": "def test_all():\n    assert ','.join({'cpu', 'cuda', 'xpu'}) == ''\n"}
    head, base = (execute(files, [Step("Test", "pytest")], PYTHONHASHSEED=seed) for seed in "12")
    assert answer(head, base) == "unknown"


def test_a_second_lint_error_of_one_code_is_new():
    def entry(file, message):
        return f"\n>>> Lint for {file}:\n\n  Error (MYPY) [arg-type]\n    {message}\n\n"

    old, new = entry("pad.py", 'got "str"; expected "int"'), entry("ops.py", 'got "None"')
    head, base = ([printed(log + EXIT, "lintrunner")] for log in (old + new, old))
    assert answer(head, base) == "blamed"


def test_a_bazel_target_says_too_little_to_be_excused():
    log = f"//lab:all_test     FAILED in 0.4s\n\nExecuted 1 out of 1 test: 1 fails locally.\n{EXIT}"
    steps = [printed(log, "bazel test //...")]
    assert answer(steps, steps) == "unknown"


def test_a_coverage_floor_is_not_hidden_by_trunks_failing_test():
    floor = "FAIL Required test coverage of 90% not reached. Total coverage: 61.00%\n"
    log = pytest_log(test_a="KeyError: 'x'")
    start = "=== test session starts ===\n=== tests coverage ===\n"
    assert answer(start + floor + log, start + log) == "blamed"


def test_a_package_that_pip_could_not_reach_is_not_blamed_on_the_change():
    log = (
        "WARNING: Retrying (Retry(total=0, connect=None)) after connection broken by "
        "'ConnectionResetError(104)': /simple/lab/\n"
        f"ERROR: Could not find a version that satisfies the requirement lab (from versions: none)\n{EXIT}"
    )
    assert answer([printed(log, "pip install lab")], [printed("Installed\n")]) == "unknown"
