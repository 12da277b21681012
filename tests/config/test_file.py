from pathlib import Path

import pytest

from bot.config.environment import Environment
from bot.config.file import Config, load_config
from bot.config.policy import Policy
from bot.errors import BadInput

CLEAN = "repositories:\n  acme/lab:\n    cherry_pick:\n      targets: ['2.10']\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content):
        Path("config.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(None)

    return load


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("'", ""),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("acme/lab", "Acme/Lab"),
        CLEAN.replace("acme/lab", "acme/lab.git"),
        f"---\n{CLEAN}runners:\n#  - name: a100\n",
    ],
)
def test_a_file_as_people_save_it(load, content):
    assert load(content).policy("acme/lab").cherry_pick.targets == ("2.10",)


@pytest.mark.parametrize(
    "content",
    ["repositories:\n  acme/lab:\n", "repositories: [acme/lab]", "repositories: acme/lab"],
)
def test_a_bare_name_gets_the_defaults(load, content):
    config = load(content)
    assert config.policy("acme/lab") == Policy()
    assert config.policy("acme/other") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("repositorys: {}", ": unknown key 'repositorys'; did you mean 'repositories'?"),
        (
            CLEAN.replace("cherry_pick", "cherry-pick"),
            ": repositories.acme/lab: unknown key 'cherry-pick'; did you mean 'cherry_pick'?",
        ),
        (
            "repositories: {lab: {}}",
            ": repositories.lab: 'lab' is not a repository's name; write it as owner/name",
        ),
        ("runners: [{name: a}, {name: a}]", ": runners: two are named 'a'; rename one"),
        (CLEAN + "      test_on: a100\n", ": repositories.acme/lab.cherry_pick.test_on: there is no runner named 'a100'; add it under runners"),
        (CLEAN + "  Acme/Lab:\n", ": repositories: 'acme/lab' appears twice, in other case; merge the two"),
        pytest.param("[" * 1000, " is nested too deeply. Is it the right file?", id="deep"),
        ("DRY_RUN: true", ": unknown key 'DRY_RUN'; did you mean 'dry_run'?"),
        ("dry_run: ture", ": dry_run: write true or false, not 'ture'"),
        ("gate: {enabled: true}", ": 'gate' is a repository's key; put it under its name"),
        ("dry_run: true\n---\nrules:", ", line 2: `---` starts a second document; remove it."),
        ("runners: a100", ": runners: write a list here, as in [one, two]"),
        (CLEAN + "  acme/lab:\n", ", line 5: 'acme/lab' appears twice; merge the two."),
        ("repositories:\n\tacme/lab:", ", line 2: found character '\\t' that cannot start any token; check the indentation (spaces, not tabs) and quote values that hold punctuation."),
        ("# café".encode("cp1252") + b"\n", " is not plain text in UTF-8. Save it as that."),
        pytest.param("#" * 1_000_001, " is over the limit of 1 MB. Is it the right file?", id="huge"),
    ],
)  # fmt: skip
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(BadInput) as refusal:
        load(content)
    assert str(refusal.value) == f"config.yaml{message}"


def test_only_a_file_that_was_named_has_to_exist(load):
    assert load_config(None) == Config()
    with pytest.raises(BadInput, match=r"No such file or directory\. Set SHERIFF_CONFIG"):
        load_config(Path("missing.yaml"))


def test_variables_as_hosts_store_them():
    environment = Environment.read(
        {
            "GITHUB_APP_ID": " 7\n",
            "GITHUB_PRIVATE_KEY": "first\\nsecond",
            "GITHUB_WEBHOOK_SECRET": "",
            "GITHUB_API_URL": "https://git.example.com/api/v3/",
            "DATABASE_URL": "postgres://sheriff:hunter22@db/sheriff",
        }
    )
    assert environment.app_id == "7"
    assert environment.private_key == "first\nsecond"
    assert environment.webhook_secret is None
    assert environment.api_url == "https://git.example.com/api/v3"
    assert environment.database_url == "postgresql+psycopg://sheriff:hunter22@db/sheriff"
    assert "hunter22" not in repr(environment)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GITHUB_APP_ID": "7"}, "needs both GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE"),
        ({"GITHUB_PRIVATE_KEY_FILE": "absent.pem"}, "absent.pem: No such file"),
        ({"GITHUB_API_URL": "git.example.com"}, "Write it as https://HOST/api/v3"),
        ({"GITHUB_API_URL": "https://github.com/"}, "which is not the API"),
        ({"DATABASE_URL": "mysql://db"}, "must start with postgresql://"),
        ({"DATABASE_URL": "sqlite:///:memory:"}, "or be sqlite:///FILE"),
        ({"DATABASE_URL": "postgres://me:p@ss@db/x"}, "Write the password's as %40"),
        ({"GITHUB_PRIVATE_KEY_FILE": "-----BEGIN RSA PRIVATE KEY-----"}, "holds a key, not a"),
    ],
)
def test_a_bad_variable_is_named(variables, message):
    with pytest.raises(BadInput, match=message):
        Environment.read(variables)
