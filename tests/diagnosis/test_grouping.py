from bot.diagnosis.diagnose import combine
from bot.logs.failure import Failure, Frame, Reading, Totals

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {} GiB."
FAULT = "RuntimeError: CUDA error: an illegal memory access was encountered"


def reading(*headlines, source="job", frames=()):
    return Reading(
        tuple(
            Failure(headline, line, (headline,), f"test_{line}", frames, source=source)
            for line, headline in enumerate(headlines, 1)
        )
    )


def test_one_cause_is_one_finding_across_tests_and_jobs():
    headlines = [OUT_OF_MEMORY.format(size) for size in range(150)]

    [finding] = combine([reading(*headlines, source="a"), reading(*headlines, source="b")]).findings

    assert (finding.cause, len(finding.failures), finding.sources) == (
        "device-out-of-memory",
        300,
        ("a", "b"),
    )


def test_ordinary_errors_are_grouped_only_when_alike():
    findings = combine(
        [reading("KeyError: 'dim'", "TypeError: no len()", "KeyError: 'dim'")]
    ).findings

    assert [finding.tests for finding in findings] == [("test_1", "test_3"), ("test_2",)]


def test_one_assertion_is_one_finding_whatever_values_it_met():
    here = reading("assert 1 == 2", "assert 3 == 4", frames=(Frame("test_a.py", 5),))
    there = reading("assert 1 == 2", frames=(Frame("test_a.py", 9),))

    assert [len(finding.failures) for finding in combine([here, there]).findings] == [2, 1]


def test_the_cases_of_a_test_that_fail_one_assertion_are_one_finding():
    left = {"test_a[1]": "[0.0]", "test_a[2]": "[0.0, 0.5]", "test_b": "'all', of it"}
    failures = [
        Failure(f"AssertionError: Left: {value}", 1, (), test, (Frame("test_a.py", 5),))
        for test, value in left.items()
    ]

    findings = combine([Reading(tuple(failures))]).findings

    assert [each.tests for each in findings] == [("test_a[1]", "test_a[2]"), ("test_b",)]


def test_a_device_fault_is_blamed_on_its_first_test_and_owns_the_errors_after_it():
    poisoned = "RuntimeError: CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`"
    failures = reading(FAULT, poisoned, FAULT, "KeyError: 'dim'").failures

    fault, other = combine([Reading((failures[2], *failures[:2], failures[3]))]).findings

    assert (fault.cause, fault.tests[0]) == ("device-memory-fault", "test_1")
    assert (set(fault.tests), other.tests) == ({"test_1", "test_2", "test_3"}, ("test_4",))


def test_when_nothing_fits_the_finding_says_so():
    [finding] = combine([Reading((Failure("the wheel is too heavy", 1, ()),))]).findings

    assert (finding.cause, finding.title) == (None, "Unrecognised failure")


def test_totals_add_up_over_reports_and_logs_have_none():
    reports = [Reading(totals=Totals(3, 1, 0, 1)), Reading(totals=Totals(2, 0, 1, 0))]

    assert combine([*reports, Reading()]).totals == Totals(5, 1, 1, 1)
    assert combine([Reading()]).totals is None
