import json
import os

import pytest

from handlers.cli import main
from tests.picking.histories import ISOLATED, Project, git, lines


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project.git")


@pytest.fixture
def run(project, monkeypatch, capsys):
    """`sheriff pick`, with no git identity anywhere; gives its status and what it printed."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "EMAIL"))]:
        monkeypatch.delenv(name)
    for name, value in ISOLATED.items():
        monkeypatch.setenv(name, value)

    def run(*args, repo=project.folder):
        monkeypatch.setattr("sys.argv", ["sheriff", "pick", "--repo", str(repo), *args])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        return exit.value.code, err or (json.loads(out)["results"] if "--json" in args else out)

    return run


def test_each_target_gets_its_own_result(project, run):
    needed = project.commit("main", "Groundwork", {"a": lines(l5="one")})
    project.branch("release-2", needed)
    fix = project.commit("main", "Fix", {"a": lines(l5="two")})

    status, (old, new, same) = run(
        fix, "--onto", "release", "--onto", "release-2", "--onto", "main", "--json"
    )

    assert status == 1
    assert (old["onto"], old["outcome"], old["conflicts"], old["prerequisites"]) == (
        "release",
        "conflict",
        ["a"],
        [needed],
    )
    assert (new["outcome"], new["tree"]) == ("picked", project.git("rev-parse", "main^{tree}"))
    assert project.git("log", "-1", "--format=%H %cn", new["branch"]) == f"{new['commit']} Sheriff"
    assert (same["outcome"], same["branch"], same["evidence"]) == ("already-there", None, fix)


def test_what_a_person_reads(project, run):
    needed = project.commit("main", "Groundwork", {"a": lines(l5="one")})
    fix = project.commit("main", "Fix", {"a": lines(l5="two")})
    refs = project.git("for-each-ref")
    assert run(fix, "--onto", "release", "--dry-run") == (
        1,
        f"release: conflict (dry run, no branch)\n  conflict      {fix[:8]} Fix\n    a\n"
        f"  It applies cleanly if these are picked first:\n    {needed[:8]} Groundwork\n",
    )
    assert project.git("for-each-ref") == refs


def test_reverts_are_sought_on_head_unless_told_otherwise(project, run):
    fix = project.commit("main", "Fix", {"b": "b"})
    revert = project.revert("main", fix, {"b": None})
    assert run(fix, "--onto", "release") == (
        1,
        f'release: not picked, as trunk reverted it in {revert[:8]} Revert "Fix"\n  Pass --force to pick it anyway.\n',
    )
    assert run(fix, "--onto", "release", "--force")[0] == 0
    assert run(fix, "--onto", "release", "--trunk", fix)[0] == 0
    project.git("symbolic-ref", "HEAD", "refs/heads/unborn")
    assert run(fix, "--onto", "release")[0] == 0


def test_a_branch_is_reused_if_it_is_the_same_and_never_overwritten(project, run):
    project.branch("cherry-pick", project.root)  # in the way of any `cherry-pick/…`
    command = (project.commit("main", "Fix", {"b": "b"}), "--onto", "release~0", "--json")
    _, [first] = run(*command)
    assert run(*command) == (0, [first])
    project.branch(first["branch"], first["commit"])
    by_hand = project.commit(first["branch"], "By hand", {"c": "c"})
    assert run(*command)[1][0]["branch"] == first["branch"] + "-2"
    assert project.git("rev-parse", first["branch"]) == by_hand


def test_a_work_tree_is_left_alone_and_has_no_say(project, run, tmp_path):
    fix = project.commit("main", "Fix", {"a": lines(l5="fix")})
    project.commit("release", "Own", {"a": lines(l20="own")})
    work = tmp_path / "my work"
    git(tmp_path, "clone", project.folder, work)
    git(work, "config", "user.name", "Rita")
    git(work, "config", "user.email", "rita@example.com")
    (work / ".gitattributes").write_text("a -merge\n")
    git(work, "add", ".")
    (work / "a").write_text("unsaved")
    index = (work / ".git/index").read_bytes()

    status, [result] = run(fix, "--onto", "origin/release", "--json", repo=work)

    assert (status, git(work, "log", "-1", "--format=%cn", result["branch"])) == (0, "Rita")
    assert ((work / ".git/index").read_bytes(), (work / "a").read_text()) == (index, "unsaved")


@pytest.mark.parametrize(
    "bad",
    [
        "--onto=relaese",
        "--onto=--upload-pack=x",
        "--trunk=nope",
        "release..main",
        "--repo=/nowhere",
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing_half_done(project, run, bad):
    fix = project.commit("main", "Fix", {"b": "b"})
    refs = project.git("for-each-ref")
    status, said = run(fix, "--onto", "release", bad)
    assert (status, said.count("\n")) == (2, 1)
    assert bad.split("=", 1)[-1] in said
    assert project.git("for-each-ref") == refs
