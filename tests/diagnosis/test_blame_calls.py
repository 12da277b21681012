"""Blame for code that had returned before the test failed, and the advice that goes with it."""

from difflib import unified_diff
from textwrap import dedent

import pytest

from bot.diagnosis.blame import SuspectDiff
from bot.diagnosis.finding import Finding
from bot.logs.failure import Failure, Frame

BASE, METER, OTHER = "src/pkg/base.py", "src/pkg/meter.py", "src/pkg/other.py"
DEEP, OPS, TEST = "src/pkg/deep.py", "src/pkg/ops.py", "tests/test_a.py"
PROJECT = {
    "src/pkg/__init__.py": "from .meter import Meter\nfrom .deep import *\nfrom . import ops\n",
    BASE: """\
        class Base:
            limit = 10

            def reset(self):
                self.seen = []

            def compute(self):
                return self.reduce()

            def reduce(self):
                return "base"

            def close(self):
                self.open = False
        """,
    METER: '''\
        from pkg.base import Base

        class Meter(Base):
            """Counts.

            >>> from pkg import first
            >>> first()
            4
            """

            def reduce(self):
                return "meter"

            def close(self):
                super().close()

            def __add__(self, other):
                return "sum"

            def visit(self, kind):
                return getattr(self, f"on_{kind}")()

            def on_leaf(self):
                return "leaf"
        ''',
    OTHER: "class Other:\n    def reset(self):\n        return 'other'\n",
    DEEP: """\
        def first(): return second()
        def second(): return third()
        def third(): return fourth()
        def fourth(): return 4
        def load(name): return importlib.import_module(f"pkg.{name}")
        def fused(x): return torch.ops.pkg.fused_scan(x)
        def wide(
            x: List[int] = None,
        ): ...
        """,
    OPS: """\
        TABLE = {
            "gelu": 1,
            "relu": 2,
        }
        TABLE["silu"] = 3

        @implements([aten.cat.default, aten.stack.default])
        def _(func, args):
            return "joined"

        @implements(aten.slice.Tensor)
        def _(func, args):
            return "sliced"

        register_kernel("pkg::scan", scan)

        def wrap(x):
            return x
        """,
    "csrc/scan.cu": "int fused_scan(int n) {\n  return n;\n}\n",
    "tests/conftest.py": "import pkg\n\n@pytest.fixture\ndef meter():\n    return pkg.Meter()\n",
}
RESET, OTHERS_RESET = (BASE, "seen = []", "seen = [0]"), (OTHER, "'other'", "0")
FOURTH, REDUCE = (DEEP, "return 4", "return 5"), (METER, '"meter"', "0")


def blamed(files, edits, failure, *, cause="assertion", presumed_guilty=True):
    before = {path: dedent(text) for path, text in files.items()}
    after = dict(before)
    for path, old, new in edits:
        assert old in after[path]
        after[path] = after[path].replace(old, new, 1)
    sides = ((p, before[p].splitlines(True), after[p].splitlines(True)) for p in before)
    diff = "".join("".join(unified_diff(a, b, f"a/{p}", f"b/{p}")) for p, a, b in sides)
    suspect = SuspectDiff(diff, after.get, presumed_guilty=presumed_guilty)
    return suspect.blamed(Finding(cause, "", "As the rule says.", (failure,)))


def after_running(code, *edits, name="test_it", parameters="", error="assert 0", **options):
    text = (
        f"import pkg\nfrom pkg import Meter\ndef {name}({parameters}):\n    {code}\n    assert 0\n"
    )
    failure = Failure(error, 1, (), f"{TEST}::{name}", (Frame(TEST, 5, name),))
    return blamed(PROJECT | {TEST: text}, edits, failure, **options)


def place(finding):
    return finding.blame and (finding.blame.file, finding.blame.line)


