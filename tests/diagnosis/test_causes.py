"""The rules run their own examples; the rest tests what lies between a log and a rule."""

from string import Template

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import patterns
from bot.diagnosis.causes import advise, built_in_causes, cause_named, classify
from bot.diagnosis.causes.catalogue import data_file, patterns_in
from bot.logs.failure import Failure

CAUSES = built_in_causes()
KEYS = {"title", "infrastructure", "advice", "signs", "arguable", "proof", "hints", "unless", "yields_to", "examples", "counter_examples", "details"}  # fmt: skip


def failure(text, at=0):
    lines = tuple(text.split("\n"))
    return Failure(lines[at].removeprefix("E ").strip(), 1, (lines[at],), context=lines)


def cause_of(text, at=0):
    cause = classify(failure(text, at))
    return cause and cause.id


def advice_for(text):
    return advise(classify(failure(text)), [failure(text)])


def examples(cause, kind):
    """One a line; a line that starts with a bar belongs to the example above it."""
    block = data_file(f"rules/{cause.id}")[kind].strip()
    return [each.replace("\0", "\n") for each in block.replace("\n| ", "\0").split("\n")]


@pytest.mark.parametrize("cause", CAUSES, ids=lambda cause: cause.id)
class TestEachRule:
    def test_it_claims_its_examples(self, cause):
        assert [each for each in examples(cause, "examples") if cause_of(each) != cause.id] == []

    def test_it_leaves_its_counter_examples(self, cause):
        assert [
            each for each in examples(cause, "counter_examples") if cause_of(each) == cause.id
        ] == []

    def test_each_line_of_patterns_has_an_example(self, cause):
        rule, text = data_file(f"rules/{cause.id}"), "\n".join(examples(cause, "examples"))
        lines = patterns_in("".join(rule.get(key, "") for key in ("signs", "arguable", "hints")))
        lines += [detail.pattern for detail in cause.details]
        assert [line for line in lines if not patterns.found(line, text)] == []

    def test_it_names_only_what_exists(self, cause):
        assert set(data_file(f"rules/{cause.id}")) <= KEYS
        assert all(map(cause_named, cause.yields_to))
        for detail in cause.details:
            assert set(Template(detail.advice).get_identifiers()) <= set(
                patterns.group_names(detail.pattern)
            )


def test_causes_are_found_by_id():
    assert len(CAUSES) == 24
    assert cause_named("timeout").title == "Timeout"
    assert cause_named("../common") is None
    assert cause_named(None) is None


@pytest.mark.parametrize(
    ("text", "excuses"),
    [
        ("Failed to initialize NVML: Driver/library version mismatch", True),
        ("RuntimeError: CUDA error: uncorrectable ECC error encountered", True),
        ("HTTPError: 503 Server Error: Service Unavailable for url: https://example.com/a", True),
        ("HTTPError: HTTP Error 503: Service Unavailable\nDownloading https://example.com/a", True),
        ("HTTPError: HTTP Error 500: Internal Server Error", False),
        ("HTTPError: 502 Server Error: Bad Gateway for url: http://gateway:8000/v1", False),
        ("AssertionError: 'ok' != 'Driver/library version mismatch'", False),
        ("scan.cpp:3:5: error: duplicate case value cudaErrorNoDevice", False),
        ("OSError: [Errno 28] No space left on device", False),
        ("RuntimeError: Found no NVIDIA driver on your system.", False),
        ("curl: (6) Could not resolve host: exmaple.com", False),
        ("HTTPError: 404 Client Error: Not Found for url: https://example.com/a", False),
        ("RuntimeError: the server did not start\nHTTP Error 503: Service Unavailable", False),
    ],
)
def test_only_a_headline_beyond_argument_excuses_a_failure(text, excuses):
    cause = classify(failure(text))
    assert cause.id in ("network", "driver-or-runner")
    assert cause.infrastructure is excuses


@pytest.mark.parametrize(
    ("text", "at"),
    [
        ('    def test_big():\n        hint = "CUDA out of memory"\n>       run()\nE       RuntimeError: bad shape', 3),
        ("RuntimeError: bad shape\nUserWarning: CUDA initialization: CUDA unknown error", 0),
        ("RuntimeError: bad shape\nW0101 12:00:00 ops.cc:4] Segmentation fault handler installed", 0),
        ("RuntimeError: bad shape\ntest_mm.py::test_fp8 SKIPPED (requires sm_90)", 0),
        ("RuntimeError: bad shape\nFAILED test_a.py::test_errors[illegal memory access]", 0),
        ("AssertionError: Regex pattern did not match.\nE   Expected regex: 'out of device memory'", 0),
        ("assert 'no kernel image' in 'fine'", 0),
        ("assert 'unknown' == 'CUDA driver version is insufficient'", 0),
    ],
)  # fmt: skip
def test_an_error_that_is_only_mentioned_is_not_the_cause(text, at):
    assert cause_of(text, at) == "assertion"


