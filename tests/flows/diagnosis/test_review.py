"""What a pull request's author sees, unasked."""

from tests.flows.diagnosis.ci import (
    CPU,
    CUDA,
    DRIVER,
    EXIT,
    PASS,
    UNRELATED,
    calls,
    check,
    checks,
    comment,
    failing,
    finish,
    on_base,
    on_pull,
    propose,
)


def test_a_fork_hears_of_its_new_failure_at_once_and_turns_green_with_the_fix(sheriff, repo):
    base = on_base(repo)
    pull = propose(repo, fork=True)
    run = pull.add_run("ci")
    twin = run.add_job(CPU, "success", PASS)
    job = run.add_job(CUDA, "failure", failing())

    verdict, _, rest = comment(sheriff, pull).partition("**Next:** ")
    assert verdict == (
        "### 1 new failure, likely from this pull request\n"
        f"At {pull.head_sha[:7]}, from the logs alone. CI is still running.\n\n"
        "**Test failure**, new in this pull request\n"
        "```\nKeyError: 'twice'\n```\n"
        f"In [ci / test (cuda)]({job.html_url}). "
        f"The job passes on `main` at [{pull.base_sha[:7]}]({base.html_url}). "
        f"Every failure is on CUDA; the same job passes on [CPU]({twin.html_url}).\n\n"
        f"Look at [ops.py:2]({repo.html_url}/blob/{pull.head_sha}/ops.py#L2): "
        "the failure passes through this changed line.\n\n"
    )
    assert "- `tests/test_all.py::test_scale`" in rest

    run.complete()
    assert "still running" not in comment(sheriff, pull)
    [only] = checks(sheriff, pull)
    assert only.conclusion == "failure"
    assert [(each["path"], each["start_line"]) for each in only.annotations] == [("ops.py", 2)]
    assert len(calls(sheriff, repo, f"{job.id}/logs")) == 1

    pull.push({"ops.py": "def scale(x):\n    return 2 * x\n"})
    assert comment(sheriff, pull) == f"### Waiting for CI\nAt {pull.head_sha[:7]}."
    on_pull(pull, PASS)
    assert comment(sheriff, pull) == f"### CI passes\nAt {pull.head_sha[:7]}."
    assert check(sheriff, pull).conclusion == "success"

    finish(repo.add_run(run.head_sha, "late", "pull_request", "change"), {CUDA: failing()})
    assert comment(sheriff, pull) == f"### CI passes\nAt {pull.head_sha[:7]}."


def test_an_outage_and_a_broken_trunk_are_told_only_in_the_check(sheriff, repo):
    sheriff.set_policy(repo, "{diagnosis: {update_seconds: 0}, rerun: {automatic: false}}")
    base = on_base(repo, UNRELATED, job=CPU)
    pull = propose(repo)
    job = finish(pull.add_run("ci"), {CPU: UNRELATED, CUDA: DRIVER, "all-green": EXIT})

    assert comment(sheriff, pull) is None
    told = check(sheriff, pull)
    assert (told.conclusion, told.annotations) == ("neutral", [])
    assert told.title == "No failure is this pull request's doing, but some tests never ran"
    assert (
        "- **Broken on the base branch:** `ValueError: the table has no rows` in "
        f"`tests/test_all.py::test_load`, in [ci / test (cpu)]({job.html_url}). "
        f"It fails the same way on `main` at [{pull.base_sha[:7]}]({base.html_url}).\n"
        "- **Infrastructure:** `Failed to initialize NVML: Driver/library version mismatch`"
    ) in told.summary


def test_a_burst_of_failures_costs_one_more_look(sheriff, repo):
    sheriff.set_policy(repo, "diagnosis: {update_seconds: 600}")
    pull = propose(repo)
    sheriff.settle()  # heard of after the failure, its opening would cost a look of its own
    run = pull.add_run("ci")
    run.add_job("test (shard 1)", "failure", failing())
    first = comment(sheriff, pull)
    finish(run, {f"test (shard {n})": failing(f"test_{n}") for n in range(2, 6)})
    assert comment(sheriff, pull) == first

    sheriff.let_time_pass()
    text = comment(sheriff, pull)
    assert text.startswith("### 1 failure of unknown origin")
    assert "and 2 more jobs" in text
    assert "5 failing tests" in text
    assert len(calls(sheriff, repo, "/logs")) == 5
    assert len(calls(sheriff, repo, "/attempts/1/jobs")) == 2


def test_a_rerun_that_passes_clears_the_annotations_and_rereads_nothing(sheriff, repo):
    finish(repo.add_run("main", "ci"), {CUDA: PASS, CPU: UNRELATED})
    pull = propose(repo)
    run = pull.add_run("ci")
    job = finish(run, {CUDA: failing(), CPU: UNRELATED})
    assert len(check(sheriff, pull).annotations) == 1
    downloads = calls(sheriff, repo, "/logs")

    run.rerun(jobs=[job])
    finish(run, {CUDA: PASS})
    assert comment(sheriff, pull).startswith("### No failure is this pull request's doing\n")
    assert check(sheriff, pull).annotations == []
    assert calls(sheriff, repo, "/logs") == downloads


