"""Files that import at neither commit, so that their source is all that is compared."""

from dataclasses import asdict, replace

import pytest

from bot.audit.compare import compare
from bot.audit.findings import ids_of
from bot.confirm.probe.test_inventory.model import Inventory
from bot.confirm.probe.test_inventory.uncollected import read_uncollected
from tests.audit.test_compare import PLAN, inventory

X = "def test_x(): pass\n"
METHOD = "    def test_x(self): pass\n"
ERROR = "ModuleNotFoundError: No module named 'triton'"


@pytest.fixture
def read(tmp_path):
    def read(files, collected=None):
        for path, text in files.items():
            (tmp_path / path).write_text(text)
        known = collected or Inventory(broken=dict.fromkeys(files, ERROR))
        known = replace(known, present=tuple(files))
        uncollected, parsed = read_uncollected(tmp_path, asdict(known))
        return replace(known, uncollected=tuple(uncollected), parsed=tuple(parsed))

    return read


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        (f"async {X}def helper():\n    {X}", "test_x"),
        (f"class TestA:\n    class TestB:\n    {METHOD}", "TestA::TestB::test_x"),
        (f"class Ops(unittest.TestCase):\n{METHOD}", "Ops::test_x"),
        (f"class Mixin:\n{METHOD}class Ops(Mixin, TestCase): pass", "Ops::test_x"),
        (f"class TestA:\n{METHOD}class TestB(TestA): pass", "TestA::test_x TestB::test_x"),
        (f"try:\n    {X}except ImportError:\n    {X}", "test_x"),
        (f"class Helper:\n{METHOD}", ""),
        (f"class TestBase:\n    __test__ = False\n{METHOD}", ""),
        (f"@pytest.fixture()\n{X}", ""),
        ("def test_x(:", ""),
    ],
)
def test_which_definitions_are_tests(read, text, cases):
    assert [
        case for each in read({"a.py": text}).uncollected for case in each.cases
    ] == cases.split()


def test_a_file_that_imports_may_define_more_tests_on_a_gpu(read):
    before = read({"a.py": f"{X}if gpu:\n    def test_y(): pass\n"}, inventory("a.py::test_x"))
    after = read({"a.py": X}, inventory("a.py::test_x"))
    assert ids_of(compare(PLAN, before, after).removed) == ["a.py::test_y"]


UNTOUCHED = "No problem found, but 1 file not compared"


@pytest.mark.parametrize(
    ("after", "summary"),
    [
        ({"a.py": X + "def test_y(): pass"}, UNTOUCHED),
        ({"b.py": X}, UNTOUCHED),
        ({"a.py": f"@pytest.mark.skipif(old_card)\n{X}"}, UNTOUCHED),
        ({"a.py": f"@pytest.mark.xfail(False)\n{X}"}, UNTOUCHED),
        ({}, "1 test gone"),
        ({"a.py": ""}, "1 test gone, 1 file not compared"),
        ({"a.py": f"@unittest.skip('later')\n{X}"}, "1 test newly skipped, 1 file not compared"),
        ({"a.py": f"off = mark.skip('x')\n@off\n{X}"}, "1 test newly skipped, 1 file not compared"),
        ({"a.py": f"pytest.skip('x')\n{X}"}, "1 test newly skipped, 1 file not compared"),
        ({"a.py": f"if not gpu:\n    pytest.skip('x')\n{X}"}, UNTOUCHED),
        (
            {"a.py": f"pytestmark = [pytest.mark.xfail]\n{X}"},
            "1 test newly expected to fail, 1 file not compared",
        ),
    ],
)
def test_what_a_change_does_to_such_a_file(read, after, summary):
    assert compare(PLAN, read({"a.py": X}), read(after)).summary == summary


def test_a_new_syntax_error_is_the_change_s_and_loses_no_test(read):
    before = read({"a.py": X})
    after = read({"a.py": "def test_x(:"}, Inventory(broken={"a.py": "SyntaxError"}))
    assert compare(PLAN, before, after).summary == "1 file failing to import"


@pytest.mark.parametrize(
    ("state", "summary"),
    [("skipped", "1 test newly skipped"), ("broken", "1 test gone")],
)
def test_a_test_that_ran_is_lost_by_moving_into_such_a_file(read, state, summary):
    facts = {state: {"b.py": ERROR}}
    before = read({"a.py": X, "b.py": ""}, inventory("a.py::test_x", **facts))
    after = read({"b.py": X}, inventory(**facts))
    assert compare(PLAN, before, after).summary == f"{summary}, 1 file not compared"


def test_a_test_that_is_still_written_but_no_longer_collected_is_gone(read):
    before = read({"a.py": X}, inventory("a.py::test_x"))
    after = read({"a.py": f"if gpu:\n    {X}"}, inventory())
    assert compare(PLAN, before, after).summary == "1 test gone"


def test_a_rename_stands_for_the_test_of_its_own_file_whatever_its_variables(read):
    old = "def test_old(x):\n    assert half(x)\n"
    before = read({"a.py": old, "b.py": old})
    after = read({"a.py": "", "b.py": "def test_new(size):\n    assert half(size)\n"})
    assert ids_of(compare(PLAN, before, after).removed) == ["a.py::test_old"]


OLD = "def test_half_even():\n    assert half(4) == 2\n    assert half(8) == 4\n"
CASES = "@pytest.mark.parametrize('x, y', {})\ndef test_{}(x, y):\n    assert half(x) == y\n"
RENAMES = {
    "another check": (OLD.replace("half_even", "halves") + "    assert half(3) == 1\n", True),
    "parameters": (CASES.format([(4, 2), (8, 4), (3, 1)], "halves"), True),
    "parameters from elsewhere": (CASES.format("PAIRS", "half"), True),
    "another name, and other values": (CASES.format([(3, 1)], "half_odd"), False),
    "a sibling": (OLD.replace("even", "negative").replace("(", "(-").replace("(-)", "()"), False),
    "another function": (OLD.replace("_even", "").replace(" half(", " third("), False),
    "a weaker check": (OLD.replace("_even", "").replace("==", "<="), False),
    "a check dropped": ("def test_half():\n    assert half(8) == 4\n", False),
}


@pytest.mark.parametrize(("text", "lives_on"), RENAMES.values(), ids=RENAMES)
def test_a_renamed_test_lives_on_if_it_was_widened(read, text, lives_on):
    findings = compare(PLAN, read({"a.py": OLD}), read({"a.py": text}))
    assert ids_of(findings.removed) == ([] if lives_on else ["a.py::test_half_even"])


def test_two_tests_may_be_widened_into_one(read):
    before = read({"a.py": OLD + "def test_half_odd():\n    assert half(3) == 1\n"})
    after = read({"a.py": CASES.format([(4, 2), (8, 4), (3, 1)], "halves")})
    assert compare(PLAN, before, after).removed == ()