def not_close(mismatched, absolute, relative, atol=1e-05, rtol=1.3e-06):
    return (
        f"AssertionError: Tensor-likes are not close!\nMismatched elements: {mismatched} / 1000\n"
        f"Greatest absolute difference: {absolute} at index (1, 2) (up to {atol} allowed)\n"
        f"Greatest relative difference: {relative} at index (3, 4) (up to {rtol} allowed)"
    )


def near(actual, expected):
    return (
        f"The difference between a and b is {abs(actual - expected)}, which exceeds tol, where\n"
        f"a evaluates to {actual},\nb evaluates to {expected}, and\ntol evaluates to 1e-06."
    )


ROUNDING, WRONG = "numeric-tolerance", "wrong-result"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(not_close(1000, 7.0, 0.017, rtol=0.001), ROUNDING, id="a long float16 sum"),
        pytest.param(not_close(300, 0.004, 310.0), ROUNDING, id="near zero"),
        pytest.param(not_close(1, 0.00002, "inf"), ROUNDING, id="at zero"),
        pytest.param(not_close(4, 0.25, 12.0, rtol=0.016), ROUNDING, id="bfloat16 cancels"),
        pytest.param(not_close(4, 0.25, 12.0), WRONG, id="float32 does not cancel so far"),
        pytest.param(not_close(900, 0.25, 12.0, rtol=0.016), WRONG, id="nor do most elements"),
        pytest.param(not_close(1000, 0.01, 1.0), WRONG, id="all zeros"),
        pytest.param(not_close(2, "3.4e+38", "1e+38", rtol=0.016), WRONG, id="garbage"),
        pytest.param(not_close(1, "nan", "nan"), WRONG, id="NaN"),
        pytest.param(not_close(1, "inf", "inf"), WRONG, id="overflow"),
        (near(3.1411, 3.14), ROUNDING),
        (near(0, 3.14), WRONG),
        ("Expected equality of these values:\n  out\n    Which is: 0.33333\n  ref\n    Which is: 0.33334", ROUNDING),
        ("Expected equality of these values:\n  out\n    Which is: 9.5\n  ref\n    Which is: 0.5", WRONG),
        ("Expected equality of these values:\n  size\n    Which is: 3\n  4", "assertion"),
        ("AssertionFailedError: expected: <1.0E-3> but was: <1.00001E-3>", ROUNDING),
        ("java.lang.AssertionError: expected:<2.0> but was:<NaN>", WRONG),
        ("assertion `left == right` failed\n  left: [1.0, 2.0000002]\n right: [1.0, 2.0]", ROUNDING),
        ("assertion `left == right` failed\n  left: [0.0, 0.0]\n right: [1.0, 2.0]", WRONG),
        ("AssertionError: 0.1234 != 0.1235 within 7 places (9.9e-05 difference)", ROUNDING),
        ("assert 0.0 == 4.5 ± 4.5e-06", WRONG),
        ("[ADD] NMSE = 0.9 > 0.0000001 FAIL", WRONG),
        ("AssertionError: cosine similarity 0.998 is too low", ROUNDING),
        ("AssertionError: cosine similarity 0.12 is too low", WRONG),
    ],
)  # fmt: skip
def test_the_figures_decide_between_rounding_and_a_wrong_result(text, cause):
    assert cause_of(text) == cause


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1.0, 200.01], ROUNDING),
        ([0.0, 0.0], WRONG),
        ([200.0, 1.0], WRONG),
        ([1.0, float("nan")], WRONG),
    ],
)
def test_the_real_libraries_messages(library, values, cause):
    module = pytest.importorskip(library)
    compare = module.testing.assert_allclose if library == "numpy" else module.testing.assert_close
    with pytest.raises(AssertionError) as error:
        compare(module.asarray(values), module.asarray([1.0, 200.0]))
    assert cause_of(f"AssertionError: {error.value}") == cause


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("RuntimeError: Expected all tensors to be on the same device, but found at least two devices, cuda:1 and cpu!", "One operand is on `cuda:1` and another on `cpu`."),
        ("RuntimeError: Tensor on device meta is not on the expected device cpu!", "One operand is on `meta` and another on `cpu`."),
        ("TypeError: Got unsupported ScalarType BFloat16", "NumPy has no `BFloat16`. Cast first: `x.float().numpy()`"),
        ("error: Incompatibility with architecture 'sm_86': unsupported type 'f8E5M2'", "This GPU is `sm_86`, which cannot run the code. Check the compute capability"),
        ("ValueError: only supported with compute capability of at least 8.0. Your GPU has compute capability 7.5.", "This GPU is `7.5`"),
        ("RuntimeError: this kernel requires sm_90", "The code asks for `sm_90`"),
        (not_close(2, 0.1875, 0.0028, rtol=0.001), "The greatest error is 0.1875 absolute (1e-05 allowed) and 0.0028 relative (0.001 allowed), and 2 of 1,000 elements differ. The values differ, perhaps only by rounding. Compare both sides with a float32 reference computed on the CPU"),
        (not_close(2, "nan", "nan"), "The values include NaN or infinity."),
        ("AssertionError: Redefinition of test test_add_cuda_float32", "`instantiate_device_type_tests` renames `test_add` to `test_add_cuda_float32`"),
        ("ModuleNotFoundError: No module named 'a`@team'", "`a` is not installed"),
        ("ptxas /tmp/tmpxft_01-6_k.ptx, line 9; error : Feature 'ldmatrix' requires .target sm_75 or higher", "The code needs `sm_75`, and the build"),
        ("torch._inductor.exc.InductorError: RuntimeError: Failed to find C compiler.", "Kernels are compiled during the test, and no compiler"),
        ("ERROR: Coverage failure: total of 71 is less than fail-under=80", "The tests cover less"),
        ("main.o: undefined reference to `unsigned int lab::scan<std::pair<int, int> >(int*)'", "The linker cannot find the template `lab::scan`"),
        ("RuntimeError: the loss became NaN at step 40", "Training diverged."),
        ("a.o: undefined reference to `lab::run(std::vector<int>)'", "The linker cannot find `lab::run`"),
        ("OSError: /dev/shm/nccl-a1: No space left on device", "The container's shared"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_70'", "This CUDA toolkit cannot build for `compute_70`"),
        ("==9==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020", "The sanitizer found a fault, `heap-use-after-free`"),
        ("ld: libgtest.so: undefined reference to `__cxa_call_terminate@CXXABI_1.3.15'", "A prebuilt library needs"),
        ("docs/index.rst:4: WARNING: undefined label: 'intro'", "The documentation's build"),
        ("The conflict is caused by:\n    lab 2.0 depends on numpy<3 and >=1.26", "`lab` needs `numpy<3 and >=1.26`"),
        ("Process completed with exit code 1.", "No rule fits this failure."),
    ],
)  # fmt: skip
def test_advice_uses_what_the_log_shows(text, start):
    assert advice_for(text).startswith(start)


