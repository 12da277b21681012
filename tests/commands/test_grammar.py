import pytest

from bot.commands.cherry_pick import CherryPick
from bot.commands.lines import command_lines
from bot.commands.parser import parse
from bot.errors import BadInput

USAGE = "Usage: `!cherry-pick [URL] --onto BRANCH… [-c CLASS] [--fixes URL] [--with-prerequisites] [--force]`"


def commands(comment):
    return [parse(line) for line in command_lines(comment)]


@pytest.mark.parametrize(
    "comment",
    [
        "!cherry-pick --onto release/2.7 Release/2.8",
        "!Cherry-Pick --ONTO release/2.7 Release/2.8",
        "Thanks!\r\n!cherry-pick --onto release/2.7 Release/2.8\r\nBye\r\n",
        "! cherry-pick --onto release/2.7 Release/2.8",
        "!cherry-pick --onto release/2.7,Release/2.8",
        "!cherry-pick --onto release/2.7 and Release/2.8",
        "!cherry-pick --onto release/2.7 , Release/2.8.",
        "!cherry-pick —onto release/2.7, Release/2.8",
        "!cherry-pick –onto release/2.7 Release/2.8",
        "!cherry-pick -onto=release/2.7 --into Release/2.8 release/2.7",
        "!cherry-pick --onto `release/2.7`, “Release/2.8”",
        "\ufeff  !cherry‑pick\u00a0--onto\trelease/2.7 Release/2.8  ",
        "!cherry-pick --onto release/2.7 Release/2.8\n--\nSent from a phone",
        "<details>\n\nA log\n\n</details>\n\n!cherry-pick --onto release/2.7 Release/2.8",
        "<!-- <details> -->\n\n!cherry-pick --onto release/2.7 Release/2.8",
        "> May we have this?\n\n!cherry-pick --onto release/2.7 Release/2.8",
        "!cherry-pick --onto release/2.7 Release/2.8\n!cherry-pick --onto release/2.7 Release/2.8",
    ],
)
def test_a_command_as_people_type_it(comment):
    assert commands(comment) == [CherryPick(onto=("release/2.7", "Release/2.8"))]


@pytest.mark.parametrize(
    "comment",
    [
        "> !cherry-pick --onto a",
        "> Try this:\n!cherry-pick --onto a",
        "```\n!cherry-pick --onto a\n```",
        "~~~sh\n!cherry-pick --onto a",
        "````\n```\n!cherry-pick --onto a\n```\n````",
        "    !cherry-pick --onto a",
        "`!cherry-pick --onto a`",
        "Say `\n!cherry-pick --onto a\n` to it",
        "<!--\n!cherry-pick --onto a\n-->",
        "Hello <!--\n!cherry-pick --onto a\n-->",
        "<blockquote>\n\n!cherry-pick --onto a\n\n</blockquote>",
        "<details><summary>Earlier</summary>\n\n!cherry-pick --onto a",
        "You could say !cherry-pick --onto a",
        "![help](https://example.com/a.png)",
        "!deploy staging",
        "!helpful",
    ],
)
def test_what_is_not_addressed_to_sheriff(comment):
    assert commands(comment) == []


def test_every_line_is_read():
    picks = commands("!cherry-pick --onto a\nand then\n!cherry-pick --onto b --force")
    assert picks == [CherryPick(onto=("a",)), CherryPick(onto=("b",), force=True)]


def test_every_option():
    url = "https://github.com/up/lab/pull/3"
    expected = CherryPick(
        source=url, onto=("a",), classification="docs", fixes="#4", with_prerequisites=True
    )
    assert commands(f"!cherry-pick {url} --onto a -c=Docs --fixes #4 --with-prerequisites") == [
        expected
    ]
    assert commands(f"!cherry-pick --with-prerequisites -c docs --fixes #4 --onto a {url}") == [
        expected
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--otno a", "There is no option `--otno`. Did you mean `--onto`?"),
        ("--onto a --upload-pack=x", "There is no option `--upload-pack`."),
        ("", "`--onto BRANCH…` is missing."),
        ("--onto", "`--onto` needs a value."),
        ("--onto ,", "`--onto` needs a value."),
        ("release/2.7", "`release/2.7` is not expected here."),
        ('--onto "a', "A quotation mark is never closed."),
        ("--onto a -c docs -c release", "`-c` is given twice."),
        (
            "--onto a -c urgent",
            "`urgent` is not one of `regression`, `critical`, `fixnewfeature`, `docs`, `release`.",
        ),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(BadInput) as refusal:
        commands(f"!cherry-pick {arguments}")
    assert str(refusal.value) == f"{message} {USAGE}"


@pytest.mark.parametrize("typed", ["cherrypick", "cherry_pick", "Cherry pick"])
def test_a_misspelt_command_gets_a_suggestion(typed):
    with pytest.raises(BadInput, match=r"There is no `!cherry\w*`\. Did you mean `!cherry-pick`"):
        commands(f"!{typed} --onto a")


@pytest.mark.parametrize("comment", ["!help.", "!help!", "!help?"])
def test_a_command_may_end_as_a_sentence_does(comment):
    assert [command.word for command in commands(comment)] == ["help"]


def test_a_line_past_the_limit_is_refused():
    with pytest.raises(BadInput, match="over 4,000 characters"):
        commands("!cherry-pick --onto " + "a " * 3000)
