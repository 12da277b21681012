import time

import pytest

from tests.fake_github.contract import shared_contract


@pytest.mark.parametrize(("after_write", "comments"), [(False, 1), (True, 2)])
def test_a_failure_before_or_after_the_write(github, repo, pr, call, token, after_write, comments):
    github.fail("POST", r"/comments$", 502, after_write=after_write)
    answers = [call("POST", f"{repo.url}/issues/1/comments", token, body="Hi") for _ in range(2)]
    assert [each.status_code for each in answers] == [502, 201]
    assert [each.status for each in github.requests[-2:]] == [502, 201]
    assert len(pr.comments) == comments


def test_the_hourly_limit_stops_one_installation(github, repo, call, token):
    github.exhaust_rate_limit(repo.owner, seconds=60)
    answer = call("GET", repo.url, token)
    assert (answer.status_code, answer.headers["X-RateLimit-Remaining"]) == (403, "0")
    assert int(answer.headers["X-RateLimit-Reset"]) > time.time() + 50
    assert "Retry-After" not in answer.headers
    assert call("GET", "/rate_limit", github.personal_token("ada")).json()["rate"]["remaining"] > 0


def test_a_secondary_limit_says_how_long_and_then_ends(github, repo, call, token):
    github.secondary_rate_limit(repo.owner, seconds=30, status=429)
    answer = call("GET", repo.url, token)
    assert answer.status_code == 429
    assert 20 < int(answer.headers["Retry-After"]) <= 30
    assert answer.headers["X-RateLimit-Remaining"] != "0"
    github.secondary_rate_limit(repo.owner, seconds=0)
    assert call("GET", repo.url, token).status_code == 200


def test_a_missing_route_is_a_violation(github, repo, call, token):
    assert call("GET", f"{repo.url}/pages", token).status_code == 404
    assert github.violations.pop() == f"GET /repos/{repo.full_name}/pages: no route serves this"


@pytest.mark.skipif(shared_contract() is None, reason="needs SHERIFF_SHARED")
def test_the_contract_finds_what_is_wrong(github, repo, pr, call, token):
    contract, path = shared_contract(), "/repos/a/b/pulls/1"
    good = call("GET", pr.url, token).json()
    bad = {**good, "user": {**good["user"], "id": "7"}}
    assert contract.check_response("GET", path, 200, good) == []
    assert contract.check_response("GET", path, 200, bad) == [
        "response $.user.id: '7' is not of type 'integer'"
    ]
    assert contract.check_response("GET", path, 201, good) == ["undocumented status 201"]
    assert contract.check_request("PATCH", path, ["sort"], {"titel": "x"}) == [
        "unknown query parameter sort",
        "unknown body key titel",
    ]
    assert contract.check_request("POST", path, [], None) == ["no such operation"]
    opened = github.deliveries[-1].payload
    assert contract.check_webhook("pull_request", {**opened, "number": None}) == [
        "pull-request-opened $.number: None is not of type 'integer'"
    ]


def test_a_branch_can_move_just_before_a_request(github, repo, call, token):
    before = repo.branches["main"]
    github.fail("GET", "/branches/", 500, when=lambda: not repo.commit("main", {"b.txt": ""}))
    assert (
        call("GET", f"{repo.url}/branches/main", token).json()["commit"]["parents"][0]["sha"]
        == before
    )
