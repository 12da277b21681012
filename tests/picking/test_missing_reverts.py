"""Whether a release branch should follow one of trunk's reverts."""

import pytest

from bot.picking.sync.reverts import reverted_on_trunk
from tests.picking.histories import Project, lines

START = {"a": lines(), "tests/test_a.py": "check(1)\n"}
NEW = {"l5": "one", "l6": "two", "l7": "three", "l8": "four"}
CHANGE = {"a": lines(**NEW), "tests/test_a.py": "check(1)\ncheck(2)\n"}
CORRECTED = {"a": lines(**NEW, l20="the correction")}
REWRITTEN = {"a": lines(l5="v2")}
ELSEWHERE = {"a": lines(l20="one", l21="two", l22="three", l23="four")}
BACKPORT = ("[1.x] Use the new parser (#101) (#150)", CHANGE)
YEARS = 1_900_000_000

# What trunk does after its revert, what the branch does, and the outcome: a revert, a doubt, or None.
CASES = {
    "the branch has it": ([], [BACKPORT], "revert"),
    "in other words": ([], [("Parse faster", CHANGE | {"NEWS": "Faster\n"})], "revert"),
    "the branch never had it": ([], [], None),
    "its test has gone from the branch": ([], [BACKPORT, ("Drop tests", {"tests/test_a.py": None})], "revert"),
    "a neighbouring line was edited": ([], [BACKPORT, ("Tune", {"a": lines(**NEW, l9="x")})], "revert"),
    "the revert was backported by hand": ([], [BACKPORT, ("Go back", START), ("Tune", {"a": lines(l9="x")})], None),
    "only its test is left on the branch": ([], [BACKPORT, ("Go back", {"a": lines()})], None),
    "its file has gone from the branch": ([], [BACKPORT, ("Drop it", {"a": None})], None),
    "the branch has edited its lines": ([], [BACKPORT, ("Rework", {"a": lines(l5="one", l6="two", l7="x", l8="y")})], "edited"),
    "the branch put it back": ([], [BACKPORT, ('Revert "Use the new parser (#101)"', START), BACKPORT], "kept"),
    "trunk has it again": ([("Parse faster (#103)", CHANGE)], [BACKPORT], None),
    "trunk has it again, in a moved file": ([("Move", {"a": None, "src/a": lines()}), ("Again", {"src/a": lines(**NEW)})], [BACKPORT], None),
    "trunk had it again, and has since rewritten it": ([("Again", CORRECTED), ("Rewrite", {"a": lines(l5="v2")})], [BACKPORT], "corrected"),
    "trunk has corrected it": ([("Use the new parser (#103)", CORRECTED)], [BACKPORT], "corrected"),
    "and the branch has the correction": ([("Use the new parser (#103)", CORRECTED)], [("Use the new parser (#103)", {"a": lines(**NEW, l20="adapted")})], None),
    "trunk has rewritten it under its title": ([("Reland: Use the new parser (#103)", {"a": lines(l5="v2")})], [BACKPORT], "corrected"),
    "trunk has it again, in a file of its own": ([("Parse apart", {"a": lines(l5="import b"), "b": "one\ntwo\nthree\nfour\n"})], [BACKPORT], "corrected"),
    "the branch has its lines in another place": ([], [("Guard the other", ELSEWHERE)], None),
    "trunk has its lines in another place": ([("Guard the other", ELSEWHERE)], [BACKPORT], "revert"),
    "trunk relands it by number": ([("Reland #101, more gently", REWRITTEN)], [BACKPORT], "corrected"),
    "in the body": ([("Parse gently\n\nThis is a reland of #101.", REWRITTEN)], [BACKPORT], "corrected"),
    "with more in its title": ([('Reland "Use the new parser" with a fix', REWRITTEN)], [BACKPORT], "corrected"),
    "in a renamed file": ([("Move", {"a": None, "b": lines()}), ('Reland "Use the new parser"', {"b": lines(l5="v2")})], [BACKPORT], "corrected"),
    "as the revert of its revert": ([('Revert "Revert "Use the new parser (#101)""', REWRITTEN)], [BACKPORT], "corrected"),
    "by its revert's id": ([("Parse gently\n\nThis reverts commit {revert}.", REWRITTEN)], [BACKPORT], "corrected"),
    "trunk relands another change": ([("Reland #1010", {"b": "x\n"})], [BACKPORT], "revert"),
    "trunk only plans to reland it": ([("Add b\n\nWe need it to reland #101.", {"b": "x\n"})], [BACKPORT], "revert"),
    "trunk reverts the reland too": ([("Reland #101 (#103)", REWRITTEN), ('Revert "Reland #101 (#103)"', START)], [BACKPORT], "revert"),
    "trunk has dropped the file": ([("Drop it", {"a": None})], [BACKPORT], "moved-on"),
}  # fmt: skip


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project.git", START)


