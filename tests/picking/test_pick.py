import pytest

from bot.errors import BadInput
from bot.git.merge import merge_commits
from bot.git.objects import Identity
from bot.git.repository import GitFailed, Repository
from bot.picking.names import UndefinedName
from bot.picking.pick import pick
from tests.picking.histories import Project, git, lines


def test_a_pick_keeps_author_date_and_message_and_makes_no_ref(project):
    fix = project.commit(
        "main",
        "Fix naïve 日本 (#1)\n\n# Why\n\nCo-authored-by: Bo <bo@example.com>\n",
        {"a": lines(l5="fix")},
    )
    tip = project.commit("release", "Bump", {"a": lines(l20="1.1")})
    refs = project.git("for-each-ref")

    made = project.pick(fix, committer=Identity("Bot", "bot@example.com"))

    assert made.outcome == "picked"
    assert project.read(made.commit, "a") == lines(l5="fix", l20="1.1")
    assert project.git("log", "-1", "--format=%P %T %cn", made.commit) == f"{tip} {made.tree} Bot"
    assert (
        len(set(project.git("show", "-s", "--format=%an %ae %aI", fix, made.commit).split("\n")))
        == 1
    )
    assert (
        project.repository.commit(made.commit).message
        == f"Fix naïve 日本 (#1)\n\n# Why\n\nCo-authored-by: Bo <bo@example.com>\n(cherry picked from commit {fix})\n"
    )
    assert (
        project.git("log", "-1", "--format=%(trailers:key=Co-authored-by,valueonly)", made.commit)
        == "Bo <bo@example.com>\n"
    )
    assert project.git("for-each-ref") == refs


def test_a_message_in_another_encoding_survives(project):
    tree = project.git("rev-parse", project.commit("main", "x", {"b": "b"}) + "^{tree}")
    fix = project.git(
        "-c",
        "i18n.commitEncoding=ISO-8859-1",
        "commit-tree",
        tree,
        "-p",
        project.root,
        stdin="Café\n".encode("latin-1"),
    )
    assert project.repository.commit(project.pick(fix).commit).subject == "Café"


def test_a_conflict_commits_its_markers_and_drops_no_later_commit(project):
    there = project.commit("main", "There", {"t": "t"})
    clash = project.commit("main", "Clash", {"a": lines(l5="trunk")})
    later = project.commit("main", "Later", {"b": "b"})
    project.commit("release", "Release only", {"a": lines(l5="release"), "t": "t"})

    made = project.pick(there, clash, later)

    assert (made.outcome, made.conflicts, made.prerequisites) == ("conflict", ("a",), ())
    assert [step.outcome for step in made.steps] == ["already-there", "conflict", "picked"]
    assert "release\n=======\ntrunk\n>>>>>>> incoming" in project.read(made.commit, "a")
    assert project.read(made.commit, "b") == "b"


def test_a_merge_is_picked_against_its_first_parent(project):
    project.branch("topic", project.root)
    topic = project.commit("topic", "Work", {"b": "b"})
    project.commit("main", "Unrelated", {"c": "c"})
    merge = project.commit("main", "Merge pull request #3 from x/topic", {"b": "b"}, merge=topic)
    assert project.git("ls-tree", "--name-only", project.pick(merge).tree) == "a\nb"


def test_a_root_commit_is_picked_as_all_new_files(project):
    root = project.commit("orphan", "Other start", {"b": "b"})
    assert project.git("ls-tree", "--name-only", project.pick(root, force=True).tree) == "a\nb"


@pytest.mark.parametrize(("holder", "outcome"), [("release", "conflict"), ("main", "picked")])
def test_only_the_targets_attributes_count(tmp_path, holder, outcome):
    project = Project(tmp_path / "p.git", {"deep/er/lock": lines()})
    project.commit(holder, "Never merge it", {"deep/.gitattributes": "lock -merge\n"})
    fix = project.commit("main", "Fix", {"deep/er/lock": lines(l5="fix")})
    project.commit("release", "Bump", {"deep/er/lock": lines(l20="1.1")})
    assert project.pick(fix).outcome == outcome


def test_names_that_only_the_pick_leaves_undefined_are_reported(tmp_path):
    body = "\n\n\ndef one():\n    return injected\n\n\ndef two():\n    return {}\n"
    project = Project(tmp_path / "p.git", {"m.py": "import os" + body.format("os")})
    needed = project.commit("main", "Import sys", {"m.py": "import os, sys" + body.format("os")})
    fix = project.commit("main", "Use sys", {"m.py": "import os, sys" + body.format("sys")})
    made = project.pick(fix)
    assert (made.outcome, made.undefined_names) == (
        "picked",
        (UndefinedName("m.py", 9, "sys", needed),),
    )


