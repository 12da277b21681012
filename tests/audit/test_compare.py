"""Inventories as node ids: `id!` is skipped, `id?` expected to fail, and `id=digest` has a body."""

import pytest

from bot.audit.compare import AuditPlan, compare
from bot.audit.findings import UncheckedFiles, ids_of
from bot.audit.run import read_report
from bot.audit.scope import Scope
from bot.confirm.probe.test_inventory.model import Collision, Family, Inventory, Shadow, Site
from bot.confirm.report import BadReport

PLAN = AuditPlan("base", "head", Scope(("a.py", "b.py")), ("cuda",))
SITE = Site("a.py", 1)


def inventory(listed="", **facts):
    families = {}
    for entry in listed.split():
        test_id, _, body = entry.rstrip("?!").partition("=")
        path, _, case = test_id.partition("::")
        owner, _, name = case.partition("[")[0].rpartition("::")
        device = next((d for d in ("cpu", "cuda") if owner.endswith(d.upper())), None)
        if device:
            owner, name = owner.removesuffix(device.upper()), name.rpartition(f"_{device}")[0]
        key = path, owner, name, device
        family = families.setdefault(key, Family(*key, SITE, body, {}))
        family.cases[case] = "why" if entry.endswith("!") else None
        if "?" in entry:
            family.expected_failures[case] = "why"
    return Inventory(tuple(families.values()), **{"present": ("a.py", "b.py")} | facts)


HARMLESS = {
    "a moved file": ("a.py::T::test_x a.py::test_y", "b.py::T::test_x b.py::test_y"),
    "a renamed class": ("a.py::T::test_x", "a.py::U::test_x"),
    "a renamed test": ("a.py::test_x=1", "a.py::test_y=1"),
    "new parameters": ("a.py::test_x", "a.py::test_x[1] a.py::test_x[2]!"),
    "other parameters": ("a.py::test_x[1] a.py::test_x[2]", "a.py::test_x[one]"),
    "classes merged": ("a.py::I::test_x a.py::F::test_x", "a.py::test_x[i] a.py::test_x[f]"),
    "a device": ("a.py::T::test_x", "a.py::TCPU::test_x_cpu a.py::TCUDA::test_x_cuda!"),
    "a dtype, by hand": ("a.py::test_x", "a.py::test_x_float32 a.py::test_x_cuda_bfloat16"),
    "twins folded": (
        "a.py::T::test_x a.py::T::test_x_cuda",
        "a.py::TCPU::test_x_cpu a.py::TCUDA::test_x_cuda",
    ),
    "twins folded elsewhere": (
        "a.py::T::test_x a.py::T::test_x_cuda",
        "a.py::UCPU::test_x_cpu a.py::UCUDA::test_x_cuda",
    ),
    "an old skip, moved": ("a.py::test_x!", "b.py::test_x!"),
    "a new test that skips": ("", "a.py::test_x!"),
}
LOSSES = {
    "beside an old namesake": ("a.py::test_x b.py::test_x", "b.py::test_x", "a.py::test_x", ""),
    "a stranger of the same name": (
        "a.py::T::test_init=1 a.py::T::test_y",
        "a.py::T::test_y b.py::U::test_init=2",
        "a.py::T::test_init",
        "",
    ),
    "beside an old twin": (
        "a.py::test_x a.py::test_x_cuda",
        "a.py::test_x",
        "a.py::test_x_cuda",
        "",
    ),
    "a longer name": ("a.py::test_x", "a.py::test_x_grad", "a.py::test_x", ""),
    "another dtype": ("a.py::test_x_half", "a.py::test_x_float", "a.py::test_x_half", ""),
    "one of two moved": (
        "a.py::T::test_x a.py::U::test_x",
        "b.py::U::test_x",
        "a.py::T::test_x",
        "",
    ),
    "a device dropped": (
        "a.py::TCPU::test_x_cpu a.py::TCUDA::test_x_cuda",
        "a.py::TCPU::test_x_cpu",
        "a.py::TCUDA::test_x_cuda",
        "",
    ),
    "one case skipped": (
        "a.py::test_x[1] a.py::test_x[2]",
        "a.py::test_x[1] a.py::test_x[2]!",
        "",
        "a.py::test_x[2]",
    ),
    "no parameters left": ("a.py::test_x[1]", "a.py::test_x[NOTSET]!", "", "a.py::test_x[NOTSET]"),
    "moved and skipped": ("a.py::test_x", "b.py::T::test_x!", "", "b.py::T::test_x"),
}


