"""Experiments as other flows use them, on the local back end."""

from bot.comments.render import render
from tests.flows.confirmation.lab import CPU, Lab


def test_the_caller_hears_of_the_result_and_a_second_start_does_nothing(sheriff):
    sheriff.configure(CPU)
    lab = Lab(sheriff)
    lab.start()
    lab.start()
    sheriff.settle()
    heard = lab.heard()
    lab.start()
    sheriff.settle()
    assert lab.heard() == heard
    assert heard[-1] == "finished"
    evidence = render("confirmation/evidence", confirmation=lab.read().confirmation)
    assert evidence.startswith(
        f"Tested on a CPU: 4/4 runs fail at `{lab.bad[:7]}`, 4/4 pass at its parent."
    )
