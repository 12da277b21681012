import itertools

import pytest
import requests
from github import Auth, Github

from tests.fake_github import FakeGitHub

NO_WAITING = {"retry": None, "seconds_between_requests": 0, "seconds_between_writes": 0}
_numbers = itertools.count(1)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with FakeGitHub(tmp_path_factory.mktemp("github")) as github:
        yield github


@pytest.fixture
def github(server):
    """The shared server. A test that breaks the contract on purpose clears `violations`."""
    events = set(server.app.events)
    server.deliveries.clear()
    yield server
    server.settle()
    server.faults.clear()
    server.courier.drops.clear()
    server.webhook_url, server.app.events, server.returns_run_details = None, events, True
    violations, server.violations = server.violations, []
    assert violations == []


@pytest.fixture
def repo(github):
    """A repository with an installation of its own."""
    number = next(_numbers)
    repo = github.create_repository(f"acme{number}/lab{number}")
    repo.commit("main", {"a.txt": "one\n"}, "Start")
    return repo


@pytest.fixture
def pr(repo):
    repo.commit("topic", {"b.txt": "two\n"}, "Add b", author="ada")
    return repo.open_pull("Add b", head="topic", author="ada", body="Because.")


@pytest.fixture(scope="package")
def jwt(server):
    return Auth.AppAuth(server.app_id, server.private_key, jwt_expiry=600).token


@pytest.fixture
def call(github):
    """A raw API request."""

    def call(method, path, token=None, headers=None, **body):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        url = path if path.startswith("http") else github.api_url + path
        return requests.request(method, url, headers=headers, json=body or None)

    return call


@pytest.fixture
def mint(repo, call, jwt):
    path = f"/app/installations/{repo.installation.id}/access_tokens"
    return lambda **narrowing: call("POST", path, jwt, **narrowing).json()["token"]


@pytest.fixture
def token(mint):
    return mint()


@pytest.fixture
def client(github, token):
    return Github(auth=Auth.Token(token), base_url=github.api_url, **NO_WAITING)


@pytest.fixture
def remote(client, repo):
    """The repository, as PyGithub shows it to the App."""
    return client.get_repo(repo.full_name)
