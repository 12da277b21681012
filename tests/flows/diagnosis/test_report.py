from types import SimpleNamespace

from bot.ci.results import CheckResult, State
from bot.diagnosis.steps import failed_steps
from bot.flows.pull_checks import report
from bot.logs.failure import Failure, Reading
from tests.ci.jobs import assessed, failed_job


def test_the_largest_diagnosis_fits_and_stays_text():
    def job(number):
        headline = f"E{'x' * number}Error: @everyone fixes #1 </details> ``` " + "é" * 450
        tests = range(25 if number < 5 else 1)
        failures = [Failure(headline, 1, (headline,) * 12, f"t{n}" * 300) for n in tests]
        url = f"https://github.com/acme/lab/runs/{number}"
        steps = tuple(failed_steps([Reading(tuple(failures))]))
        return failed_job(CheckResult("@team](x)", url, State.FAILED, steps=steps))

    github = SimpleNamespace(repo=SimpleNamespace(html_url="https://github.com/acme/lab"))
    context = SimpleNamespace(github=github, config=SimpleNamespace(runners=()))
    change = SimpleNamespace(context=context, sha="0" * 40, branch="main", pull=None)
    text = report.comment(change, assessed(*map(job, range(40))))

    assert text.startswith("### 40 failures of unknown origin")
    assert 50_000 < len(text.encode()) < 65_400
    assert "@team" not in text
