import pytest

from bot.ci.errors import match_lines, signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "AssertionError: Redefinition of test test_a_cuda",
            "AssertionError: Redefinition of test test_b_cuda",
        ),
        ("TypeError: <Warp at 0x7f0012345678>", "TypeError: <Warp at 0x7fabcdef0000>"),
        (
            "OSError: cannot open /tmp/tmpab12cd34/kernel.so",
            "OSError: cannot open /tmp/tmpzz99yy88/kernel.so",
        ),
        ("OSError: cannot open /tmp/tmpab12cd34.so", "OSError: cannot open /tmp/tmpzz99yy88.so"),
        ("/home/a/warp.c:2:10: error: no lanes", "/work/b/warp.c:7:3: error: no lanes"),
        ("Process 12 timed out after 300.01 seconds", "Process 97 timed out after 310.4 seconds"),
        ("Tried to allocate 2.00 GiB. GPU 0 is full", "Tried to allocate 512 MiB. GPU 1 is full"),
        ("AssertionError: 0.1875 not less than 0.001", "AssertionError: 2e-01 not less than 0.001"),
        (
            "2026-03-18 21:04:11,123 lost 10.0.0.1:5352",
            "2026-04-01 01:00:00,001 lost 10.0.0.9:4000",
        ),
        ("==12==ERROR: AddressSanitizer: SEGV", "==345==ERROR: AddressSanitizer: SEGV"),
        ("FAILED test_a.py::test_x - KeyError: 'dim'", "E   KeyError: 'dim'"),
        ("AssertionError: assert 1 == 2", "assert 1 == 2"),
        ("test_a.py ....Fatal Python error: Aborted", "Fatal Python error: Aborted"),
        ("test_a.py::test_x ++++++++ Timeout +++++++", "+++++ Timeout +++++"),
        (
            "3/9 Test #3: hang ....***Timeout   1.01 sec",
            "5/8 Test #4: hang ......***Timeout  12.50 sec",
        ),
    ],
)
def test_one_error_in_two_runs(one, other):
    assert signature(one) == signature(other) is not None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'dim'", "KeyError: 'out'"),
        ("KeyError: 'dim'", "IndexError: 'dim'"),
        ("No module named 'triton'", "No module named 'numpy'"),
        ("not implemented for 'float16'", "not implemented for 'float64'"),
        ("requires sm_80", "requires sm_90"),
        ("HTTP Error 404", "HTTP Error 503"),
        ("assert 1 == 2", "assert 1 == 3"),
        ("/src/warp.c:2: error: no lanes", "/src/block.c:2: error: no lanes"),
        ("requires torch==2.3.0", "requires torch==2.4.0"),
        ("needs numpy==1.26", "needs numpy==2.26"),
    ],
)
def test_different_errors(one, other):
    assert signature(one) != signature(other)


@pytest.mark.parametrize(
    "headline",
    [
        "exit code 1",
        "##[error]Process completed with exit code 1.",
        "error Command failed with exit code 1.",
        "make[2]: *** [Makefile:653: all] Error 1",
        "ninja: build stopped: subcommand failed.",
        "RuntimeError: test_nn 1/1 failed!",
        "subprocess.CalledProcessError: Command '['ninja']' returned non-zero exit status 1.",
        "The operation was canceled.",
        "Some tests failed",
        "BUILD FAILED in 7s",
        "collect2: error: ld returned 1 exit status",
        "Failed",
        "",
    ],
)
def test_a_generic_line_has_no_signature(headline):
    assert signature(headline) is None


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("assert 0.7951 >= 0.8", "assert 0.7948 >= 0.8", "SAME"),
        ("assert 0.795 >= 0.8", "assert 0.02 >= 0.8", "SIMILAR"),
        ("assert 0.79 >= 0.8", "assert 0.72 >= 0.8", "SIMILAR"),
        ("assert 1536 == 0", "assert 2048 == 0", "SIMILAR"),
        ("assert 1000 == 0", "assert 1001 == 0", "SIMILAR"),
        ("assert 10.0 == 20.0", "assert 10.4 == 20.0", "SIMILAR"),
        ("AssertionError: 1.25 != 2.5", "AssertionError: 1.26 != 2.5", "SIMILAR"),
        ("assert 0.30000001 == 0.5", "assert 0.30000004 == 0.5", "SAME"),
        ("assert 0.701 == 0.8 ± 0.01", "assert 0.703 == 0.8 ± 0.01", "SAME"),
        ("Greatest absolute difference: 0.0012", "Greatest absolute difference: 0.0019", "SAME"),
        ("Greatest absolute difference: 0.0012", "Greatest absolute difference: 41.5", "SIMILAR"),
        ("Tried to allocate 2.00 GiB", "Tried to allocate 2.50 GiB", "SAME"),
        ("Tried to allocate 2.00 GiB", "Tried to allocate 80.00 GiB", "SIMILAR"),
        ("rank 3 lost 10.0.0.1:5352", "rank 0 lost 10.0.0.9:4000", "SAME"),
        ("no reply from ('127.0.0.1', 42385)", "no reply from ('127.0.0.1', 51002)", "SAME"),
        ("KeyError: 'dim'", "KeyError: 'out'", "DIFFERENT"),
        ("not implemented for 'float16'", "not implemented for 'float64'", "DIFFERENT"),
    ],
)
def test_values_may_differ_by_noise_and_no_more(one, other, expected):
    assert match_lines(one, other).name == match_lines(other, one).name == expected