def test_a_late_log_is_waited_for_in_silence(sheriff, repo):
    on_base(repo)
    pull = propose(repo)
    run = pull.add_run("ci")
    job = run.add_job(CUDA, "failure", log=None)
    assert comment(sheriff, pull) is None
    assert "GitHub has no log for it." in check(sheriff, pull).summary

    job.write_log(failing())
    sheriff.let_time_pass()
    assert comment(sheriff, pull).startswith("### 1 new failure")


def test_the_verdict_follows_a_base_that_finishes_later(sheriff, repo):
    trunk = repo.add_run("main", "ci")
    pull = propose(repo)
    on_pull(pull, UNRELATED)
    assert "The job has yet to finish on `main`" in comment(sheriff, pull)

    finish(trunk, {CUDA: UNRELATED})
    assert comment(sheriff, pull).startswith("### No failure is this pull request's doing\n")


def test_another_systems_failure_is_never_green(sheriff, repo):
    sheriff.github.app.events |= {"status", "check_run"}
    try:
        pull = propose(repo)
        on_pull(pull, PASS)
        assert check(sheriff, pull).conclusion == "success"
        repo.add_status(pull.head_sha, "jenkins", target_url="https://ci.example/1")
        other = repo.add_check_run(pull.head_sha, "buildkite")
        told = check(sheriff, pull)
    finally:
        sheriff.github.app.events -= {"status", "check_run"}

    assert (told.conclusion, told.title) == ("neutral", "No verdict: 2 checks cancelled or unread")
    unread = "Unread. It did not pass, and Sheriff reads only the logs of GitHub Actions."
    assert told.summary.endswith(
        f"- [buildkite]({other.html_url}): {unread}\n- [jenkins](https://ci.example/1): {unread}"
    )
    assert comment(sheriff, pull) is None


def test_a_workflow_that_could_not_start_blocks_but_sheriffs_own_is_ignored(sheriff, repo):
    pull = propose(repo)
    finish(pull.add_run("sheriff", event="workflow_dispatch"), {"confirm": failing()})
    run = pull.add_run("ci", queued=True)
    run.complete("startup_failure")

    assert comment(sheriff, pull) == (
        "### 1 failure of unknown origin: this pull request is neither blamed nor cleared\n"
        f"At {pull.head_sha[:7]}.\n\n**No diagnosis**\n"
        f"- [ci]({run.html_url}): The workflow could not start, so none of its jobs ran. "
        "Its page names the mistake; a re-run will not cure it."
    )
    assert check(sheriff, pull).conclusion == "failure"
    assert calls(sheriff, repo, "/logs") == []


def test_a_write_whose_answer_is_lost_is_not_repeated(sheriff, repo):
    on_base(repo)
    pull = propose(repo)
    for path in ("/comments$", "/check-runs$"):
        sheriff.github.fail("POST", path, 502, after_write=True)
    pull.add_run("ci").add_job(CUDA, "failure", failing())

    assert comment(sheriff, pull).startswith("### 1 new failure")
    assert [len(each.annotations) for each in checks(sheriff, pull)] == [1]


def test_with_comments_off_only_the_check_tells(sheriff, repo):
    sheriff.set_policy(repo, "diagnosis: {comment: false}")
    pull = propose(repo)
    pull.add_run("ci").add_job(CUDA, "failure", failing())

    assert comment(sheriff, pull) is None
    assert check(sheriff, pull).conclusion == "failure"


def test_a_push_while_the_log_is_being_read_wins(sheriff, repo):
    pull = propose(repo)
    sheriff.github.drop_webhooks("pull_request", "synchronize", times=1)
    pushed = []

    def push():
        pushed.append(pushed or pull.push({"notes": "1"}))

    sheriff.github.fail("GET", "/logs$", 500, when=push)  # `push` answers None, so nothing fails
    pull.add_run("ci").add_job(CUDA, "failure", failing())
    assert comment(sheriff, pull) is None
    assert pushed == [pull.head_sha]


def test_trunks_own_flake_is_learnt_from_its_events(sheriff, repo):
    run = on_base(repo, UNRELATED).run
    sheriff.settle()
    run.rerun()
    finish(run, {CUDA: PASS})
    sheriff.settle()
    pull = propose(repo)
    on_pull(pull, UNRELATED)

    assert comment(sheriff, pull) is None
    assert "- **Flaky:** `ValueError: the table has no rows`" in check(sheriff, pull).summary


def test_a_pause_holds_the_diagnosis_back(sheriff, repo):
    pull, issue = propose(repo), repo.open_issue("Quiet, please")
    sheriff.ask(issue, "!pause")
    pull.add_run("ci").add_job(CUDA, "failure", failing())
    assert (comment(sheriff, pull), checks(sheriff, pull)) == (None, [])

    sheriff.ask(issue, "!resume")
    assert comment(sheriff, pull).startswith("### 1 failure of unknown origin")