@pytest.mark.parametrize(
    ("code", "edit", "line"),
    [
        pytest.param("m = Meter(); m.reset()", RESET, 5, id="an inherited method"),
        pytest.param("Meter().compute()", REDUCE, 12, id="an override that the base calls"),
        pytest.param("Meter().close()", (BASE, "False", "True"), 14, id="through super"),
        pytest.param("Meter() + 1", (METER, '"sum"', "0"), 18, id="an operator"),
        pytest.param("Meter().limit", (BASE, "10", "11"), 2, id="a class's attribute"),
        pytest.param("Meter().visit(kind)", (METER, '"leaf"', "0"), 24, id="a visitor's method"),
        pytest.param("Meter().compute()", (METER, '    def reduce(self):\n        return "meter"\n\n', ""), 9, id="a removed override"),
        pytest.param("Meter().on_leaf()", (METER, '\n    def on_leaf(self):\n        return "leaf"\n', ""), 21, id="a removed last method"),
        pytest.param("pkg.wide(1)", (DEEP, "= None", "= 0"), 8, id="a default"),
        pytest.param("pkg.wide(1)", (DEEP, "List[int]", "list[int]"), None, id="not an annotation"),
        pytest.param("pkg.first()", FOURTH, 4, id="four calls behind a star import"),
        pytest.param("torch.cat([pkg.ops.wrap(x)])", (OPS, '"joined"', "0"), 9, id="a handler"),
        pytest.param("pkg.ops.wrap(x)", (OPS, '"] = 3', '"] = 4'), 5, id="a module's statement"),
        pytest.param("pkg.load(name)", OTHERS_RESET, 3, id="a computed import"),
        pytest.param("pkg.fused(x)", ("csrc/scan.cu", "return n", "return 0"), 2, id="a kernel"),
        pytest.param("Meter().reset()", OTHERS_RESET, None, id="not a class that is never used"),
        pytest.param("Meter().compute()", RESET, None, id="not a method that is never called"),
        pytest.param("Meter().compute()", (BASE, '"base"', "0"), None, id="not what is overridden"),
        pytest.param("Meter().reset()", FOURTH, None, id="not what only a docstring calls"),
        pytest.param("Meter().reset()", (METER, '    def on_leaf(self):\n        return "leaf"\n', ""), None, id="not a removed method that is never called"),
        pytest.param("Meter().reset()", (METER, "import Base", "import Base, abc"), None, id="not an import"),
        pytest.param("pkg.first()", ("csrc/scan.cu", "return n", "return 0"), None, id="not another kernel"),
    ],
)  # fmt: skip
def test_what_the_test_calls_is_followed(code, edit, line):
    assert place(after_running(code, edit)) == (line and (edit[0], line))


def test_a_fixture_tells_the_class_of_its_object():
    assert place(after_running("meter.reset()", RESET, OTHERS_RESET, parameters="meter")) == (
        BASE,
        5,
    )


def test_a_compilers_error_within_a_test_is_followed_like_any_other():
    assert place(after_running("pkg.first()", FOURTH, cause="build-error")) == (DEEP, 4)


@pytest.mark.parametrize(("name", "expected"), [("test_it", None), ("test_fourth", (DEEP, 4))])
def test_in_a_vast_project_far_code_must_be_the_tests_subject(monkeypatch, name, expected):
    monkeypatch.setattr("bot.diagnosis.blame.reach._MAX_DEFINITIONS", 4)
    assert place(after_running("pkg.first(); pkg.load()", FOURTH, name=name)) == expected


def test_a_doctest_is_followed_from_its_examples():
    failure = Failure("Got 5", 1, (), f"{METER}::pkg.meter.Meter", (Frame(METER, 7),))
    assert place(blamed(PROJECT, [FOURTH, RESET], failure)) == (DEEP, 4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("test_it", None), ("test_reset", (BASE, 5)), ("test_reduce", (METER, 12))],
)
def test_of_two_changed_files_in_use_only_the_tests_subject_is_singled_out(name, expected):
    assert (
        place(after_running("m = Meter(); m.reset(); m.reduce()", RESET, REDUCE, name=name))
        == expected
    )


@pytest.mark.parametrize(
    ("code", "edit", "expected"),
    [("Meter().reset()", RESET, (BASE, 5)), ("pkg.first()", FOURTH, None), ("pkg.load(name)", RESET, None)],
)  # fmt: skip
def test_only_a_near_tie_is_evidence_for_a_verdict(code, edit, expected):
    assert place(after_running(code, edit, presumed_guilty=False)) == expected


@pytest.mark.parametrize("statement", ["x = {1: a,\n  2: b}\n", "x = a + \\\n  b\n"])
def test_a_failing_statement_is_followed_to_its_last_line(statement):
    failure = Failure("KeyError", 1, (), None, (Frame("a.py", 1),))
    assert place(blamed({"a.py": statement}, [("a.py", "b", "c")], failure)) == ("a.py", 2)


UNIMPLEMENTED = "NotImplementedError: attempting to run unimplemented operator/function: "
SLICE = '@implements(aten.slice.Tensor)\ndef _(func, args):\n    return "sliced"\n\n'


