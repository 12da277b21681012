import io
import time
import zipfile

import pytest

from tests.fake_github.actions.expressions import BadExpression, expand

PATH = ".github/workflows/probe.yml"
WORKFLOW = """
name: Probe
run-name: Probe ${{ inputs.key }}
on:
  workflow_dispatch:
    inputs:
      key: {required: true}
      commit: {type: string}
      labels: {default: '["self-hosted", "gpu"]'}
      script: {default: "true"}
permissions: {contents: read}
jobs:
  build:
    runs-on: ${{ fromJSON(inputs.labels) }}
    outputs: {text: "${{ steps.read.outputs.text }}"}
    steps:
      - uses: actions/checkout@v5
        with: {ref: "${{ inputs.commit }}", path: tree, persist-credentials: false}
      - id: read
        working-directory: tree
        env: {KEY: "${{ inputs.key }}"}
        run: |
          if grep -qi authorization .git/config; then exit 9; fi
          { echo 'text<<END'; cat *.txt; echo END; } >> "$GITHUB_OUTPUT"
          echo "KEPT=$KEY" >> "$GITHUB_ENV"
      - name: Script
        run: ${{ inputs.script }}
      - if: always()
        run: mkdir "$RUNNER_TEMP/out"; echo "$KEPT $GITHUB_REF_NAME" > "$RUNNER_TEMP/out/key"
      - if: ${{ always() }}
        uses: actions/upload-artifact@v5
        with: {name: result, path: "${{ runner.temp }}/out"}
  report:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with: {name: result}
      - env: {TEXT: "${{ needs.build.outputs.text }}"}
        run: echo $TEXT $(cat key)
"""


@pytest.fixture
def dispatch(repo, pr, call, token):
    repo.commit("main", {PATH: WORKFLOW})

    def dispatch(ref="main", details=True, **inputs):
        url = f"{repo.url}/actions/workflows/probe.yml/dispatches"
        asked = {"return_run_details": True} if details else {}
        return call("POST", url, token, ref=ref, inputs=inputs, **asked)

    return dispatch


def test_a_dispatched_workflow_waits_and_then_really_runs(github, repo, pr, dispatch):
    answer = dispatch(key="a b", commit=pr.head_sha)
    (run,) = repo.runs
    assert answer.json()["workflow_run_id"] == run.id
    assert (run.title, run.status, run.head_sha) == ("Probe a b", "queued", repo.branches["main"])
    assert [(job.name, job.labels) for job in run.jobs] == [("build", ["self-hosted", "gpu"])]

    run.execute()

    assert run.conclusion == "success", run.jobs[0].log
    assert run.jobs[1].log.endswith(b"Z one two a b main\n")
    assert zipfile.ZipFile(io.BytesIO(run.artifacts[0].data)).namelist() == ["key"]
    assert [d.action for d in github.deliveries if d.event == "workflow_run"] == [
        "requested",
        "in_progress",
        "completed",
    ]


def test_after_a_failure_only_what_asks_for_it_runs(repo, dispatch):
    repo.executes_runs = True
    dispatch(key="k", script="echo Boom; exit 3")
    (run,) = repo.runs
    run.wait()
    assert [job.conclusion for job in run.jobs] == ["failure", "skipped"]
    assert b"Z ##[error]Process completed with exit code 3.\n" in run.jobs[0].log
    assert [each.name for each in run.artifacts] == ["result"]


def test_cancelling_ends_the_step(repo, dispatch, call, token, tmp_path):
    repo.executes_runs = True
    dispatch(key="k", script=f"touch {tmp_path}/started; sleep 600")
    (run,) = repo.runs
    while not (tmp_path / "started").exists() and not run.conclusion:
        time.sleep(0.01)
    assert call("POST", f"{run.url}/cancel", token).status_code == 202
    run.wait()
    assert (run.conclusion, run.artifacts) == ("cancelled", [])


def test_refused_dispatches(repo, dispatch):
    sha = repo.branches["main"]
    answers = [
        dispatch(),
        dispatch(key="k", typo="x"),
        dispatch(sha, key="k"),
        dispatch("topic", key="k"),
        dispatch(key="k" * 65_536),
    ]
    assert {each.status_code for each in answers} == {422}
    assert [each.json()["message"] for each in answers] == [
        "Required input 'key' not provided",
        'Unexpected inputs provided: ["typo"]',
        f"No ref found for: {sha}",
        "Workflow does not have 'workflow_dispatch' trigger",
        "inputs are too large.",
    ]
    assert repo.runs == []


def test_an_old_server_names_no_run_and_the_refs_copy_is_used(github, repo, dispatch):
    github.returns_run_details = False
    repo.commit(
        "other", {PATH: WORKFLOW.replace("run-name: Probe", "concurrency: one\nrun-name: Other")}
    )
    assert '"return_run_details" is not a permitted key.' in dispatch(key="k").json()["message"]
    assert [dispatch("other", details=False, key=key).status_code for key in "abc"] == [204] * 3
    assert [(run.title, run.conclusion) for run in repo.runs] == [
        ("Other a", None),
        ("Other b", "cancelled"),
        ("Other c", None),
    ]


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("${{ inputs.Some-Name }}", "x"),
        ("${{ inputs.missing.deeper }}!", "!"),
        ("${{ inputs.empty || 'it''s }}' }}", "it's }}"),
        ("${{ inputs.empty && fromJSON(inputs.empty) }}", ""),
        ("${{ fromJSON(inputs.json).list[1] }}", 2),
        ("${{ 'ABC' == 'abc' && '1' == 1 && null == 0 && !('x' == 0) }}", True),
        ("${{ 1 < 2 }} ${{ false || 1 != 1 }}", "true false"),
        ("${{ format('{0}-{1}', inputs['some-name'], contains('Hello', 'LL')) }}", "x-true"),
    ],
)
def test_expressions(source, value):
    assert (
        expand(source, {"inputs": {"some-name": "x", "empty": "", "json": '{"list": [1, 2]}'}})
        == value
    )


@pytest.mark.parametrize("source", ["input.x", "nope()", "1 +", "(1", "fromJSON('')", '"x"'])
def test_bad_expressions(source):
    with pytest.raises(BadExpression):
        expand("${{ " + source + " }}", {"inputs": {}})


def test_a_matrix_takes_an_earlier_runs_artifact_and_reruns_only_what_failed(repo, remote):
    earlier = repo.add_run(repo.branches["main"])
    earlier.add_artifact("build", {"wheel": b"built\n"})
    workflow = f"""
    on: workflow_dispatch
    permissions: {{actions: read}}
    jobs:
      test:
        runs-on: gpu
        strategy: {{matrix: {{attempts: [1, 2]}}}}
        steps:
          - uses: actions/download-artifact@v5
            with: {{name: build, run-id: {earlier.id}, github-token: "${{{{ github.token }}}}"}}
          - run: cat wheel; test "$GITHUB_RUN_ATTEMPT" = ${{{{ matrix.attempts }}}}
    """
    repo.commit("main", {PATH: workflow})
    assert remote.get_workflow("probe.yml").create_dispatch("main", throw=True)
    run = repo.runs[-1]
    run.execute()
    assert [(job.name, job.conclusion) for job in run.jobs] == [
        ("test (1)", "success"),
        ("test (2)", "failure"),
    ]
    run.rerun(failed_only=True)
    run.execute()
    assert [job.conclusion for job in run.jobs] == ["success", "success"]
    assert run.jobs[1].log.endswith(b"Z built\n")
