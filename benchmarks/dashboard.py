"""Times each page of the dashboard with 1,000 stored failures and with 100,000.

    python -m benchmarks.dashboard [--postgres]

The small project has 20 jobs a commit, and the large one 500. There are as many job runs as
failures, and a confirmation for about every fiftieth. The two databases are read in turn, so a busy
machine slows both alike. Exits 1 if a page costs the large project over three times as much.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg

from bot.flows.pull_checks.totals import TotalFailures
from handlers.web import create_app
from tests import postgres
from tests.handlers.dashboard import sample, site

SIZES = {1_000: 20, 100_000: 500}  # failures, and jobs a commit
ROUNDS = 15


def pages(client):
    def link(page, part):
        return next(each for each in site.links(client.get(page)) if part in each)

    confirmation, long_ago = link("/confirmations", "?id="), time.time() - 80 * sample.DAY
    flakes = link("/", "outcome=flaky")
    return {
        "overview, 30 days": "/",
        "overview, 90 days": "/?days=90",
        "commits against jobs": "/branch",
        "one workflow's jobs": "/branch?workflow=1",
        "a breakage": "/breakage?id=red",
        "a commit": f"/commit?sha={sample.sha('trunk 2')}",
        "a pull request": link("/failures?branch=release/2.10", "/pull/"),
        "a suspect pull request": "/pull/179998",
        "the flakiest test": f"/test?name={flakes.partition('test=')[2]}",
        "search: a number": "/search?q=160050",
        "search: a commit": f"/search?q={sample.sha(7)[:6]}",
        "search: part of a test": "/search?q=contiguous_samples",
        "search: a common error": "/search?q=out of memory",
        "search: a rare error": "/search?q=cannot import name",
        "search: on a branch": "/search?q=AssertionError&branch=release/2.10",
        "search: on a quiet branch": "/search?q=AssertionError&branch=release/2.8",
        "search: no match": "/search?q=test_noncontiguous_samples_layer_norm_cpu",
        "failures": "/failures",
        "failures on a branch": "/failures?branch=release/2.10",
        "failures, 80 days back": f"/failures?before={long_ago:f}_1",
        "failures of one cause": "/failures?cause=import-error",
        "failures of no cause": "/failures?cause=none",
        "failures, none matching": "/failures?cause=assertion&outcome=unstable",
        "a flaky test's flakes": flakes,
        "a test that never failed": "/failures?test=test_nothing",
        "a diagnosis": link(confirmation, "/failures/"),
        "confirmations": "/confirmations",
        "a confirmation": confirmation,
        "release branches": "/releases",
        "jobs": "/jobs",
        "jobs, routine too": "/jobs?state=any",
        "failed jobs": "/jobs?state=failed",
        "other test runs": "/confirmations?kind=other",
        "dry run": "/dry-run",
        "metrics": "/metrics",
    }


def milliseconds(client, address):
    began = time.perf_counter()
    assert client.get(address).status_code == 200, address
    return (time.perf_counter() - began) * 1000


def filled(stack, server, size):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    url = stack.enter_context(postgres.database_on(server)) if server else ""
    service = site.open_service(folder, url)
    sample.fill(service.database, size, jobs=SIZES[size])
    context = service.context(sample.REPO, service.policy(sample.REPO), "benchmark")
    TotalFailures(repo=sample.REPO).run(context)  # as a worker does every hour
    if server:  # as autovacuum would have by now
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
    client = create_app(service).test_client()
    return client, pages(client)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with ExitStack() as stack:
        server = parser.parse_args().postgres and stack.enter_context(postgres.server())
        sites = [filled(stack, server, size) for size in SIZES]
        print(f"{'best of ' + str(ROUNDS):26}{min(SIZES):>10,}{max(SIZES):>11,}   ratio")
        ratios = []
        for name in sites[0][1]:
            rounds = [[milliseconds(c, found[name]) for c, found in sites] for _ in range(ROUNDS)]
            small, large = map(min, zip(*rounds, strict=True))
            ratios.append(large / small)
            print(f"{name:26}{small:7.1f} ms{large:8.1f} ms{large / small:7.1f}x")
    sys.exit(max(ratios) > 3)


if __name__ == "__main__":
    main()
