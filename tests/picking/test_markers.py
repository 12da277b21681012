from bot.picking.markers import Marker, leftover_markers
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
