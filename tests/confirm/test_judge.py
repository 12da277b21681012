import json
from dataclasses import asdict, replace

import pytest

from bot.confirm.hardware import on_hardware_of
from bot.confirm.judge import judge
from bot.confirm.probe.model import MAX_REPORT_BYTES, Observation, Request, Result, Run
from bot.confirm.report import BadReport, read_observation, read_session
from tests.confirm.simulation import play


@pytest.mark.parametrize(
    ("in_ci", "status", "here", "verdict"),
    [
        ("E   AssertionError: Redefinition of test test_a_cuda", "uncollected", "AssertionError: Redefinition of test test_b_cuda", "regression"),
        ("test_nn failed! Received signal: SIGSEGV", "crashed", "Fatal Python error: Segmentation fault", "regression"),
        ("worker 'gw1' crashed while running 'test'", "crashed", "Fatal Python error: Aborted", "regression"),
        ("Command took >30min, returning 124", "hung", "Timed out after 600 s", "regression"),
        ("Fatal Python error: Aborted", "crashed", "Fatal Python error: Segmentation fault", "inconclusive"),
        ("KeyError: 'timeout'", "hung", "Timed out after 600 s", "inconclusive"),
        ("KeyError: 'timeout'", "failed", "ValueError: timeout must be positive", "inconclusive"),
        ("ValueError: bad shape", "failed", "ValueError: bad stride", "inconclusive"),
    ],
)  # fmt: skip
def test_only_the_same_failure_counts(in_ci, status, here, verdict):
    def behave(run, test):
        return Result(test, status, here) if run.commit == "head" else Result(test, "passed")

    assert (
        play(Request("base", "head", ("test",), in_ci), behave, decide=judge)[0].verdict == verdict
    )


GOOD = Observation(Run("compare", "head", ("a",)), 1.5, (Result("a", "passed"),))


def encoded(**changes):
    return json.dumps(asdict(replace(GOOD, **changes))).encode()


def test_a_good_report_is_read():
    assert read_observation(encoded()) == GOOD
    assert read_session(b"\n".join([encoded(), encoded(), encoded()[:9]])) == [GOOD, GOOD]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: b"",
        lambda: b"[" * 100_000,
        lambda: b"\xff",
        lambda: encoded() + b" " * MAX_REPORT_BYTES,
        lambda: encoded(seconds=-1),
        lambda: encoded(seconds=float("nan")),
        lambda: encoded(problem="x" * 5000),
        lambda: encoded(results=(Result("a", "fine"),)),
        lambda: encoded(results=GOOD.results * 51),
    ],
)
def test_a_bad_report_is_refused(spoil):
    with pytest.raises(BadReport):
        read_observation(spoil())


@pytest.mark.parametrize(
    ("job", "architecture", "count"),
    [
        ("cuda13.0-py3.10-gcc11 / test (default, 1, 5, linux.g6.4xlarge.experimental.nvidia.gpu)", "sm_89", 1),
        ("cuda12.8-sm86 / test (distributed, 1, 3, lf.linux.g4dn.12xlarge.nvidia.gpu)", "sm_75", 4),
        ("linux-jammy-rocm-py3.10 / test (default, 1, 6, linux.rocm.gpu.gfx942.2)", "gfx942", 2),
        ("unit tests (MI300X, 8-GPU)", "gfx942", 8),
        ("build_and_test_sm_90a", "sm_90", None),
        ("linux-jammy-py3.10-gcc11 / test (default, 1, 5, linux.2xlarge)", None, None),
    ],
)  # fmt: skip
def test_hardware_in_a_jobs_name(job, architecture, count):
    request = on_hardware_of(job, Request("base", "head"))
    assert (request.architecture, request.gpu_count) == (architecture, count)
