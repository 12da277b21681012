"""`!confirm` and `!bisect`. Where only the question matters, no worker serves the runners."""

import shutil
from importlib.util import find_spec

import pytest

from bot.errors import TryLater
from bot.experiments import experiments, from_ci
from tests import scenarios
from tests.flows.confirmation.lab import (
    BAD,
    GOOD,
    LOG,
    PROJECT,
    TEST,
    UNDIAGNOSED,
    WORKFLOW,
    Lab,
    in_actions,
    local,
    report,
)
from tests.harness import AUTHOR, MAINTAINER
from tests.scenarios.parts import QUICK_START

pytestmark = pytest.mark.slow

UNSERVED = """
runners:
  - {name: mi300, device: rocm, jobs: "*rocm*"}
  - {name: a10g, device: cuda, jobs: "*cuda*"}
"""
CUDA_JOB = "cuda13.0 / test (default, 1, 5, linux.g5.12xlarge.nvidia.gpu)"


@pytest.fixture
def lab(sheriff):
    return Lab(sheriff, UNSERVED, UNDIAGNOSED, broken=False)


def test_a_torch_regression_goes_from_webhook_to_comment_through_each_back_end(sheriff, tmp_path):
    if not find_spec("torch"):
        pytest.skip("torch is not installed")
    sandbox = "bubblewrap" if shutil.which("bwrap") else "none"
    both = "device: cpu, framework: pytest, env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1}"
    sheriff.configure(f"""
        runners:
          - {{name: cpu, jobs: here, sandbox: {sandbox}, {both}}}
          - {{name: fleet, jobs: there, backend: actions, labels: lab, {both}}}
    """)
    truth = scenarios.build("bf16-numpy", tmp_path, QUICK_START)
    (test,), error = truth["failing_tests"], truth["message"]
    issues = {}
    for job in ("there", "here"):
        repo = sheriff.watch(UNDIAGNOSED, source=tmp_path)
        repo.commit("main", WORKFLOW)
        repo.create_branch("sheriff-runs")
        repo.executes_runs = True
        report(repo.add_run(truth["culprit"]), name=job, log=f"FAILED {test} - {error}\n")
        issues[job] = repo.open_issue("Trunk is red")
    for issue in issues.values():  # side by side, as each takes a while
        issue.comment(MAINTAINER, f"!confirm {truth['culprit'][:7]}")
    sheriff.settle()
    issues["there"].repo.runs[-1].wait()
    sheriff.settle()
    culprit, blame = truth["culprit"][:7], truth["blame"]
    for issue, runner in zip(issues.values(), ("fleet", "cpu"), strict=True):
        (comment,) = sheriff.comments(issue)
        assert comment.startswith(
            f"### Confirmed: `{culprit}` breaks `{test}`\n"
            f"Tested on a CPU: 4/4 runs fail at `{culprit}`, 4/4 pass at its parent.\n\n"
        )
        for part in (
            error,
            f"[{blame['file']}:{blame['line']}]",
            "Reproduce",
            f"Runner `{runner}`",
        ):
            assert part in comment


def test_bisection_starts_from_ci_s_results_and_names_the_pull_request(sheriff):
    lab = Lab(sheriff, local(), UNDIAGNOSED, broken=False)
    pull, repo = lab.propose(), lab.repo
    green = repo.commit("main", {"1": ""})
    pull.merge("rebase")
    culprit = repo.branches["main"]
    red = repo.commit("main", {"3": ""})
    report(repo.add_run(green), "success", "1 passed")
    job = report(repo.add_run(red))
    reply = lab.ask(repo.open_issue("Trunk is red"), "!bisect")
    assert reply.startswith(
        f"### Confirmed: [PR 1]({pull.html_url}) (`{culprit[:7]}`) breaks `{TEST}`\n"
        "Bisected 2 commits on a CPU. 2/2 runs fail at the culprit, and 4/4 pass at its parent."
    )
    assert f"\n\n- [{culprit[:7]}]({repo.html_url}/commit/{culprit}) Speed up double\n\n" in reply
    assert reply.endswith(f"<sub>Runner `cpu` · failed in [trunk / test]({job.html_url})</sub>")


def test_bisection_looks_past_a_lucky_pass_and_ignores_other_failures(lab):
    repo, other = lab.repo, LOG.replace("AssertionError: 5 != 6", "KeyError: 'x'")
    logs = [None, None, None, other, LOG, None, LOG]
    shas = [repo.commit("main", {str(number): ""}) for number in range(len(logs))]
    for sha, log in zip(shas, logs, strict=True):
        report(repo.add_run(sha), "failure" if log else "success", log, CUDA_JOB)
    assert lab.ask(repo.open_issue("Trunk is red"), "!bisect") == (
        "**Queued** for the runner `a10g`. Sheriff waits for it until TIME.\n\n"
        f"Sheriff is bisecting 4 commits, from `{shas[2][:7]}` to `{shas[6][:7]}`, with `{TEST}`."
    )
    _, request = lab.asked()
    assert (request.failed_in_ci, request.passed_in_ci[0]) == ((shas[4],), shas[5])


