"""What people type on the page, in the stored file and in the environment."""

import subprocess

import pytest

from bot.config import stored
from bot.config.environment import Environment
from bot.errors import BadInput
from bot.github.app import web_url
from bot.setup.plan import read_address, read_repositories

CLOUD, SERVER = "https://api.github.com", "https://ghe.example.com/api/v3"
KEPT = {
    "GITHUB_APP_ID": "7",
    "GITHUB_PRIVATE_KEY": "BEGIN KEY\nabc=",
    "GITHUB_WEBHOOK_SECRET": "it's $ecret",
    "GITHUB_API_URL": SERVER,
    "SHERIFF_REPOSITORIES": "acme/lab",
}


@pytest.mark.parametrize(
    ("typed", "api", "address"),
    [
        (" bot.example.com ", CLOUD, "https://bot.example.com"),
        ("HTTPS://bot.example.com:8443/webhook/", CLOUD, "https://bot.example.com:8443"),
        ("https://bot.example.com/setup?token=abc", CLOUD, "https://bot.example.com"),
        ("http://10.1.2.3/sheriff/", SERVER, "http://10.1.2.3/sheriff"),
    ],
)
def test_an_address(typed, api, address):
    assert read_address(typed, api) == address


@pytest.mark.parametrize(
    ("typed", "api", "message"),
    [
        *(
            (each, CLOUD, "can't reach")
            for each in ("localhost:8000", "http://[::1]", "192.168.1.4", "gpu7", "gpu7.local")
        ),
        *(
            (each, SERVER, "can't reach")
            for each in ("http://127.0.0.1:8000", "0.0.0.0", "LOCALHOST.")
        ),
        *(
            (each, CLOUD, "Write the address")
            for each in ("", "ftp://a.com", "a b.com", "me:pw@a.com", "a.com:99999", "http://[")
        ),
    ],
)
def test_an_address_that_will_not_do(typed, api, message):
    with pytest.raises(BadInput, match=message):
        read_address(typed, api)


@pytest.mark.parametrize(
    "typed",
    [
        "acme/lab",
        " acme/lab/, ",
        "acme/lab acme/lab Acme/Listed",
        "https://github.com/acme/lab/pull/3",
        "github.com/acme/lab",
        '"HTTPS://GitHub.com/acme/lab.git/"',
        "git@github.com:acme/lab.git",
    ],
)
def test_a_repository(typed):
    assert read_repositories(typed, ["acme/listed"]) == ("acme/lab",)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "Name a repository"),
        ("lab", "owner/name"),
        ("https://github.com/acme", "owner/name"),
        ("a/b " * 11, "at most 10"),
    ],
)
def test_a_repository_that_will_not_do(typed, message):
    with pytest.raises(BadInput, match=message):
        read_repositories(typed, [])


@pytest.mark.parametrize("typed", ["'{}'", '"{}"\r\n', " {} "])
def test_quotes_that_were_left_on_a_variable_are_dropped(typed, tmp_path):
    clean = KEPT | {
        "SHERIFF_DATA": str(tmp_path),
        "DATABASE_URL": "postgres://db/x",
        "SHERIFF_CONFIG": "a",
    }
    del clean["GITHUB_WEBHOOK_SECRET"]
    as_typed = {name: typed.format(value) for name, value in clean.items()}
    assert Environment.read(as_typed) == Environment.read(clean)


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("SHERIFF_REPOSITORIES", "https://ghe.example.com/acme/lab/"),
        ("SHERIFF_REPOSITORIES", "acme/lab.git"),
        ("GITHUB_API_URL", "HTTPS://GHE.example.com/api/v3/"),
        ("GITHUB_PRIVATE_KEY", r"BEGIN KEY\r\nabc="),
    ],
)
def test_a_variable_as_people_type_it(read, name, typed):
    assert read(**{name: typed}) == read()


def test_a_secret_keeps_its_quotes(read):
    assert read(GITHUB_WEBHOOK_SECRET="'odd'")[2] == "'odd'"


def test_each_kind_of_github_has_its_pages():
    assert [web_url(api) for api in (CLOUD, SERVER, "https://api.acme.ghe.com")] == [
        "https://github.com",
        "https://ghe.example.com",
        "https://acme.ghe.com",
    ]


@pytest.fixture
def read(tmp_path):
    stored.write(tmp_path, KEPT)

    def read(**variables):
        found = Environment.read({"SHERIFF_DATA": str(tmp_path), **variables})
        return (
            found.app_id,
            found.private_key,
            found.webhook_secret,
            found.api_url,
            *found.repositories,
        )

    return read


def test_the_environment_wins_and_two_identities_never_mix(read, tmp_path):
    (tmp_path / "new.pem").write_text("new")
    assert read() == tuple(KEPT.values())
    assert read(GITHUB_PRIVATE_KEY_FILE=str(tmp_path / "new.pem"), GITHUB_WEBHOOK_SECRET="own") == (
        "7",
        "new",
        "own",
        SERVER,
        "acme/lab",
    )
    assert read(GITHUB_APP_ID="8", GITHUB_PRIVATE_KEY="other") == ("8", "other", None, CLOUD)
    assert read(GITHUB_TOKEN="ghp_machine") == (None, None, None, CLOUD)
    with pytest.raises(BadInput, match="needs both"):
        read(GITHUB_APP_ID="8")


def test_the_file_is_never_replaced_and_a_shell_reads_it_alike(read, tmp_path):
    assert not stored.write(tmp_path, {"GITHUB_APP_ID": "8"})
    script = '. ./github.env; printf %s "$GITHUB_APP_ID $GITHUB_WEBHOOK_SECRET"'
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True) == "7 it's $ecret"


def test_the_file_may_be_edited_by_hand(read, tmp_path):
    file = stored.file_in(tmp_path)
    file.write_text(
        f"\ufeff# Ours\r\n{file.read_text()}\r\nexport SHERIFF_REPOSITORIES = a/b, c/d\r\n"
    )
    assert read()[-2:] == ("a/b", "c/d")
    file.write_text("GITHUB_PRIVATE_KEY=BEGIN\nsecret+text\n")
    with pytest.raises(
        BadInput, match=r"github\.env, line 2, can't be read\. Write NAME=value on one line\.$"
    ):
        read()
