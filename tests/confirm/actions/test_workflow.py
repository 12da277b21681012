"""The shipped workflow, what it is sent, and what comes back."""

import hashlib
import io
import shutil
import subprocess
import zipfile
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest
import yaml
from click.testing import CliRunner

from bot.confirm.actions.parcel import pack, workflow_text
from bot.confirm.actions.reading import conclude, unpack
from bot.confirm.actions.remote.orders import Orders
from bot.confirm.actions.remote.tasks import confirm
from bot.confirm.probe.model import (
    MAX_REPORT_BYTES,
    Device,
    Observation,
    Recipe,
    Request,
    Result,
    Run,
)
from bot.confirm.report import BadReport, read_session
from bot.github.dispatch import MOST_CHARACTERS
from handlers.cli import sheriff

REQUEST = Request("base", "head", ("test",), commits=("head",))
DEVICE = Observation(Run("device", "head"), device=Device("cpu", "x86_64"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_what_the_command_prints_passes_actionlint():
    printed = CliRunner().invoke(sheriff, ["workflow"]).output
    assert printed == workflow_text()
    linted = subprocess.run(["actionlint", "-"], input=printed, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_no_input_reaches_a_shell_and_no_secret_or_cache_is_used():
    workflow = yaml.safe_load(workflow_text())
    steps = workflow["jobs"]["probe"]["steps"]
    assert not any("${{" in step.get("run", "") for step in steps)
    assert "secrets." not in workflow_text()
    assert set(workflow["permissions"].values()) == {"read"}
    assert [step["uses"].partition("@")[0] for step in steps if "uses" in step] == [
        "actions/upload-artifact"
    ]
    assert [step["name"] for step in steps if "github.token" in str(step)] == ["Fetch"]


def test_a_long_bisection_of_many_tests_fits_in_a_dispatch():
    shas = tuple(hashlib.sha1(bytes([number])).hexdigest() for number in range(250))
    tests = tuple(
        f"test/test_nn.py::TestNNDeviceTypeCUDA::test_{sha}_cuda_float32" for sha in shas[:50]
    )
    request = Request(shas[0], shas[-1], tests, commits=shas[1:], failed_in_ci=shas[-20:])
    orders = Orders("confirm", asdict(request), Recipe("python3", 600), shas[:2], shas[2:])
    assert len(pack(orders)) < MOST_CHARACTERS - 2000


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: b"not a zip", "no report"),
        (lambda: zipped("other.json", "{}"), "no report"),
        (lambda: zipped("report.jsonl", "{}", zipfile.ZIP_BZIP2), "no report"),
        (lambda: zipped("report.jsonl", "{}" * 99).replace(b"report.jsonl", b"report.jsonl??", 1), "no report"),
        (lambda: bytes(MAX_REPORT_BYTES + 1), "over 16 MB"),
        (lambda: zipped("report.jsonl", bytes(MAX_REPORT_BYTES + 1)), "over 16 MB"),
    ],
)  # fmt: skip
def test_a_bad_artifact_is_refused(make, complaint):
    with pytest.raises(BadReport, match=complaint):
        unpack(io.BytesIO(make()))


@pytest.mark.parametrize("runs", [[DEVICE] * 402, [Observation(Run("compare", "another"))]])
def test_runs_that_nobody_asked_for_are_refused(runs):
    with pytest.raises(BadReport, match="did not ask for"):
        conclude(REQUEST, runs)


@pytest.mark.parametrize("status", ["passed", "failed"])
@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_runs_neither_blame_nor_clear(status, count):
    once = Observation(Run("compare", "head", ("test",)), results=(Result("test", status),))
    confirmation = conclude(REQUEST, [DEVICE, once][:count])
    assert (confirmation.verdict, confirmation.request) == ("inconclusive", REQUEST)
    assert confirmation.reasons == ("Stopped at the runner's last run.",)


def test_the_runner_runs_enough_when_only_the_server_sees_that_two_failures_are_alike():
    def observe(run):
        crash = Result("test", "crashed", "Fatal Python error: Segmentation fault")
        result = crash if run.commit == "head" else Result("test", "passed")
        return DEVICE if run.purpose == "device" else Observation(run, results=(result,))

    request = replace(REQUEST, headline="worker 'gw3' crashed while running 'test'")
    report = "".join(confirm(SimpleNamespace(observe=observe), asdict(request)))
    assert conclude(request, read_session(report.encode())).verdict == "regression"
