"""The manual says what the code does."""

import re
from functools import reduce
from pathlib import Path

import pytest
import yaml

from bot.commands.catalogue import COMMANDS
from bot.comments.render import render
from bot.config.file import Config, load_config
from bot.config.override import ONE_WAY_KEYS, judge
from bot.config.policy import Policy
from tests.config.keys import is_operators, keys_of

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def documented(heading):
    """The rows of the table under a heading of the configuration page, by their keys."""
    section = (ROOT / "docs/configuration.md").read_text().partition(f"# {heading}\n")[2]
    rows = re.findall(r"^\| (`.*) \|$", section.partition("\n#")[0], re.MULTILINE)
    cells = ([cell.strip() for cell in row.split("|")] for row in rows)
    return {key: rest for keys, *rest in cells for key in re.findall("`(.*?)`", keys)}


def who_may_set(key):
    if key in ONE_WAY_KEYS:
        return f"only to `{str(ONE_WAY_KEYS[key]).lower()}`"
    return "no" if is_operators(key) else "yes"


def test_the_reference_is_what_help_says():
    table = render("commands/help", commands=COMMANDS.values())
    assert table in (ROOT / "docs/commands.md").read_text()


def test_the_manual_lists_the_servers_keys_and_no_others():
    expected = Config.model_fields.keys() ^ {"dashboard", "dashboard.public"}
    assert documented("Keys of the server").keys() == expected
    for section, page in {"runners": "runners", "rules": "logs", "model": "fixes"}.items():
        text = (ROOT / f"docs/{page}.md").read_text()
        keys = (key.partition(".")[2] for key in keys_of(Config) if key.startswith(f"{section}."))
        assert [key for key in keys if not re.search(rf"`{key}[`:]|\b{key}: ", text)] == []


def test_the_manual_lists_a_repositorys_keys_and_whether_its_file_may_set_them():
    listed = {key: may for key, (_, may, _) in documented("Keys of a repository").items()}
    assert listed == {key: who_may_set(key) for key in keys_of(Policy)}


def test_the_manual_gives_the_defaults_that_a_repository_has():
    given = Policy.model_validate({"sync": {"any": None}}).model_dump(mode="json")
    given["sync"]["*"] = given["sync"]["any"]
    for key, (default, *_) in documented("Keys of a repository").items():
        value = reduce(lambda section, name: section and section[name], key.split("."), given)
        assert (key, yaml.safe_load(default.strip("`"))) == (key, value)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_load_and_its_links_lead_somewhere(page, tmp_path):
    text = page.read_text()
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        if example.startswith("# .github/sheriff.yaml"):
            judge(Policy(), example.encode(), page.name)
        elif not example.startswith("- name:"):  # a workflow's step
            (tmp_path / "config.yaml").write_text(example)
            load_config(tmp_path / "config.yaml")
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        assert (target := page.parent / file if file else page).exists()
        assert not anchor or anchor in anchors_of(target)


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_shipped_config_is_valid_and_so_are_its_commented_examples(tmp_path):
    assert load_config(ROOT / "config.yaml") == Config()
    uncommented = re.sub(r"(?m)^#(?=  )", "", (ROOT / "config.yaml").read_text())
    (tmp_path / "config.yaml").write_text(uncommented)
    config = load_config(tmp_path / "config.yaml")
    assert config.policy("acme/lab").sync
    assert len(config.runners) == 2
