import re
import time
from dataclasses import replace

import pytest

from bot.budget import Budget
from bot.confirm.probe.model import Device
from bot.flows.catalogue import JOBS
from bot.store import experiments, job_runs, pauses, pull_summaries, rate_limits, withheld
from bot.store.dry import dry_database
from bot.store.job_runs import JobRun
from bot.store.pull_summaries import PullSummary
from bot.store.withheld import Withheld
from handlers.web import create_app
from handlers.web.dashboard.job_titles import ROUTINE
from handlers.web.dashboard.markdown import rendered
from tests.handlers.dashboard import sample, site
from tests.handlers.dashboard.sample import DAY, REPO, confirm, failure, insert, sha
from tests.handlers.dashboard.site import links, words

TWO = f"{{dashboard: {{public: true}}, repositories: [{REPO}, Acme/Second]}}"


def job(name, state="done", reason="", age=0, repo=REPO):
    return JobRun(f"guid/{name}", repo, name, 12, 1, time.time() - age, state, reason, 1.5)


def test_every_kind_of_link_leads_to_a_page_on_either_database(database_url, tmp_path):
    service = site.open_service(tmp_path, database_url)
    sample.fill(service.database, 60, days=10)
    client, seen, ahead = create_app(service).test_client(), set(), ["/"]
    for address in ahead:
        if (kind := re.sub(r"=[^&]*|\d+", "", address)) not in seen:
            seen.add(kind)
            answer = client.get(address)
            assert answer.status_code == 200, address
            ahead += links(answer)
    assert {"/failures/", "/failures?before", "/jobs?before", "/confirmation?id"} <= seen
    assert {"/branch?name", "/pull/", "/commit?sha", "/test?name", "/dry-run"} <= seen
    assert "sheriff_database_up 1.0" in client.get("/metrics").text


def test_a_new_install_says_what_to_do_next(client, client_for):
    assert "watches no repository yet" in words(client_for("dashboard: {public: true}").get("/"))
    for page, hint in {
        "/": "Sheriff has seen no CI job fail in the last 30 days.",
        "/failures": "When a CI job fails, its diagnosis appears here.",
        "/confirmations": "!confirm runs a failing test",
        "/releases": "release/2.10 Nothing is on its way to this branch.",
        "/jobs": "No worker serves the lane jobs. Start one with sheriff worker.",
        "/dry-run": "Dry run is off.",
    }.items():
        assert hint in words(client.get(page))


def test_jobs_show_their_state_time_and_reason_and_can_be_narrowed_to_failures(client, store):
    job_runs.begin(store, job("sync", age=90))
    job_runs.begin(store, job("answer-command", "refused", "No branch `x`"))
    refused = "Refused Answer a command #12 No branch x 1.5 s just now"
    assert words(client.get("/jobs")).endswith(
        f"{refused} Done Sync release branches #12 1.5 s 1 min ago"
    )
    assert words(client.get("/jobs?state=failed")).endswith(refused)


def test_routine_jobs_are_listed_only_on_request_or_if_they_go_wrong(client, store):
    job_runs.begin(store, job("branch-moved"))
    job_runs.begin(store, job("notice-ci-result", "failed"))
    for page, listed in {"/": False, "/jobs": False, "/jobs?state=any": True}.items():
        assert "Failed Note a CI result" in words(client.get(page))
        assert ("Done Note a push" in words(client.get(page))) == listed


def test_a_job_or_test_runs_of_an_unknown_kind_are_told_by_their_own_fields(client, store):
    assert ROUTINE.keys() <= JOBS.keys()
    about, did = (
        {"sha": sha(1), "experiment": "novel"},
        [{"what": "Merged it", "url": "", "text": ""}],
    )
    job_runs.begin(store, replace(job("polish-pull"), subject=about, effects=did))
    listed = client.get("/jobs")
    assert f"Done Polish pull #12 {sha(1)[:7]} its test runs Merged it 1.5 s" in words(listed)

    usual, runs = sample.confirmation(failure(), id="novel")
    result = {"patch": "-a\n+<b>\n", "source": "revert", "runs": 4}
    novel = experiments.add(store, replace(usual, kind="polish", result=result))
    experiments.keep_runs(
        store, novel, [replace(runs[1], run=replace(runs[1].run, purpose="buff"))]
    )
    page = words(client.get(next(each for each in links(listed) if "novel" in each)))
    assert page.startswith("Polish of #12 test/test_nn.py::TestNN::test_linear Finished Runner cpu")
    assert "Patch -a +<b> Source revert Runs 4 Run Commit Result Time 1. Buff" in page
    assert "Polish" in words(client.get("/confirmations?kind=other"))
    assert "Polish" not in words(client.get("/confirmations"))