def test_the_failed_job_gives_the_tests_the_error_and_the_hardware(sheriff, lab):
    pull = lab.propose()
    lab.repo.commit("main", {"later": ""})
    run = pull.add_run()
    run.add_job("lint", log="FAILED test_lint.py::test_style - AssertionError: too long\n")
    report(run, name=CUDA_JOB)
    assert lab.ask(pull, "!confirm") == (
        "**Queued** for the runner `a10g`. Sheriff waits for it until TIME.\n\n"
        f"Sheriff is comparing `{lab.bad[:7]}` with `{lab.good[:7]}` on `{TEST}`."
    )
    _, request = lab.asked()
    assert request.headline.endswith("AssertionError: 5 != 6")
    assert (request.device, request.architecture, request.gpu_count) == ("cuda", "sm_86", 4)
    pull.push({"fix": ""})
    head = pull.head_sha
    sheriff.settle()
    assert (
        f"**Cancelled.** `{head[:7]}` was pushed in the meantime. Ask again to test that."
        in sheriff.comments(pull)
    )


def test_tests_and_devices_can_be_named(sheriff, lab):
    expected = {  # the runner, whether the log's error is looked for, and the architecture
        "test_double": ("a10g", True, "sm_86"),
        "test_double test_other": ("a10g", False, "sm_86"),
        "test_other --device CUDA": ("a10g", False, None),
        "--device mi300": ("mi300", True, "sm_86"),
    }
    pull = lab.propose()
    report(pull.add_run(), name=CUDA_JOB)
    for words in expected:
        sheriff.ask(pull, f"!confirm {words}")
    asked = [(runner, bool(each.headline), each.architecture) for runner, each in lab.all_asked()]
    assert asked == list(expected.values())


def test_a_forks_code_runs_only_at_a_commit_that_a_maintainer_names(lab):
    pull = lab.propose(fork=True)
    pull.push({"unreviewed": ""})
    head, stray = pull.head_sha, lab.repo.commit("stray", {"x": ""})
    assert lab.ask(pull, f"!confirm {head} {TEST}", by=AUTHOR).startswith(
        "`!confirm` needs write access"
    )
    for short in ("", head[:12]):
        assert lab.ask(pull, f"!bisect {short} {TEST}") == (
            "This pull request comes from a fork, so its code runs only at a commit that you name in full. "
            f"Review `{head[:7]}`, then post `!bisect {head} {TEST}`."
        )
    assert lab.ask(pull, f"!confirm {stray} {TEST}") == (
        f"`{stray}` is not in this pull request, whose head is `{head[:7]}`. Name one of its commits."
    )
    assert lab.ask(lab.repo.open_issue("Elsewhere"), f"!confirm {head} {TEST}") == (
        f"`{head}` is not on `main`. To test a pull request's commit, ask there."
    )
    lab.ask(pull, f"!confirm {lab.bad.upper()} {TEST}")
    assert lab.asked()[1].head == lab.bad


def test_a_command_that_was_cut_short_is_finished_though_ci_has_moved_on(sheriff, lab, monkeypatch):
    def die(*_):
        monkeypatch.undo()
        monkeypatch.setattr(from_ci, "failed_jobs", lambda *_: [])
        raise TryLater("As if the worker had been killed.")

    report(lab.repo.add_run(lab.repo.commit("main", BAD)), name=CUDA_JOB)
    monkeypatch.setattr(experiments, "resume", die)
    assert lab.ask(lab.repo.open_issue("Trunk is red"), "!confirm").startswith("**Queued**")


def test_a_merged_pull_request_is_tested_as_it_landed(lab):
    pull = lab.propose(fork=True)
    parent = lab.repo.commit("main", {"earlier": ""})
    pull.merge()
    lab.ask(pull, f"!confirm {TEST}")
    _, request = lab.asked()
    assert (request.base, request.head) == (parent, lab.repo.branches["main"])


def test_what_is_missing_is_named(sheriff, lab):
    pull, name_them = lab.propose(), "Name the tests to run: `!confirm TEST…`"
    assert lab.ask(pull, "!confirm") == f"No CI job has failed at `{lab.bad[:7]}`. {name_them}."
    report(pull.add_run("build"), name="cuda", log="Process completed with exit code 1.\n")
    assert (
        lab.ask(pull, "!confirm")
        == f"Sheriff found no failing test in the log of `build / cuda`. {name_them}."
    )
    assert (
        lab.ask(pull, "!confirm --device xpu")
        == "No runner fits `--device xpu`. Name one of these: `mi300`, `a10g`."
    )
    sheriff.configure("runners: []")
    assert lab.ask(pull, "!confirm --device cuda").startswith("Sheriff has no runner to run tests")


@pytest.mark.parametrize("runners", [local(), in_actions()], ids=["local", "actions"])
def test_a_failure_that_needs_the_merge_with_a_later_base_is_confirmed(sheriff, runners):
    apart = {"twice.py": GOOD["scale.py"]}
    apart["test_scale.py"] = PROJECT["test_scale.py"].replace("from scale", "from twice")
    lab = Lab(sheriff, runners, UNDIAGNOSED, apart, broken=False)
    lab.repo.executes_runs = True
    lab.repo.commit("main", {"twice.py": "from scale import double\n"}, "Share double")
    pull = lab.propose()
    report(pull.add_run())
    lab.ask(pull, "!confirm")
    for run in lab.dispatched:
        run.wait()
    sheriff.settle()
    assert sheriff.comments(pull)[0].startswith(f"### Confirmed: this pull request breaks `{TEST}`")