def outcomes(project):
    found = reverted_on_trunk(project.repository, "release", trunk="main", doubtful=True)
    return [each.doubt or "revert" for each in found]


@pytest.mark.parametrize(("trunk", "branch", "outcome"), CASES.values(), ids=CASES)
def test_only_what_the_files_bear_out_is_reverted(project, trunk, branch, outcome):
    change = project.commit("main", "Use the new parser (#101)", CHANGE)
    revert = project.revert("main", change, START)
    for name, commits in (("main", trunk), ("release", branch)):
        for message, files in commits:
            project.commit(name, message.format(revert=revert), files)
    assert outcomes(project) == ([outcome] if outcome else [])


@pytest.mark.parametrize(
    ("files", "authored", "expected"),
    [
        ({"a": lines(l5="one", l6="two")}, None, ["partly-reverted"]),
        ({"NEWS": "Nothing is reverted\n"}, None, []),
        (START, YEARS, ["late"]),
    ],
)
def test_what_trunks_revert_really_did(project, files, authored, expected):
    project.branch("release", change := project.commit("main", "Parse", CHANGE))
    project.commit(
        "main", f'Revert "Parse"\n\nThis reverts commit {change}.', files, authored=authored
    )
    assert outcomes(project) == expected


def test_commits_that_one_revert_takes_out_are_undone_together(project):
    draft = project.commit("main", "Draft", {"a": lines(l5="draft")})
    project.branch("release", final := project.commit("main", "Polish", {"a": lines(l5="final")}))
    project.commit("main", f"Revert the parser\n\nThis reverts commits {draft} and {final}.", START)
    [missing] = reverted_on_trunk(project.repository, "release", trunk="main")
    assert [each.sha for each in missing.undo] == [draft, final]


@pytest.mark.parametrize(
    ("listed", "other"),
    [
        ("", lines()),
        ("", "TIMEOUT = 30\n"),
        ("* Wait (#2)\n\n* Parse (#1)\n\n(cherry picked from commit {change})", "TIMEOUT = 30\n"),
    ],
)
def test_only_its_own_part_of_a_squashed_backport_is_undone(project, listed, other):
    change = project.commit("main", "Parse (#1)", {"a": lines(**NEW)})
    project.revert("main", change, START)
    message = f"Fixes for 1.1 (#3)\n\n{listed.format(change=change)}"
    project.commit("release", message, {"a": lines(**NEW), "b": other})
    [missing] = reverted_on_trunk(project.repository, "release", trunk="main")
    assert [each.sha for each in missing.undo] == [change]


def test_a_stack_is_reverted_from_the_top(project):
    base = project.commit("main", "Add b", {"b": lines()})
    project.branch("release", top := project.commit("main", "Tune b", {"b": lines(l5="tuned")}))
    project.revert("main", top, {"b": lines()})
    project.revert("main", base, {"b": None})
    found = reverted_on_trunk(project.repository, "release", trunk="main")
    assert [each.held for each in found] == [top, base]


