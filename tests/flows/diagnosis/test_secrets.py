"""Nothing that Sheriff posts or stores holds a secret. Every one here is made up."""

import zlib

import pytest

from bot.store.tables import TABLES
from tests.actions import EXIT
from tests.flows.diagnosis.ci import CUDA, check, comment, failing, on_base, on_pull, propose

KEY = "0123456789madeup0123456789madeup01234567"
REPORT = f"""<testsuite name="pytest"><testcase classname="test_a" name="test_a">
<failure message="ValueError: BatchNorm2d refused layers.0.q_proj.weight for {KEY}"/>
</testcase></testsuite>"""


def stored(sheriff):
    rows = (row for table in TABLES.values() for row in sheriff.service.database.select(table))
    packed = (getattr(row, "value", None) or row for row in rows)
    return "".join(str(zlib.decompress(e) if isinstance(e, bytes) else e) for e in packed)


def test_a_secret_in_an_error_is_neither_posted_nor_stored(sheriff, repo):
    on_base(repo)
    pull = propose(repo)
    on_pull(pull, f"SECRET_KEY={KEY}\n{failing(error=f'ValueError: denied {KEY}')}")
    assert "ValueError: denied ***" in comment(sheriff, pull)
    assert "ValueError: denied ***" in stored(sheriff)
    assert KEY not in stored(sheriff) + str(vars(check(sheriff, pull)))


@pytest.mark.parametrize(("variable", "shown"), [("K: ***", "***"), ("SEED: 1", KEY[::-1])])
def test_a_report_may_hold_what_actions_masked_in_the_log(sheriff, repo, variable, shown):
    on_base(repo)
    pull = propose(repo)
    run = pull.add_run("ci")
    job = run.add_job("test (cuda)", None)
    run.add_artifact("junit", {"j.xml": REPORT if shown == "***" else REPORT.replace(KEY, shown)})
    job.finish(
        "failure",
        f"##[group]Run pytest >out\nshell: bash\nenv:\n  {variable}\n##[endgroup]\n{EXIT}",
    )
    run.complete()
    assert f"BatchNorm2d refused layers.0.q_proj.weight for {shown}" in comment(sheriff, pull)
    assert KEY not in stored(sheriff)


def test_a_report_waits_for_the_late_log_that_shows_its_secret(sheriff, repo):
    on_base(repo)
    pull, error = propose(repo), "ValueError: the server refused {} for user ci"
    run = pull.add_run("ci")
    job = run.add_job(CUDA, None)
    failure = f'<failure message="{error.format("orange-mule-stapler")}"/>'
    case = f'<testcase classname="tests.test_all" name="test_scale">{failure}</testcase>'
    run.add_artifact("junit", {"j.xml": f"<testsuite>{case}</testsuite>"})
    late = sheriff.github.fail("GET", f"/jobs/{job.id}/logs$", 404, times=999)
    heading = "##[group]Run pytest\nshell: bash\nenv:\n  K: ***\n##[endgroup]\n"
    job.finish("failure", heading + failing(error=error.format("***")))
    assert "mule" not in check(sheriff, pull).summary
    late.cancel()
    sheriff.let_time_pass()
    assert "refused *** for" in comment(sheriff, pull)
    assert "mule" not in stored(sheriff)
