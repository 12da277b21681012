from unittest.mock import Mock

import pytest

from bot.store.database import Database
from tests.handlers.dashboard.sample import REPO, failure, insert
from tests.handlers.dashboard.site import CONFIG, links, words

PRIVATE = f"repositories: [{REPO}]"


def every_page(client):
    rules = client.application.url_map.iter_rules()
    pages = [rule.rule for rule in rules if rule.endpoint.startswith("dashboard.")]
    assert len(pages) >= 8
    return [page.replace("<int:id>", "1") for page in pages]


def test_it_is_closed_at_first_and_says_only_how_to_open_it(client_for, store):
    insert(store, "failures", [failure()], repo=REPO)
    client = client_for(PRIVATE)
    answers = [client.get(f"{page}?repo=no/such", auth=("a", "")) for page in every_page(client)]
    assert {answer.status_code for answer in answers} == {403}
    (text,) = {answer.text for answer in answers}
    assert "SHERIFF_DASHBOARD_PASSWORD" in text
    assert "dashboard: {public: true}" in text
    assert REPO not in text


def test_a_password_guards_every_page_even_of_a_public_dashboard(client_for):
    client = client_for(CONFIG, password="open sesame")
    for page in every_page(client):
        answer = client.get(page)
        assert answer.status_code == 401
        assert answer.headers["WWW-Authenticate"] == 'Basic realm="Sheriff", charset="UTF-8"'
        assert REPO not in answer.text


def test_only_the_password_opens_it(client_for):
    client = client_for(PRIVATE, password="sé:same 鍵")
    logins = {
        ("anyone", "sé:same 鍵"): 200,
        ("", "se\N{COMBINING ACUTE ACCENT}:same 鍵"): 200,
        ("anyone", "sé:same"): 401,
        ("sé:same 鍵", ""): 401,
    }
    assert {login: client.get("/jobs", auth=login).status_code for login in logins} == logins
    for header in ("Basic", "Basic !!!", "Basic /w==", "Bearer x", 'Digest password="sé:same"'):
        assert client.get("/jobs", headers={"Authorization": header}).status_code == 401


def test_a_wrong_password_is_told_from_none(client_for):
    client = client_for(PRIVATE, password="open sesame")
    assert words(client.get("/")).startswith("Password needed")
    assert words(client.get("/", auth=("a", "b"))).startswith("Wrong password")


@pytest.mark.parametrize("config", ["{}", "dashboard: {public: true}", CONFIG])
def test_before_set_up_it_points_to_the_link_and_does_not_give_it(client_for, config):
    page = client_for(config, token=None).get("/")
    assert "Open the set-up link that it printed" in words(page)
    assert not any("/setup" in each for each in links(page))


def test_guesses_are_slowed_and_the_password_still_works(client_for, monkeypatch):
    waits, right = [], ("x", "open sesame")
    client = client_for(PRIVATE, password="open sesame")
    known, guesser = client, client.application.test_client(use_cookies=False)
    assert known.get("/jobs", auth=right).status_code == 200

    def wait(seconds):
        """Meanwhile, the guesser tries more at once, and others come by."""
        if seconds:
            elsewhere = {"X-Forwarded-For": "203.0.113.9"}
            others = [(guesser, {}), (known, {}), (guesser, elsewhere)]
            waits.append([who.get("/jobs", auth=right, headers=h).status_code for who, h in others])

    monkeypatch.setattr("handlers.web.dashboard.guesses.time", Mock(sleep=wait))
    answers = [guesser.get("/jobs", auth=("x", f"guess {n}")).status_code for n in range(11)]
    assert answers == [401] * 9 + [429] * 2
    assert guesser.get("/jobs", auth=right).status_code == 200
    assert waits == [[429, 200, 200]] * 2


def test_a_script_with_an_old_password_slows_nobody(client_for):
    client = client_for(PRIVATE, password="open sesame")
    assert {client.get("/jobs", auth=("x", "old")).status_code for _ in range(20)} == {401}


def test_pages_allow_no_script_and_take_no_writes(client):
    for page in every_page(client):
        assert (
            client.get(page)
            .headers["Content-Security-Policy"]
            .startswith("default-src 'none'; style-src 'sha256-")
        )
        assert client.post(page).status_code == 405


@pytest.mark.parametrize(
    ("address", "status", "reason"),
    [
        ("/?days=8", 400, "days must be one of 7, 30, 90."),
        ("/?repo=acme/other", 404, "config.yaml does not list acme/other."),
        ("/jobs?state=odd", 400, "state must be one of failed, any."),
        ("/jobs?before=nan", 400, "before marks no place"),
        ("/confirmations?before=1e999", 400, "before marks no place"),
        (f"/failures?before=1_{'9' * 30}", 400, "before marks no place"),
        ("/failures?outcome=odd", 400, "outcome must be one of new, unknown,"),
        ("/failures?cause=odd", 404, "There is no cause named odd."),
        ("/failures?test=a%00b", 400, "test must be text"),
        ("/failures/7", 404, "There is no such failure."),
        (f"/failures/{'9' * 30}", 404, "There is no such failure."),
        ("/confirmation", 404, "There is no such confirmation."),
        ("/releases?branch=%ff", 404, "Sheriff has picked nothing onto"),
        ("/nowhere", 404, "Sheriff has no page at this address. Go to the overview"),
        ("/branch?name=odd", 404, "Sheriff does not watch odd."),
        ("/branch?workflow=x", 400, "workflow must be a number."),
        ("/breakage?id=odd", 404, "There is no such breakage."),
        (f"/pull/{'9' * 30}", 404, "No pull request has that number."),
        ("/commit?sha=abcdef1", 404, "Sheriff knows of no one commit"),
        ("/test", 404, "No test is named."),
    ],
)
def test_a_bad_address_is_explained(client, address, status, reason):
    answer = client.get(address)
    assert answer.status_code == status
    assert reason in words(answer)


def test_without_its_database_it_says_so(client_for, tmp_path):
    answer = client_for(database=Database(f"sqlite:///{tmp_path}/gone/sheriff.db")).get("/")
    assert answer.status_code == 503
    assert "can't read its database" in words(answer)
