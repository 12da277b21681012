import pytest

from bot.picking.markers import Marker, leftover_markers, untouched_conflicts
from tests.picking.histories import lines


def test_markers_are_reported_until_the_last_is_gone(project):
    fix = project.commit("main", "Fix", {"a": lines(l5="trunk")})
    project.commit(
        "release",
        "Own",
        {"a": lines(l5="release"), ".gitattributes": "a conflict-marker-size=12\n"},
    )
    project.branch("pick", project.pick(fix).commit)
    assert leftover_markers(project.repository, "release", "pick") == (Marker("a", 5),)
    project.commit("pick", "Half", {"a": lines(l5="both", l6=">>>>>>> theirs\r")})
    assert leftover_markers(project.repository, "release", "pick") == (Marker("a", 6),)
    project.commit("pick", "Done", {"a": lines(l5="both")})
    assert leftover_markers(project.repository, "release", "pick") == ()


def test_headings_banners_binaries_and_old_fixtures_are_no_markers(project):
    project.branch("pick", project.commit("release", "Fixture", {"old": "<<<<<<< HEAD\n"}))
    project.commit(
        "pick",
        "Fix",
        {
            "old": "<<<<<<< HEAD\nmore\n",
            "doc": "Heading\n=======\n>>> 1\n>>>>>>>>>> go\n",
            "bin": b"<<<<<<< \0",
        },
    )
    assert leftover_markers(project.repository, "release", "pick") == ()


def drafted(project, trunk, release):
    """Sheriff's conflicted pick, on the branch `pick`."""
    fix = project.commit("main", "Fix", trunk)
    project.commit("release", "Own", release)
    project.branch("pick", (made := project.pick(fix)).commit)
    return made


@pytest.mark.parametrize(
    ("resolved", "line"),
    [("Title\n=======\nours\n=======\ntheirs\n", 4), ("Title\n=======\nboth\n", None)],
)
def test_a_lone_divider_is_a_marker_in_a_file_that_conflicted(project, resolved, line):
    trunk, release = ({"doc": f"Title\n=======\n{side}\n"} for side in ("theirs", "ours"))
    draft = drafted(project, trunk, release).commit
    project.commit("pick", "Resolve", {"doc": resolved})
    found = leftover_markers(project.repository, "release", "pick", drafts=[draft])
    assert found == ((Marker("doc", line),) if line else ())


@pytest.mark.parametrize(
    ("message", "files", "resolved"),
    [
        ("Resolve the conflicts", {"other": "x"}, False),
        ("Run CI again", {}, False),
        ("Keep bin.old", {}, False),
        ("Keep bin", {}, True),
        ("Resolve the conflicts", {}, True),
        ("Take trunk's", {"bin": b"\0trunk"}, True),
        ("Drop it", {"bin": None}, True),
    ],
)
def test_a_conflict_without_markers_stands_until_someone_decides(project, message, files, resolved):
    draft = drafted(project, {"bin": b"\0trunk"}, {"bin": b"\0release"}).commit
    head = project.commit("pick", message, files)
    left = untouched_conflicts(project.repository, project.tips["release"], head, [draft], ["bin"])
    assert left == ([] if resolved else ["bin"])


@pytest.mark.parametrize(("deleted", "left"), [(None, ["ours", "theirs"]), ("theirs", [])])
def test_a_file_renamed_apart_is_resolved_once_one_name_has_gone(project, deleted, left):
    made = drafted(project, {"a": None, "theirs": lines(l5="x")}, {"a": None, "ours": lines()})
    head = project.commit("pick", "Tidy", {deleted or "other": None})
    base = project.tips["release"]
    assert (
        untouched_conflicts(project.repository, base, head, [made.commit], made.conflicts) == left
    )


def test_a_file_that_git_moved_aside_is_unresolved_while_it_has_that_name(project):
    made = drafted(project, {"conf/a.py": "y\n"}, {"conf": "x\n"})
    base = project.tips["release"]

    def left_after(message, files):
        head = project.commit("pick", message, files)
        return untouched_conflicts(project.repository, base, head, [made.commit], made.conflicts)

    [aside] = left_after("Resolve the conflicts", {})
    assert aside.startswith("conf~target-")
    assert left_after("Move it", {aside: None, "conf/old": "x\n"}) == []


def test_merging_the_base_in_resolves_nothing(project):
    draft = drafted(project, {"bin": b"\0trunk"}, {"bin": b"\0release"}).commit
    base = project.commit("release", "Regenerate", {"bin": b"\0newer"})
    head = project.commit("pick", "Merge branch 'release'", {"bin": b"\0newer"}, merge=base)
    assert untouched_conflicts(project.repository, base, head, [draft], ["bin"]) == ["bin"]