def test_a_shallow_clone_picks_what_it_can_and_explains_what_it_cannot(project, tmp_path):
    edge = project.commit("main", "Edge", {"b": "b"})
    fix = project.commit("main", "Fix", {"a": lines(l5="fix")})
    for n in range(3):
        project.commit("release", f"Bump {n}", {"v": str(n)})
    git(
        tmp_path,
        "clone",
        "--bare",
        "--depth=2",
        "--no-single-branch",
        project.folder.as_uri(),
        "shallow",
    )
    shallow = Repository.open(tmp_path / "shallow")

    assert pick(shallow, [fix], "release", trunk="main").tree == project.pick(fix).tree
    with pytest.raises(BadInput, match="git fetch --deepen"):
        pick(shallow, [edge], "release", trunk="main")
    git(tmp_path / "shallow", "fetch", "--depth=1", "origin", project.root)
    assert pick(shallow, [edge], "release", trunk="main").tree == project.pick(edge).tree


def test_a_blobless_clone_gives_the_same_answer(project, tmp_path):
    first = project.commit("main", "First", {"a": lines(l5="one")})
    fix = project.commit("main", "Second", {"a": lines(l5="two")})
    project.commit(
        "release", f"Other\n\n(cherry picked from commit {'1' * 40})", {"a": lines(l20="x")}
    )
    project.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--bare", "--filter=blob:none", project.folder.as_uri(), "blobless")

    made = pick(
        Repository(tmp_path / "blobless", {"GIT_NO_LAZY_FETCH": "0"}),
        [fix],
        "release",
        trunk="main",
    )

    assert (made.tree, made.prerequisites) == (project.pick(fix).tree, (first,))


@pytest.mark.parametrize(
    "name", ["--upload-pack=x", "main..release", "^main", "nope", "", "main^{tree}"]
)
def test_a_name_that_is_no_commit_is_refused(project, name):
    with pytest.raises(BadInput, match="No commit is named"):
        pick(project.repository, ["main"], name, trunk="main")


def test_a_tree_that_the_clone_has_lost_is_not_merged_as_an_empty_one(project):
    theirs = project.commit("main", "Add b", {"b": "b\n"})
    tree = project.git("rev-parse", f"{theirs}^{{tree}}")
    (project.folder / "objects" / tree[:2] / tree[2:]).unlink()
    with pytest.raises(GitFailed):
        merge_commits(project.repository, project.commit("release", "Add c", {"c": "c"}), theirs)


def test_each_conflict_has_its_kind_and_a_missing_file_stays_out(tmp_path):
    start = {"text": "1\n", "bin": b"\0", "lib/missing": "2\n", "deleted": "3\n"}
    project = Project(tmp_path / "p.git", start)
    theirs = {"text": "a\n", "bin": b"\0a", "lib/missing": "a2\n", "deleted": None}
    ours = {"text": "b\n", "bin": b"\0b", "lib/missing": None, "deleted": "b3\n"}
    project.commit("release", "Own", ours)
    made = project.pick(project.commit("main", "Fix", theirs))
    assert made.kinds == {
        "text": "lines",
        "bin": "binary",
        "lib/missing": "missing",
        "deleted": "deleted",
    }
    assert project.git("ls-tree", "--name-only", made.tree).split() == ["bin", "deleted", "text"]


def test_a_new_file_follows_its_renamed_folder(tmp_path):
    project = Project(tmp_path / "p.git", {"old/a": lines()})
    project.commit("main", "Move", {"old/a": None, "new/a": lines()})
    made = project.pick(project.commit("main", "Add", {"new/b": "b\n"}))
    assert (made.outcome, project.read(made.commit, "old/b")) == ("picked", "b\n")


def test_a_merges_pick_has_the_author_and_title_of_what_it_merged(project):
    project.branch("topic", project.root)
    topic = project.commit("topic", "Work", {"b": "b"}, authored=1234)
    merge = project.commit(
        "main", "Merge pull request #3 from x/y\n\nAdd b", {"b": "b"}, merge=topic
    )
    assert (
        project.git("log", "-1", "--format=%at %s", project.pick(merge).commit) == "1234 Add b (#3)"
    )


def test_a_branch_with_no_common_history_is_refused(project):
    project.commit("pages", "Start anew", {"index.html": ""})
    with pytest.raises(BadInput, match="shares no history"):
        pick(project.repository, [project.commit("main", "Add", {"b": "b"})], "pages", trunk="main")


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("from lab.util import clamp", "lab.util.clamp"),
        ("from .util import clamp", "util.clamp"),
        ("from . import fresh", "fresh"),
        ("import lab.fresh", "lab.fresh"),
        ("from lab import util\nutil.clamp(1)", "lab.util.clamp"),
        ("from lab.util import OLD\nimport numpy", None),
        ("try:\n    import lab.fresh\nexcept ImportError:\n    pass", None),
    ],
)
def test_an_import_of_what_only_trunk_has_is_reported_with_its_commit(tmp_path, code, missing):
    start = {"src/lab/__init__.py": "", "src/lab/util.py": "OLD = 1\n", "src/lab/m.py": ""}
    project = Project(tmp_path / "p.git", start)
    helpers = {"src/lab/util.py": "OLD = 1\ndef clamp(x): pass\n", "src/lab/fresh.py": "X = 1\n"}
    needed = project.commit("main", "Add helpers", helpers)
    made = project.pick(project.commit("main", "Use them", {"src/lab/m.py": f"{code}\n"}))
    found = [(each.name, each.added_by) for each in made.undefined_names]
    assert found == ([(missing, needed)] if missing else [])
