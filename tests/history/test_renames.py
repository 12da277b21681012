import pytest

from bot.history.renames import count_tests, renames_between
from tests.picking.histories import Project


def source(owner="TestOps", add="test_add", mul="test_mul", check="1 + 1 == 2"):
    return (
        f"import ops\n\nclass {owner}:\n    def {add}(self):\n        assert {check}\n\n"
        f"    def {mul}(self):\n        assert ops.mul(2, 3) == 6\n"
    )


OLD, NEW = "test/test_ops.py", "test/test_math.py"
MOVED = {OLD: None, NEW: source()}


@pytest.mark.parametrize(
    ("change", "now", "before"),
    [
        (MOVED, f"{NEW}::TestOps::test_add[1-2]", f"{OLD}::TestOps::test_add[1-2]"),
        (MOVED, "test_math.py::TestOps::test_add", "test_ops.py::TestOps::test_add"),
        (MOVED, "test_math.TestOps.test_add", "test_ops.TestOps.test_add"),
        ({OLD: source(owner="TestMath")}, f"{OLD}::TestMath::test_add", f"{OLD}::TestOps::test_add"),
        ({OLD: source(add="test_sum")}, f"{OLD}::TestOpsCUDA::test_sum_cuda_float32", f"{OLD}::TestOpsCUDA::test_add_cuda_float32"),
        ({OLD: None, NEW: source("TestMath", "test_sum")}, f"{NEW}::TestMath::test_sum", f"{OLD}::TestOps::test_add"),
        ({OLD: source(add="test_sum", check="2 + 2 == 5")}, f"{OLD}::TestOps::test_sum", f"{OLD}::TestOps::test_sum"),
        ({NEW: source()}, f"{NEW}::TestOps::test_add", f"{NEW}::TestOps::test_add"),  # a copy
    ],
)  # fmt: skip
def test_a_test_is_followed_through_its_renames(tmp_path, change, now, before):
    project = Project(tmp_path / "project.git", {OLD: source()})
    head = project.commit("main", "Change", change)
    assert renames_between(project.repository, head, project.root, [now]).of_test(now) == before


def test_only_test_files_are_counted(tmp_path):
    project = Project(tmp_path / "project.git", {OLD: source(), "helpers.py": source()})
    assert count_tests(project.repository, project.root) == {OLD: 2}
