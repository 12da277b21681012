import pytest

from bot.confirm.probe.names import select

IDS = ADD, ADD_HALF, MUL, FREE, NAMESAKE, DEEP = (
    "test/test_nn.py::TestNNCUDA::test_add_cuda[a::b.c]",
    "test/test_nn.py::TestNNCUDA::test_add_cuda[half]",
    "test/test_nn.py::TestNN::test_mul",
    "test/test_nn.py::test_free",
    "test/test_nn.py::TestNN::test_free",
    "test/inductor/test_deep.py::Deep::test_it",
)
FILE = list(IDS[:-1])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("commit")
    (root / "test/inductor").mkdir(parents=True)
    (root / "test/test_nn.py").write_text("class TestNN:\n    def test_mul(self): ...\n")
    (root / "test/inductor/test_deep.py").touch()
    return root


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (ADD, [ADD]),
        (FREE, [FREE]),
        (f"./{MUL}", [MUL]),
        (f"FAILED {MUL}", [MUL]),
        (f"FAILED [0.12s] {MUL} - assert [1] - 2", [MUL]),
        (f"FAILED {ADD} - KeyError: [3]", [ADD]),
        (f"../{MUL}", [MUL]),
        ("/home/me/lab/test/inductor", [DEEP]),
        (f"/home/runner/work/lab/{MUL}", [MUL]),
        ("test\\test_nn.py::TestNN::test_mul", [MUL]),
        ("test/test_nn.py", FILE),
        ("test_nn.py", FILE),
        ("test_nn 1/3", FILE),
        ("test/inductor/", [DEEP]),
        ("inductor/test_deep", [DEEP]),
        ("test_deep.py::test_it", [DEEP]),
        ("test_nn.py::test_add_cuda", [ADD, ADD_HALF]),
        ("test_nn.py::TestNN", [MUL, NAMESAKE]),
        ("test/test_nn.py TestNN.test_mul", [MUL]),
        ("test.test_nn.TestNN.test_mul", [MUL]),
        ("test.test_nn.TestNN::test_mul", [MUL]),
        ("test_mul (test_nn.TestNN)", [MUL]),
        ("test_mul (test.test_nn.TestNN.test_mul) (size=3)", [MUL]),
        ("test_add_cuda (__main__.TestNNCUDA)", [ADD, ADD_HALF]),
        ("setUpClass (test_nn.TestNN)", [MUL, NAMESAKE]),
        ("test.test_nn (unittest.loader._FailedTest.test.test_nn)", FILE),
        ("test_mul", [MUL]),
        ("test_nn.py::test_add", []),
        ("../test_nn.py", []),
        ("x" * 900, []),
    ],
)
def test_a_name_as_a_log_prints_it(root, name, expected):
    assert select(name, root).pick(IDS) == expected