@pytest.mark.parametrize(
    ("message", "files", "undone"),
    [
        ("Revert #1 and #2 (#3)", {}, 2),
        ("Go back\n\nThis PR reverts #1, #2.", {}, 2),
        ("Revert both\n\nThis reverts commits:\n- {a}\n- {b}", {}, 2),
        ('Revert both\n\nThis reverts commits {a:.12} ("A") and\n{b:.12} ("B").', {}, 2),
        ("Go back\n\nThis effectively reverts commit {a}.", {}, 1),
        ("Go back\n\nIt broke the build, so this reverts {a:.9}.", {}, 1),
        ("Go back\n\nReverts https://github.com/acme/lab/commit/{a}", {}, 1),
        ("Backed out changeset {a:.12} for breaking the build", {}, 1),
        ("Revert #1, which broke partial reads\n\nThis reverts commit {a}.", {}, 1),
        ("Partial revert of #1\n\nThis reverts commit {a}.", {}, 0),
        ("gh-9: Revert GH-1 (GH-3)", {}, 1),
        ("Revert D123: A", {}, 1),
        ("Revert #1 to fix functools.partial\n\nThis reverts commit {a}.", {}, 1),
        ('Fix it another way\n\n* Revert "A"\n\nThis reverts commit {a}.', {"c": "fix()\n"}, 0),
    ],
)
def test_the_wordings_of_a_revert(project, message, files, undone):
    a = project.commit("main", "A (#1)", {"a": lines(**NEW)})
    project.branch("release", b := project.commit("main", "B (#2)", {"b": lines()}))
    project.commit("main", message.format(a=a, b=b), START | {"b": None} | files)
    found = reverted_on_trunk(project.repository, "release", trunk="main")
    assert sum(len(each.undo) for each in found) == undone


def test_a_revert_that_spares_a_small_fix_is_in_doubt(project):
    both = {"a": lines(l5="check_overflow()"), "cache": lines()}
    project.branch("release", change := project.commit("main", "Fix, and add a cache", both))
    project.revert("main", change, {"cache": None})
    assert outcomes(project) == ["partly-reverted"]


@pytest.mark.parametrize(
    ("spared", "outcome"),
    [("flush(x)", "partly-reverted"), ("import os", "revert"), ("# Why", "revert")],
)
def test_a_revert_that_spares_one_line_is_in_doubt_if_that_line_acts(project, spared, outcome):
    project.branch(
        "release", change := project.commit("main", "Fix", {"a": lines(**NEW, l20=spared)})
    )
    project.revert("main", change, {"a": lines(l20=spared)})
    assert outcomes(project) == [outcome]


def test_the_same_addition_in_another_place_may_or_may_not_stand_in_for_it(project):
    guard = "if empty:\n    warn()\n    return none\n"
    project.branch(
        "release", change := project.commit("main", "Guard load", {"a": guard + lines()})
    )
    project.revert("main", change, START)
    project.commit("main", "Guard save", {"a": lines() + guard})
    assert outcomes(project) == ["corrected"]


def test_a_change_goes_out_together_with_its_fix_up(project):
    change = project.commit("main", "Add x", {"a": lines(l5="x = nwe()")})
    project.branch("release", fix := project.commit("main", "Typo", {"a": lines(l5="x = new()")}))
    project.revert("main", fix, {"a": lines(l5="x = nwe()")})
    project.revert("main", change, START)
    [missing] = reverted_on_trunk(project.repository, "release", trunk="main")
    assert [each.sha for each in missing.undo] == [change, fix]


def test_another_fix_in_the_same_backport_and_file_stays(project):
    change = project.commit("main", "Parse (#1)", {"a": lines(**NEW)})
    project.revert("main", change, START)
    project.commit("release", "Backport #1 and #2 (#3)", {"a": lines(**NEW, l20="secure()")})
    [missing] = reverted_on_trunk(project.repository, "release", trunk="main")
    assert [each.sha for each in missing.undo] == [change]


def test_a_merge_that_was_backported_commit_by_commit_goes_out_whole(project):
    project.branch("topic", project.root)
    parts = [project.commit("topic", "Parse", CHANGE), project.commit("topic", "Use", {"b": "x\n"})]
    message, files = "Merge pull request #1 from a/topic\n\nParse", CHANGE | {"b": "x\n"}
    merge = project.commit("main", message, files, merge=parts[-1])
    copies = [project.backport(each) for each in parts]
    assert project.pick(merge).outcome == "already-there"
    project.revert("main", merge, START | {"b": None})
    [missing] = reverted_on_trunk(project.repository, "release", trunk="main")
    assert [each.sha for each in missing.undo] == copies