def test_a_pause_has_a_banner(client, store):
    pauses.begin(store, REPO, pauses.ActivePause("ada", 12))
    assert words(client.get("/failures")).startswith("Paused by ada in #12.")


def test_nobody_is_told_to_mend_or_confirm_a_flake_that_a_re_run_cured(client, store):
    flake = failure(advice="Fix the code.", outcome="flaky", cured=True, failed_at=1e9)
    insert(store, "failures", [flake], repo=REPO)
    page = words(client.get("/failures/1"))
    assert "Attribution Flaky A re-run passed at this commit." in page
    assert "Failed 9 Sep 2001, 01:46:40 UTC" in page
    assert not re.search("Fix the code|!confirm", page)


def test_paging_keeps_the_filter_and_loses_no_failure_that_shares_a_time(client, store):
    alike = [failure(slot=str(n), failed_at=1e9 + 0.1234567, outcome="flaky") for n in range(60)]
    insert(store, "failures", [*alike, failure(failed_at=5)], repo=REPO)
    first = client.get("/failures?outcome=flaky")
    second = client.get(links(first)[-1])
    shown = [link for page in (first, second) for link in links(page) if "/failures/" in link]
    assert shown == [f"/failures/{id}" for id in range(60, 0, -1)]
    assert links(second)[-1] == "/failures?outcome=flaky"


def test_a_diagnosis_shows_its_excerpt_and_each_run_of_its_confirmation(client, store):
    stored = failure(advice="Fix `scale`.")
    insert(store, "failures", [stored], repo=REPO)
    assert "post !confirm on #12" in words(client.get("/failures/1"))

    confirm(store, stored, device="cuda")  # which is only what was asked for
    page, base, head = client.get("/failures/1"), sha("base")[:7], stored.sha[:7]
    assert re.findall("<mark>(.*)\n</mark>", page.text) == ["AssertionError: 5 != 6"] * 5
    assert f'<a href="{stored.job_url}">pull / test</a>' in page.text
    for part in (
        "Next: Fix scale.",
        "Verdict Confirmed on CPU Sheriff's own runs show that this change makes the test fail.",
        "The logs alone suggested: new. Cause Test failure",
        "Confirmation Regression",
        f"Device CPU Base {base} 4/4 pass Head {head} 4/4 fail Culprit {head}",
        f"8. Compare {head} head Failed AssertionError: 5 != 6",
        f"9. Compare {base} base Passed",
    ):
        assert part in words(page)


def test_a_confirmation_with_no_stored_failure_or_no_result_is_reachable(client, store):
    confirm(store, failure(), id="revert/a//../b?c#d")
    done, _ = sample.confirmation(failure(failed_at=5), id="capped", tests=())
    experiments.add(store, replace(done, state="over-cap", result=None, reason="The cap is used."))
    listed = client.get("/confirmations")
    finished, capped = (client.get(link) for link in links(listed) if "?id=" in link)
    assert "test_linear test/test_nn.py::TestNN Regression head 4/4 fail" in words(listed)
    assert "The whole suite Not run runner cpu" in words(listed)
    assert "4/4 runs fail at head" in words(finished)
    assert "The cap is used." in words(capped)


def test_a_gpu_is_named_as_the_runs_reported_it(client, store):
    experiment, _ = sample.confirmation(failure())
    card = vars(Device("cuda", "Imaginary 9", "sm_99", count=2))
    experiments.add(store, replace(experiment, result=experiment.result | {"device": card}))
    assert "on 2 x Imaginary 9 (sm_99)" in words(client.get("/confirmations"))


