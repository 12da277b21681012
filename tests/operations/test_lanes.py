import threading

from bot.errors import BadInput
from bot.experiments.tasks import ConfirmTask
from tests.flows.confirmation.lab import Lab, local
from tests.flows.lab import RELEASE, merged
from tests.harness import MAINTAINER


def test_a_cherry_pick_goes_ahead_while_a_runner_is_busy_and_has_a_line(sheriff, monkeypatch):
    busy, finish = threading.Event(), threading.Event()

    def run_for_hours(*_):
        busy.set()
        finish.wait(120)
        raise BadInput("The machine was taken away.")

    monkeypatch.setattr(ConfirmTask, "run_here", run_for_hours)
    lab = Lab(sheriff, local())
    lab.repo.create_branch(RELEASE)
    pr = merged(lab.repo, "Add a", {"a": "a\n"})
    for number in range(9):  # more than a worker has threads for other jobs
        lab.start(f"run {number}")
    try:
        sheriff.work_until(busy.is_set)
        pr.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
        sheriff.work_until(lambda: sheriff.comments(pr))
        assert sheriff.comments(pr)[0].startswith("Created branch ")
        assert len(lab.all_asked()) == 9
    finally:
        finish.set()
        sheriff.settle()
