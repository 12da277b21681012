"""What each release stored, on today's pages."""

import pytest

from bot.config.file import Config
from bot.store import experiments
from bot.store.reports import confirmations
from handlers.web import create_app
from tests.handlers.dashboard import site
from tests.releases import SAMPLES, restore


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_it_is_shown_and_can_be_searched(sample, database_url, tmp_path):
    rows = sample["rows"]
    restore(database_url, sample["revision"], rows)
    service = site.open_service(tmp_path, database_url)
    repos = {row["repo"] for row in rows.values() if "repo" in row}
    service.config = Config.model_validate(
        {"dashboard": {"public": True}, "repositories": [*repos]}
    )
    client = create_app(service).test_client()

    def page(address, table, **query):
        answer = client.get(address, query_string={"repo": rows[table]["repo"], **query})
        assert answer.status_code == 200, (address, table)
        return answer

    for table in ("breakages", "failures", "job_runs", "unopened_picks", "pull_states", "syncs"):
        for address in ("/", "/releases", "/jobs"):
            page(address, table)
    breakage, failure = rows["breakages"], rows["failures"]
    told = site.words(page("/breakage", "breakages", id=breakage["id"]))
    assert breakage["breakage"]["finding"]["title"] in told
    found = page("/search", "failures", q=failure["headline"][2:12])
    assert f"/failures/{failure['id']}" in site.links(found)
    page("/confirmation", "experiments", id=rows["experiments"]["id"])
    stored = experiments.get(
        service.database, rows["experiments"]["repo"], rows["experiments"]["id"]
    )
    linked = confirmations.at_commits(service.database, stored.repo, stored.commits)
    assert linked == {sha: [stored] for sha in stored.commits} != {}
