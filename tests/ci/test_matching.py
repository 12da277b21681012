import pytest

from bot.ci.matching import fingerprint, match
from bot.logs.failure import Failure


def failure(headline, test="test_x", detail=(), reader="pytest"):
    return Failure(headline, 1, (), test, reader=reader, detail=tuple(detail))


def of_step(headline, *detail):
    return failure(headline, None, (headline, *detail), "general")


CLOSE = "AssertionError: Tensor-likes are not close!"
GONE = "ERROR: these operators are gone:"
CASES = {
    "the very same": (failure("KeyError: 'dim'"), failure("KeyError: 'dim'"), "SAME"),
    "another test": (failure("KeyError: 'dim'"), failure("KeyError: 'dim'", "test_y"), "DIFFERENT"),
    "another kind of error": (failure("KeyError: 'dim'"), failure("OSError: 'dim'"), "DIFFERENT"),
    "another message": (failure("KeyError: 'dim'"), failure("KeyError: 'out'"), "SIMILAR"),
    "an address in the id": (failure("KeyError: 1", "t[<A at 0x7f0012345678>]"), failure("KeyError: 1", "t[<A at 0x7fabcdef0000>]"), "SAME"),
    "noise in the detail": (failure(CLOSE, detail=["Greatest absolute difference: 0.0012"]), failure(CLOSE, detail=["Greatest absolute difference: 0.0014"]), "SAME"),
    "far worse in the detail": (failure(CLOSE, detail=["Greatest absolute difference: 12.0"]), failure(CLOSE, detail=["Greatest absolute difference: 0.0014"]), "SIMILAR"),
    "another statement of the test": (failure(CLOSE, detail=["check(forward)"]), failure(CLOSE, detail=["check(backward)"]), "SIMILAR"),
    "a longer list": (of_step(GONE, " add", " relu"), of_step(GONE, " add"), "SIMILAR"),
    "a shorter list": (of_step(GONE, " add"), of_step(GONE, " add", " relu"), "SAME"),
    "a list in another order": (of_step(GONE, " add", " relu"), of_step(GONE, " relu", " add"), "SAME"),
}  # fmt: skip


@pytest.mark.parametrize(("here", "there", "expected"), CASES.values(), ids=CASES)
def test_whether_two_failures_are_the_same(here, there, expected):
    assert match(here, there).name == expected


@pytest.mark.parametrize(
    "vague",
    [
        failure("subprocess.CalledProcessError: Command 'x' returned non-zero exit status 1."),
        failure("FAILED test_all.py::test_x"),
        failure("FAILED test_all.py::test_x - AssertionError: Tensor-li..."),
        failure("//lab:all_test     FAILED in 0.4s", "//lab:all_test", reader="bazel"),
        failure("3/9 Test #3: warp ....***Failed   1.01 sec", "warp", reader="ctest"),
        of_step("Error: could not build the extension, see build.log"),
        of_step("Error: the smoke test failed"),
    ],
    ids=lambda each: each.headline[:30],
)
def test_a_failure_that_hides_its_reason_is_not_even_the_same_as_itself(vague):
    assert match(vague, vague).name == "SIMILAR"


def test_a_fingerprint_is_the_test_and_the_error():
    same, *others = (
        fingerprint(failure("KeyError: 'dim'")),
        fingerprint(failure("KeyError: 'dim'", "test_y")),
        fingerprint(failure("KeyError: 'out'")),
    )
    assert fingerprint(failure("E   KeyError: 'dim'", detail=["more"])) == same
    assert len({same, *others}) == 3
    assert fingerprint(failure("Process completed with exit code 1.")) is None
