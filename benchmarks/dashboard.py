"""Times each page of the dashboard with 1,000 stored failures and with 100,000.

    python -m benchmarks.dashboard [--postgres]

There are as many job runs as failures, and a confirmation for about every fiftieth. The two
databases are read in turn, so a busy machine slows both alike.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg

from handlers.web import create_app
from tests import postgres
from tests.handlers.dashboard import sample, site

SIZES = 1_000, 100_000
ROUNDS = 9


def pages(client):
    def link(page, part):
        return next(each for each in site.links(client.get(page)) if part in each)

    confirmation, long_ago = link("/confirmations", "?id="), time.time() - 80 * sample.DAY
    return {
        "overview, 30 days": "/",
        "overview, 90 days": "/?days=90",
        "failures": "/failures",
        "failures, 80 days back": f"/failures?before={long_ago:f}_1",
        "failures of one cause": "/failures?cause=import-error",
        "failures of no cause": "/failures?cause=none",
        "failures, none matching": "/failures?cause=assertion&outcome=unstable",
        "a flaky test's flakes": link("/", "test="),
        "a test that never failed": "/failures?test=test_nothing",
        "a diagnosis": link(confirmation, "/failures/"),
        "confirmations": "/confirmations",
        "a confirmation": confirmation,
        "release branches": "/releases",
        "jobs": "/jobs",
        "jobs, routine too": "/jobs?state=any",
        "failed jobs": "/jobs?state=failed",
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
    sample.fill(service.database, size)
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
        print(f"{'median of ' + str(ROUNDS):26}{SIZES[0]:>10,}{SIZES[1]:>11,}   ratio")
        for name in sites[0][1]:
            rounds = [[milliseconds(c, found[name]) for c, found in sites] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name:26}{small:7.1f} ms{large:8.1f} ms{large / small:7.1f}x")


if __name__ == "__main__":
    main()