def test_unprintable_text_and_odd_links_are_left_out(client, store):
    stored = failure(job_url="data:,x")
    insert(store, "failures", [stored], repo=REPO)
    confirm(store, stored, output="\x1b[31mred\x1b[0m\0\ud800 and plain")
    page = client.get("/failures/1")
    assert "red and plain" in page.text
    assert "data:,x" not in page.text + client.get("/").text


def test_only_listed_repositories_are_shown_each_on_its_own_pages(client_for, store):
    for repo in (REPO, "acme/second", "acme/unlisted"):
        insert(store, "failures", [failure(headline=f"in {repo}")], repo=repo)
        job_runs.begin(store, job(f"of {repo}", repo=repo))
    client = client_for(TWO)
    assert re.findall(r"in (\S+/\S+)", words(client.get("/failures"))) == [REPO]
    assert "in acme/second" in words(client.get("/failures?repo=ACME/second"))
    assert "/releases?repo=Acme/Second" in links(client.get("/failures/2"))
    for page in ("/failures/2", "/failures/9?repo=Acme/Second", "/odd?repo=Acme/Second"):
        assert links(client.get(page))[0] == "/?repo=Acme/Second"  # the logo
    assert set(links(client.get("/?repo=acme/unlisted"))) == {"/"}
    assert client.get("/failures/3").status_code == 404
    assert re.findall(r" Of \S+ ?\S* (\S+/\S+) #12", words(client.get("/jobs"))) == [
        "acme/second",
        REPO,
    ]


def test_the_chart_has_a_legend_and_says_in_words_what_it_shows(client, store):
    now = int(time.time())
    rows = [("timeout", 0), ("timeout", 0), ("timeout", 6), (None, 6), ("network", 7)]
    records = [
        failure(execution=str(n), cause=cause, failed_at=now - age * DAY)
        for n, (cause, age) in enumerate(rows)
    ]
    insert(store, "failures", records, repo=REPO)
    page = client.get("/?days=7")
    assert "by cause Timeout: 3 jobs. Unrecognised or unread: 1 job. The table" in words(page)
    bars = re.findall(r'<rect class="(\w+)" .* y="(\S+)" .* height="(\S+)">', page.text)
    assert bars == [("c1", "95.0", "95.0"), ("none", "0.0", "95.0"), ("c1", "0.0", "190.0")]
    assert "Network failure: 1 job." in words(client.get("/"))


def test_a_dry_run_shows_the_confirmations_that_it_really_ran(client, client_for, store):
    insert(store, "failures", [failure()], repo=REPO)
    confirm(dry_database(store), failure())
    dry = client_for(f"{site.CONFIG}dry_run: true")
    for page in ("/confirmations", "/confirmation?id=reply/1/0", "/failures/1"):
        assert "4/4 fail" in words(dry.get(page))
        assert "4/4 fail" not in words(client.get(page))
    dry_database(store).forget(REPO)


def test_a_dry_run_has_a_banner_and_a_page(client, client_for, store):
    write = Withheld(REPO, time.time(), "guid/x", "Comment on #12", 12, None, "**Hello** <b>")
    withheld.record(store, "comment", write)
    assert not words(client.get("/jobs")).startswith("Dry run")
    assert "/dry-run" in links(client.get("/jobs"))
    assert "The dry run has ended" in words(client.get("/dry-run"))
    dry = client_for(f"{site.CONFIG}dry_run: true")
    assert words(dry.get("/jobs")).startswith(f"Dry run. Sheriff writes nothing to {REPO},")
    assert "<strong>Hello</strong> &lt;b&gt;" in dry.get("/dry-run").text


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("### A `b`", "<h3>A <code>b</code></h3>"),
        ("<details open><summary>a \\<b\\></summary>", "<details open><summary>a &lt;b&gt;</summary>"),
        ("<details ontoggle=x>", "&lt;details ontoggle=x&gt;"),
        ("<script>a</script>", "&lt;script&gt;a&lt;/script&gt;"),
        ("[a](javascript:b) [c](/jobs)", "<p>[a](javascript:b) [c](/jobs)</p>"),
        ("![a](https://b.example/c)", '<p>!<a href="https://b.example/c">a</a></p>'),
        ('```"><i>\n<i>\n```', '<pre><code class="language-&quot;&gt;&lt;i&gt;">&lt;i&gt;\n</code></pre>'),
    ],
)  # fmt: skip
def test_markdown_brings_no_html_but_sheriffs_own(markdown, html):
    assert rendered(markdown).strip() == html


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ({"verdict": "not-reproduced"}, "Not reproduced on CPU"),
        ({"verdict": "not-reproduced", "differences": ["no GPU"]}, "Not reproduced unlike the job"),
        ({"verdict": "pre-existing"}, "Already broken on CPU"),
        ({"verdict": "regression"}, "Confirmed on CPU"),
        ({"verdict": "inconclusive"}, "New"),
        ({"verdict": "regression", "tests": ["test_another"]}, "New"),
    ],
)
def test_a_failure_shows_the_latest_verdict_on_every_page(client, store, result, verdict):
    stored = failure()
    insert(store, "failures", [stored], repo=REPO)
    experiment, _ = sample.confirmation(stored)
    experiments.add(store, replace(experiment, result=experiment.result | result))
    lookups = (
        "/pull/12",
        f"/commit?sha={stored.sha}",
        f"/test?name={stored.test}",
        "/search?q=linear",
    )
    for page in ("/", "/failures", *lookups):
        assert re.search(f"pull / test {verdict} (#12|just now)", words(client.get(page))), page