@pytest.mark.parametrize(("before", "after"), HARMLESS.values(), ids=HARMLESS)
def test_what_loses_no_test(before, after):
    findings = compare(PLAN, inventory(before), inventory(after))
    assert findings.summary == "No test is lost in 2 affected files"


@pytest.mark.parametrize(("before", "after", "removed", "skipped"), LOSSES.values(), ids=LOSSES)
def test_what_loses_one(before, after, removed, skipped):
    findings = compare(PLAN, inventory(before), inventory(after))
    assert ids_of(findings.removed) == removed.split()
    assert ids_of(findings.newly_skipped) == skipped.split()


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("a.py::test_x", "a.py::test_x?", "a.py::test_x"),
        ("a.py::test_x[1] a.py::test_x[2]", "a.py::test_x[1] a.py::test_x[2]?", "a.py::test_x[2]"),
        ("a.py::test_x=1", "b.py::test_y=1?", "b.py::test_y"),
        ("a.py::test_x!", "a.py::test_x?!", "a.py::test_x"),  # it runs only on a GPU
        ("a.py::test_x", "a.py::test_x[1] a.py::test_x[2]?", ""),
        ("a.py::test_x?", "b.py::test_x?", ""),
        ("a.py::test_x[1] a.py::test_x[2]?", "a.py::test_x[2]?", ""),
        ("a.py::test_x!", "a.py::test_x?", ""),
        ("a.py::test_x", "a.py::test_x?!", ""),  # which is newly skipped
        ("", "a.py::test_x?", ""),
    ],
)
def test_what_is_newly_expected_to_fail(before, after, expected):
    findings = compare(PLAN, inventory(before), inventory(after))
    assert ids_of(findings.newly_expected_to_fail) == expected.split()


def test_problems_that_the_base_had_are_not_the_change_s_even_if_they_move():
    def problems(*places):
        return inventory(
            collisions=tuple(Collision(p, "T", name, "cuda", (SITE, SITE)) for p, name in places),
            shadows=tuple(Shadow(f"{path}::{name}", SITE, SITE) for path, name in places),
        )

    before = problems(("a.py", "test_x"), ("b.py", "test_y"))
    after = problems(("b.py", "test_x"), ("a.py", "test_y"), ("b.py", "test_y"))
    findings = compare(PLAN, before, after)
    assert [(each.path, each.name) for each in findings.collisions] == [("a.py", "test_y")]
    assert [each.id for each in findings.shadowed] == ["a.py::test_y"]


BROKEN = inventory(broken={"a.py": "SyntaxError"})
SOUND = inventory("a.py::test_x")


@pytest.mark.parametrize(
    ("before", "after", "summary", "is_problem"),
    [
        (SOUND, BROKEN, "1 file failing to import", True),
        (BROKEN, BROKEN, "No problem found, but 1 file not compared", False),
        (BROKEN, inventory(broken={"a.py": "NameError"}), "1 file not checked", True),
        (BROKEN, SOUND, "No problem found, but 1 file not compared", False),
        (SOUND, Inventory.failed(["a.py"], "timed out"), "1 file not checked", True),
        (SOUND, inventory(skipped={"a.py": "no triton"}), "1 test newly skipped", True),
    ],
)
def test_a_file_that_was_not_read_is_never_clean(before, after, summary, is_problem):
    findings = compare(PLAN, before, after)
    assert (findings.summary, findings.has_problems) == (summary, is_problem)


def test_tests_may_have_moved_to_a_new_file_that_does_not_import():
    before = inventory("a.py::test_x", present=("a.py",))
    findings = compare(PLAN, before, inventory(present=("b.py",), broken={"b.py": "NameError"}))
    assert (findings.removed, findings.broken) == ((), (UncheckedFiles(("b.py",), "NameError"),))


@pytest.mark.parametrize(
    ("error", "is_plain"),
    [
        ("AssertionError: 5 != 6", True),
        ("AssertionError: Torch not compiled with CUDA enabled", False),
        ("ModuleNotFoundError: No module named 'triton'", False),
    ],
)
def test_only_a_plain_failure_is_said_to_be_hidden(error, is_plain):
    after = inventory("a.py::test_x!", failures={"a.py::test_x": error})
    assert compare(PLAN, SOUND, after).newly_skipped[0].hides == (error if is_plain else None)


@pytest.mark.parametrize("report", [b"", b"{}\n", b'{}\n{"families": 3}\n', b"\xff\n\xff\n"])
def test_a_damaged_report_clears_nobody(report):
    with pytest.raises(BadReport):
        read_report(PLAN, report)