def test_a_warning_is_no_excuse():
    assert classify(failure("Failed to initialize NVML: Unknown Error")).infrastructure
    warned = failure("a.py:2: UserWarning: Failed to initialize NVML: Unknown Error")
    assert not classify(warned).infrastructure


def test_advice_describes_the_headline_and_not_an_earlier_error():
    earlier = failure("No module named 'apex'\nModuleNotFoundError: No module named 'lab'", at=1)
    assert advise(classify(earlier), [earlier]).startswith("`lab` is not installed")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([each for cause in CAUSES for each in examples(cause, "examples")]),
    st.integers(0, 150),
    st.sampled_from(["`@team`", " @team ", "\ud800", "\r", "9" * 400, "e999", "$", "\0", "İ"]),
)
def test_a_hostile_log_cannot_write_in_the_advice(example, at, insertion):
    advice = advice_for(example[:at] + insertion + example[at:])
    assert advice.isprintable()
    assert advice.count("`") % 2 == 0
    assert "@" not in advice
    assert len(advice) < 700


def test_a_name_in_prose_is_not_a_statement():
    name, headline = "the pool hands out two devices", "Error: wrong count"
    failed = Failure(headline, 2, (headline,), test=name, context=(f"● {name}", headline))

    assert classify(failed) in (None, cause_named("assertion"))