def test_one_box_finds_a_pull_request_a_commit_a_test_and_an_error(client, store):
    stored = failure(test="t.py::Conv::test_conv_cuda_bfloat16")
    insert(
        store, "failures", [stored, failure(slot="b", headline="50% <i>", branch="rel")], repo=REPO
    )
    pull = PullSummary(12, "Fuse the bias", "author", "main", "b", "c" * 40, "open", None, None, 0)
    pull_summaries.save(store, REPO, pull)

    def search(text, **more):
        return client.get("/search", query_string={"q": text, **more})

    home, commit = f"http://127.0.0.1:9/{REPO}", f"/commit?sha={stored.sha}"
    exact = {
        **dict.fromkeys((" #12 ", "PR 12", "pr #12", f"{REPO}#12"), "/pull/12"),
        f"{home}/pull/12/files": "/pull/12",
        f"{home}/pull/12/checks?check_run_id=3".removeprefix("http://"): "/pull/12",
        stored.sha[:9].upper(): commit,
        pull.head[:7]: f"/commit?sha={pull.head}",
    }
    assert {text: search(text).location for text in exact} == exact
    for text in ("12", "THE BIAS"):
        assert "#12 Fuse the bias by author" in words(search(text))
    name = "test_conv_cuda_bfloat16"
    for text in ("v_cuda_bf", f"t.Conv.{name}", f"{name} (t.Conv)", f"{name} (t.Conv.{name})"):
        assert f"/test?name={stored.test}" in links(search(text)), text
    assert [each for each in links(search("0% <")) if "/failures/" in each] == ["/failures/2"]
    assert "No failure has that" in words(search("0% <", branch="main"))
    assert "at least three characters" in words(search("%"))
    assert "/failures/1" not in links(client.get("/failures?branch=rel"))


def test_a_tests_history_is_told_by_hardware(client, store):
    jobs = ["test (cuda, h100)"] * 2 + ["test (rocm, mi300)", "test"]
    outcomes = ("flaky", "new", "new", "new")
    rows = [failure(slot=str(n), job_name=e, outcome=outcomes[n]) for n, e in enumerate(jobs)]
    insert(store, "failures", rows, repo=REPO)
    assert (
        "CUDA h100 2 1 just now Not named by the job 1 0 just now ROCm mi300 1 0 just now"
    ) in words(client.get(f"/test?name={rows[0].test}"))


def test_what_is_left_of_both_budgets_is_shown(client, store):
    assert "GitHub has named no limit yet" in words(client.get("/jobs"))
    rate_limits.note_budget(store, "", Budget(400, 5000, time.time() + 590))
    experiment, _ = sample.confirmation(failure())
    experiments.add(store, replace(experiment, seconds=10 * 3600))
    for page in (words(client.get(each)) for each in ("/", "/jobs")):
        assert "this hour 400 of 5,000 Kept for commands. Renewed in 10 min" in page
        assert "Runner hours left today 2.0 of 12 0.0 for pull requests" in page