@pytest.mark.parametrize(
    ("error", "old", "new", "key"),
    [
        (UNIMPLEMENTED + "func=<OpOverload(op='aten.slice', overload='Tensor')>", SLICE, "", "aten.slice"),
        (UNIMPLEMENTED + "aten.cat.default", "aten.cat.default, ", "", "aten.cat.default"),
        (UNIMPLEMENTED + "<built-in method stack of type object>", "aten.stack", "aten.vstack", "stack"),
        ("Could not run 'pkg::scan' with arguments from the 'CUDA' backend", 'register_kernel("pkg::scan", scan)\n', "", "pkg::scan"),
        ("KeyError: 'gelu'", '    "gelu": 1,\n', "", "gelu"),
        ("ValueError: unknown activation: silu", 'TABLE["silu"] = 3\n', "", "silu"),
        (UNIMPLEMENTED + "aten.stack.default", "aten.cat.default, ", "", None),
        (UNIMPLEMENTED + "aten.mm.default", SLICE, "", None),
        ("KeyError: 'gelu'", '"gelu": 1,\n    "relu": 2,', '"relu": 2,\n    "gelu": 1,', None),
        ("assert 'gelu' == 'relu'", '    "gelu": 1,\n', "", None),
    ],
)  # fmt: skip
def test_a_removed_registration_is_blamed_and_is_to_be_restored(error, old, new, key):
    found = after_running("pass", (OPS, old, new), error=error, cause="missing-backend-op")
    assert (found.blame and found.blame.reason) == (
        key and f"this removes the registration of `{key}`"
    )
    assert ("Restore it" in found.advice) == bool(key)


@pytest.mark.parametrize(("operator", "is_blamed"), [("aten.cat", True), ("aten.mm", False)])
def test_a_dropped_import_takes_its_registrations_with_it(operator, is_blamed):
    package = "src/pkg/__init__.py"
    found = after_running(
        "pass", (package, "from . import ops\n", ""), error=UNIMPLEMENTED + operator
    )
    assert place(found) == ((package, 2) if is_blamed else None)


GENERATED = "`test_relu`, generated by `add` at `t.py:2`, to `test_relu_cuda`, which is already generated by `add` at `t.py:3`."


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ('def add(n):\n    setattr(T, f"test_{n}", a)\n    setattr(T, f"test_{n}_cuda", b)\n', GENERATED),
        ('def add(n):\n    setattr(T, "test_" + n, a)\n    setattr(T, "test_" + n + "_cuda", b)\n', GENERATED),
        ('def add(n):\n    name = "test_%s" % n\n    on_gpu = name + "_cuda"\n', GENERATED),
        ("class T:\n    def test_relu(self): ...\n    def test_relu_cuda(self): ...\n", "defined at `t.py:2`, to `test_relu_cuda`, which is already defined at `t.py:3`."),
        ('def add(n):\n    setattr(T, f"test_{n}", a)\n\n', "As the rule says."),
    ],
)  # fmt: skip
def test_a_collision_names_both_definitions(source, advice):
    error = "AssertionError: Redefinition of test test_relu_cuda"
    failure = Failure(error, 1, (), "t.py", (Frame("t.py", 4, "<module>"),))
    edit = ("t.py", "pass", "instantiate_device_type_tests(T, globals())")
    found = blamed({"t.py": source + "pass\n"}, [edit], failure, cause="test-name-collision")
    assert advice in found.advice
    assert place(found) == ("t.py", 4)


def test_a_file_is_read_once_for_all_findings():
    reads = []
    suspect = SuspectDiff("", reads.append)
    for line in (1, 2):
        suspect.blamed(
            Finding(None, "", "", (Failure("Error", 1, (), None, (Frame("a.py", line),)),))
        )
    assert reads == ["a.py"]


CHAIN = {
    "a.py": "def outer(x):\n    return one(x)\n",
    "b.py": "def one(x):\n    return two(x)\ndef two(x):\n    return inner(x)\n",
    "c.py": "def inner(x):\n    x = abs(x)\n    try:\n        return int(x)\n"
    "    except (OverflowError, TypeError):\n        return 0\n",
}
OUTER, CALLER = ("a.py", "one(x)", "one(*[x])"), ("b.py", "inner(x)", "inner(x * x)")


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([OUTER], ("a.py", 2)),
        ([OUTER, ("c.py", "abs(x)", "x * x")], ("c.py", 2)),
        ([CALLER, ("c.py", "abs(x)", "+x")], ("b.py", 4)),
        ([OUTER, ("c.py", "OverflowError, ", "KeyError, ")], ("c.py", 5)),
        ([OUTER, ("c.py", ", TypeError", ", KeyError")], ("a.py", 2)),
    ],
)
def test_which_of_the_changes_along_a_traceback_leads(edits, expected):
    error = "OverflowError: cannot convert float infinity to integer"
    frames = Frame("a.py", 2, "outer"), Frame("b.py", 2, "one"), Frame("b.py", 4, "two")
    failure = Failure(error, 1, (error,), None, (*frames, Frame("c.py", 4, "inner")))
    assert place(blamed(CHAIN, edits, failure)) == expected
