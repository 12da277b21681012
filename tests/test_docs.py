"""The manual says what the code does."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml
from pydantic import BaseModel

from bot.commands.command import known_commands
from bot.comments.render import render
from bot.config.file import Config, load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def keys_of(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield field.alias or name
            yield from keys_of(field.annotation)
    for inner in get_args(kind):
        yield from keys_of(inner)


def test_the_reference_is_what_help_says():
    table = render("commands/help", commands=known_commands().values())
    assert table in (ROOT / "docs/commands.md").read_text()


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    written_as_one_value = {"repo"}
    keys = set(keys_of(Config)) - written_as_one_value
    assert {key for key in keys if not re.search(rf"`{key}`|\b{key}:", manual)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_load_and_its_links_lead_somewhere(page, tmp_path):
    text = page.read_text()
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        if set(yaml.safe_load(example)) <= set(Config.model_fields):
            (tmp_path / "config.yaml").write_text(example)
            load_config(tmp_path / "config.yaml")
    links = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_shipped_config_is_valid_and_so_are_its_commented_examples(tmp_path):
    assert load_config(ROOT / "config.yaml") == Config()
    uncommented = re.sub(r"(?m)^#(?=  )", "", (ROOT / "config.yaml").read_text())
    (tmp_path / "config.yaml").write_text(uncommented)
    config = load_config(tmp_path / "config.yaml")
    assert config.policy("acme/lab").sync
    assert len(config.runners) == 2
