"""Experiments as other flows use them, on the local back end."""

import time

import pytest

from bot.comments.render import render
from bot.config.file import Config
from bot.config.runners import Runner
from bot.errors import BadInput
from bot.experiments import lifecycle
from bot.jobs.lanes import device_lanes, lanes_for
from tests.flows.confirmation.lab import Lab, local, wait_until

UNSERVED = local("idle", "cuda")


def held_by(gate):
    """A runner whose set-up waits for a file and then fails, which is the quickest way to end."""
    return local(more=f"setup: 'until test -e {gate}; do sleep 0.05; done; exit 1'")


def test_the_caller_hears_of_the_result_and_a_second_start_does_nothing(sheriff):
    lab = Lab(sheriff, local())
    lab.start()
    lab.start()
    sheriff.settle()
    heard = lab.heard()
    lab.start()
    sheriff.settle()
    assert lab.heard() == heard
    assert heard[-1] == "finished"
    assert sorted(run.run.commit for run in lab.runs()[1:]) == sorted(
        [lab.bad] * 5 + [lab.good] * 4
    )
    assert render("confirmation/evidence", confirmation=lab.read().confirmation) == (
        f"Tested on a CPU: 4/4 runs fail at `{lab.bad[:7]}`, 4/4 pass at its parent.\n\n"
        "<details><summary>Reproduce</summary>\n\n"
        f"Sheriff ran this at `{lab.bad[:7]}`:\n\n"
        f"```sh\n{lab.read().confirmation.reproduction}\n```\n\n</details>"
    )


def test_a_task_that_cannot_be_done_ends_at_once(sheriff):
    lab = Lab(sheriff, local())
    lab.start(base="1" * 40)
    sheriff.settle()
    assert lab.heard() == ["failed"]
    assert (
        lab.progress()
        == "**No result.** GitHub has no commit `1111111` in this repository. Name another."
    )


def test_a_runner_that_no_worker_serves_expires(sheriff):
    lab = Lab(sheriff, UNSERVED)
    lab.start()
    sheriff.let_time_pass()
    assert lab.progress() == "**Queued** for the runner `idle`. Sheriff waits for it until TIME."
    lab.edit(deadline=time.time())
    sheriff.let_time_pass()
    assert lab.heard() == ["queued", "failed"]
    assert lab.progress() == (
        "**No result.** No worker for the runner `idle` was free within 120 minutes. Check that "
        "`sheriff worker --device idle` is running on its host, and ask again."
    )


def test_trunk_passes_pull_requests_and_a_push_cancels_only_its_own(sheriff, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.confirm.session._PULSE_SECONDS", 0.2)
    lab = Lab(sheriff, held_by(tmp_path / "gate"), broken=False)
    pull = lab.propose()
    lab.repo.commit("other", {"a": "a"})
    other = lab.repo.open_pull("Another", "other")
    lab.start("outdated", pull)
    wait_until(lambda: "building" in lab.heard("outdated"))  # and so the main lane is free
    assert (
        lab.progress("outdated")
        == "**Building** on the runner `cpu`. The result will be here by TIME at the latest."
    )
    lab.start("other", other)
    lab.start("trunk")
    pull.push({"b": "b"})
    wait_until(lambda: "building" in lab.heard("trunk"))  # the build in hand was not waited for
    (tmp_path / "gate").touch()
    sheriff.settle()
    assert (
        lab.progress("outdated")
        == f"**Cancelled.** `{pull.head_sha[:7]}` was pushed in the meantime. Ask again to test that."
    )
    assert lab.read("outdated").confirmation is None
    assert lab.read("trunk").started_at < lab.read("other").started_at
    assert lab.heard("other")[-1] == "finished"


def test_a_run_that_was_interrupted_is_taken_up_again(sheriff, tmp_path, monkeypatch):
    def die_once(*arguments):
        monkeypatch.undo()
        raise OSError("as if the worker had been killed")

    monkeypatch.setattr(lifecycle, "finish", die_once)
    lab = Lab(sheriff, held_by(tmp_path))
    lab.start()
    sheriff.settle()
    assert lab.read().confirmation.verdict == "inconclusive"
    assert len(sheriff.faults) == 1
    sheriff.faults.clear()


def test_the_days_cap_stops_pull_requests_first(sheriff):
    lab = Lab(sheriff, UNSERVED, "confirmation: {hours_per_day: 4}", broken=False)
    lab.start("yesterday")
    lab.edit("yesterday", started_at=time.time() - 86_400, seconds=99 * 3600)
    lab.start("today")
    lab.edit("today", started_at=time.time(), seconds=3.5 * 3600)
    lab.start("pull", lab.propose())
    lab.start("trunk")
    lab.edit("today", seconds=4 * 3600)
    lab.start("later")
    sheriff.settle()
    assert [lab.heard(id) for id in ("pull", "trunk", "later")] == [
        ["over-cap"],
        ["queued"],
        ["over-cap"],
    ]
    assert lab.progress("pull") == (
        "**Not run.** This repository has used 3.5 of today's 4 hours of runner time, and the rest is kept for trunk. "
        "Ask again after 00:00 UTC, or raise `confirmation.hours_per_day` in config.yaml."
    )


def test_without_a_sandbox_nothing_runs_unless_the_settings_say_so(sheriff, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "bot.confirm.sandbox.shutil.which", lambda name: None if name == "bwrap" else name
    )
    lab = Lab(sheriff, f"runners: [{{name: cpu, setup: touch {tmp_path}/ran}}]")
    lab.start()
    sheriff.settle()
    assert lab.progress().startswith("**No result.** Tests can't run: bwrap is not installed.")
    assert not (tmp_path / "ran").exists()


def test_which_lanes_a_worker_takes():
    config = Config(
        runners=(
            Runner(name="any"),
            Runner(name="cpu", device="cpu"),
            Runner(name="h100", device="cuda"),
            Runner(name="fleet", backend="actions", labels=("gpu",)),
        )
    )
    assert lanes_for(config) == {"jobs": 8, "runner-any": 1, "runner-cpu": 1}
    assert device_lanes(config, ["h100"]) == {"runner-h100": 1}
    with pytest.raises(BadInput, match=r"no local runner named 'fleet'\. Use any or cpu or h100\."):
        device_lanes(config, ["fleet"])
