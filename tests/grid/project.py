"""The project, the states that its trunk can be in, the changes to it, and its CI jobs."""

from tests.actions import Step


def tests(owner, **bodies):
    """A file of tests for either runner. Each notes that it ran, and that it passed."""
    methods = "".join(
        f"\n    def {name}(self):\n        ran('{label}')\n        {check}\n        ran('{label} passed')\n"
        for name, (label, check) in bodies.items()
    )
    head = "import os\nimport unittest\n\nimport ops  # noqa: F401\nfrom ledger import ran\n\nDEVICE = os.environ['DEVICE']\n"
    return f"{head}\n\nclass {owner}(unittest.TestCase):{methods}"


def ops(**returns):
    given = {"first": "1", "scale": "x * 2", "shift": "x + 1", "last": "9"} | returns
    return "\n\n".join(f"def {name}(x=0):\n    return {value}\n" for name, value in given.items())


def first_tests(owner="TestA", name="test_first", check="self.assertEqual(ops.first(), 1)"):
    return tests(
        owner, **{name: ("first", check)}, test_scale=("scale", "assert ops.scale(2) == 4")
    )


def last_tests(check="self.assertEqual(ops.last(), 9)"):
    return tests("TestZ", test_last=("last", check))


GREEN = {
    "ledger.py": "import os\n\n\ndef ran(name):\n    with open(os.environ['LEDGER'], 'a') as file:\n        file.write(name + '\\n')\n",
    "ops.py": ops(),
    "io_utils.py": "def load():\n    return []\n",
    "test_a.py": first_tests(),
    "test_m.py": tests("TestM", test_shift=("shift", "assert ops.shift(1) == 2")),
    "test_z.py": last_tests(),
    "a.c": "int a(void) { return 1; }\n",
    "b.c": "int b(void) { return 2; }\n",
    "ruff.toml": "lint.select = ['F']\n",
    "Makefile": (
        "check: lint test\ntest-first: test lint\nall: a.o b.o test\n"
        "lint:\n\truff check -n .\ntest:\n\tpython -m pytest\n%.o: %.c\n\tgcc -c $<\n"
    ),
    "ci.sh": "set -e\nfor file in test_*.py; do python -m pytest -q $file; done\n",
}
BROKEN = "{}['rows']"
# A test that fails before its check would hide a change's fault from any reader of logs.
LAST_BROKEN = f"self.assertEqual(ops.last(), 9); {BROKEN}"

TRUNKS = {
    "green": {},
    "first test fails": {"test_a.py": first_tests(check=BROKEN)},
    "last test fails": {"test_z.py": last_tests(LAST_BROKEN)},
    "two tests fail": {"test_a.py": first_tests(check=BROKEN), "test_z.py": last_tests(LAST_BROKEN)},
    "a test fails on one GPU": {"test_z.py": last_tests("self.assertEqual(ops.last(), 9); assert DEVICE != 'mi300'")},
    "a file fails to import": {"test_a.py": f"import gone  # noqa: F401\n{first_tests()}"},
    "lint fails": {"io_utils.py": "import json\n\n\ndef load():\n    return []\n"},
    "the build fails": {"a.c": "int a(void) { return missing; }\n"},
}  # fmt: skip


def renamed(files, old, new):
    return {old: None, new: files[old]}


# Each takes trunk's files. One is guilty if the job fails with it on a green trunk.
CHANGES = {
    "docs": lambda files: {"README.md": "A typo is fixed.\n"},
    "a refactoring": lambda files: {"ops.py": f"# The operators.\n{ops(scale='2 * x')}"},
    "a new test": lambda files: {"test_b.py": tests("TestB", test_new=("new", "assert ops.first()"))},
    "a renamed file": lambda files: renamed(files, "test_a.py", "test_alpha.py"),
    "a renamed test": lambda files: {
        "test_a.py": files["test_a.py"].replace("TestA", "TestFirst").replace("test_first", "test_one")
    },
    "a deleted file": lambda files: {"test_m.py": None},
    "a fix of the first file": lambda files: {"test_a.py": GREEN["test_a.py"] + "# Fixed.\n"},
    "an early test broken": lambda files: {"ops.py": ops(scale="x * 3")},
    "a later test broken": lambda files: {"ops.py": ops(shift="x - 1")},
    "the last test broken": lambda files: {"ops.py": ops(last="8")},
    "a new test that fails": lambda files: {"test_zz.py": tests("TestNew", test_new=("new", "assert ops.first() == 2"))},
    "a lint error": lambda files: {"ops.py": f"import sys\n\n\n{ops()}"},
    "a compile error": lambda files: {"b.c": "int b(void) { return undeclared; }\n"},
}  # fmt: skip


def job(*steps, name="test"):
    return {name: [Step("Test", each) if isinstance(each, str) else each for each in steps]}


PYTEST, UNITTEST, RUFF = "python -m pytest", "python -m unittest", "ruff check -n ."
LINT, UPLOAD = Step("Lint", RUFF), Step("Upload results", "echo done")
WORKFLOWS = {
    "pytest": job(PYTEST, UPLOAD),
    "pytest -q": job(f"{PYTEST} -q --tb=short"),
    "pytest -v": job(f"{PYTEST} -v -rA --tb=native"),
    "pytest -x": job(f"{PYTEST} -x"),
    "pytest -x -q": job(f"{PYTEST} -x -q"),
    "pytest --maxfail": job(f"{PYTEST} -v --maxfail=2"),
    "pytest with xdist": job(f"{PYTEST} -p xdist.plugin -n 2"),
    "unittest": job(UNITTEST),
    "unittest -v": job(f"{UNITTEST} discover -v"),
    "unittest -f": job(f"{UNITTEST} -f"),
    "a loop": job(f"for file in test_*.py; do\n  {PYTEST} $file\ndone"),
    "a loop of unittest": job(f"for file in test_*.py; do {UNITTEST} $file || exit 1; done"),
    "a loop that goes on": job(f"for file in test_*.py; do {PYTEST} $file || bad=1; done\nexit ${{bad:-0}}"),
    "a script": job("bash ci.sh"),
    "two commands": job(f"{PYTEST} test_a*.py\n{PYTEST} --ignore-glob='test_a*'"),
    "lint, then tests": job(f"{RUFF} && {PYTEST}"),
    "tests, then lint": job(f"{PYTEST}\n{RUFF}"),
    "tests and lint both": job(f"{PYTEST} || bad=1\n{RUFF} --output-format concise || bad=1\nexit ${{bad:-0}}"),
    "a lint step first": job(LINT, PYTEST, UPLOAD),
    "a lint step last": job(PYTEST, LINT),
    "a step that always runs": job(PYTEST, Step("Lint", RUFF, always=True)),
    "make": job("make check"),
    "make with lint last": job("make test-first"),
    "make with a build": job("make all"),
    "a compiler": job(Step("Build", "gcc -c a.c b.c"), name="build"),
    "a build step": job(Step("Build", "gcc -c a.c b.c"), PYTEST),
    "two jobs": job(PYTEST) | job(LINT, name="lint"),
    "shards": job(f"{PYTEST} test_[a-l]*.py", name="test (shard 1)")
    | job(f"{PYTEST} test_[m-z]*.py", name="test (shard 2)"),
    "two GPUs": job(PYTEST, name="test (default, 1, 1, linux.a100)")
    | job(PYTEST, name="test (default, 1, 1, linux.rocm.mi300)"),
}  # fmt: skip
