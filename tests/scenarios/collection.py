"""Changes to which tests exist."""

from dataclasses import replace

from tests.scenarios.parts import (
    TESTS,
    Edit,
    Scenario,
    clip_project,
    history,
    ids,
    project,
)


def collision(device: str = "cpu") -> Scenario:
    """Generated *_cpu test names meet instantiate_device_type_tests; collection fails."""
    ops = 'ACTIVATIONS = {"relu": torch.relu, "sigmoid": torch.sigmoid, "tanh": torch.tanh}\n'
    tests = f"""
        class TestOps(TestCase):
            def check(self, function, device):
                if device == "cuda" and not torch.cuda.is_available():
                    self.skipTest("needs CUDA")
                x = torch.linspace(-1, 1, 5)
                self.assertEqual(function(x.to(device)).cpu(), function(x))

            def test_relu_is_not_negative(self):
                self.assertEqual(ops.ACTIVATIONS["relu"](-torch.ones(2)), torch.zeros(2))

        def add_test(name, op):
            setattr(TestOps, f"test_{{name}}", lambda self: self.check(op, "cpu"))
            setattr(TestOps, f"test_{{name}}_{device}", lambda self: self.check(op, "{device}"))

        for name, function in ops.ACTIVATIONS.items():
            add_test(name, function)
    """
    internal = "from torch.testing._internal."
    utils = f"{internal}common_utils import TestCase\n"
    files = project(ops, tests, imports=utils)
    call = "instantiate_device_type_tests"
    commits = history(
        "Run TestOps on every device type",
        Edit(TESTS, utils, f"{internal}common_device_type import {call}\n{utils}"),
        Edit(TESTS, "", f"\n{call}(TestOps, globals())\n"),
    )
    # Which of these names the error reports depends on PYTHONHASHSEED.
    red = Scenario(
        files,
        commits,
        "test-name-collision",
        (TESTS, f"{call}(TestOps"),
        [TESTS],
        "AssertionError: Redefinition of test test_",
        details={"collisions": [f"test_{op}_{device}" for op in ("relu", "sigmoid", "tanh")]},
    )
    if device == "cpu":
        return red
    details = red.details | {"with_cuda": {"failing_tests": red.failing, "message": red.message}}
    return replace(red, failing=[], message=None, verdict="needs-device", details=details)


def collision_cuda() -> Scenario:
    """Generated *_cuda test names collide only where CUDA is present; green on CPU."""
    return collision("cuda")


def shadowed_test() -> Scenario:
    """A second def hides a test; green, and the list of test ids does not change."""
    duplicate = "def test_clip():  # custom bounds"
    body = "assert ops.clip(torch.tensor([9.0]), 0.0, 2.0).item() == 2.0"
    commits = history("Test custom bounds", Edit(TESTS, "", f"\n{duplicate}\n    {body}\n"))
    return Scenario(
        clip_project(),
        commits,
        "test-name-collision",
        (TESTS, duplicate),
        verdict="coverage-loss",
        details={"shadowed_tests": ids("test_clip")},
    )


def vanished_tests() -> Scenario:
    """Green, but of twelve tests two are now skipped and two are no longer collected."""
    template = "def test_{0}():\n    assert ops.apply({0!r}, torch.ones(2)).shape == (2,)\n"
    names = [
        "abs",
        "ceil",
        "cos",
        "exp",
        "floor",
        "log",
        "neg",
        "relu",
        "sigmoid",
        "sin",
        "sqrt",
        "tanh",
    ]
    ops = "def apply(name, x):\n    return getattr(torch, name)(x)\n"
    files = project(ops, "\n".join(map(template.format, names)), imports="import pytest\n")
    gate = '@pytest.mark.skipif(not torch.xpu.is_available(), reason="needs XPU")\n'
    skipped, removed = ["test_exp", "test_log"], ["test_sqrt", "test_tanh"]
    commits = history(
        "Prepare the tests for XPU",
        *(Edit(TESTS, f"def {name}(", f"{gate}def {name}(") for name in skipped),
        *(Edit(TESTS, f"def {name}(", f"def xpu_{name}(") for name in removed),
    )
    return Scenario(
        files,
        commits,
        None,
        (TESTS, "def xpu_test_sqrt"),
        verdict="coverage-loss",
        details={"newly_skipped_tests": ids(*skipped), "removed_tests": ids(*removed)},
    )
