import pytest

from bot.confirm.probe.hunks import tree_for
from bot.confirm.probe.model import Variant

NUMBERS = "".join(f"line {number}\n" for number in range(1, 21))


class Change:
    def __init__(self, project, *commits):
        self.project, self.commits = project, []
        for files in commits:
            for name, content in files.items():
                path = project.folder / name
                path.unlink() if content is None else path.write_bytes(content.encode())
            self.commits.append(project.commit({}))

    def tree(self, *hunks, **variant):
        def git(arguments, stdin, variables):
            return self.project.repository.run(*arguments, stdin=stdin, env=variables).data

        given = {"parent": self.commits[0], "hunks": hunks} | variant
        return tree_for(git, str, self.commits[1], Variant(head=self.commits[-1], **given))

    @property
    def places(self):
        return [str(each) for each in self.tree()[1].places]

    def files(self, *hunks, **variant):
        tree, repository = self.tree(*hunks, **variant)[0], self.project.repository
        names = repository.run("ls-tree", "-rz", "--name-only", tree).text.split("\0")[:-1]
        return {name: repository.run("show", f"{tree}:{name}").data.decode() for name in names}


@pytest.mark.parametrize(
    ("before", "after", "places", "with_the_last"),
    [
        ("a\nb\nc\n", "A\nb\nC\n", ["f:1", "f:3"], "a\nb\nC\n"),
        ("a\r\nb\r\nc", "A\r\nb\r\nC", ["f:1", "f:3"], "a\r\nb\r\nC"),
        ("a\nb\nc\nd\n", "x\ny\na\nb\nd\n", ["f:1-2", "f:4-5"], "a\nb\nd\n"),
        ("a\n\f\nb\n", "A\n\f\nb\n@@ -1 +1 @@\n", ["f:1", "f:4"], "a\n\f\nb\n@@ -1 +1 @@\n"),
        ("a\nb\nc\n", "a\n", ["f:1"], "a\n"),
        ("\0a", "\0b", ["f:1"], "\0b"),
    ],
)
def test_a_files_hunks_apply_one_by_one(project, before, after, places, with_the_last):
    change = Change(project, {"f": before}, {"f": after})
    assert change.places == places
    assert change.files((len(places) - 1, len(places))) == {"f": with_the_last}
    assert change.files((0, len(places))) == {"f": after}


def test_adding_removing_and_moving_a_file_are_hunks_too(project):
    edited = NUMBERS.replace("line 9\n", "nine\n")
    before = {"gone": "old\n", "old name": NUMBERS}
    change = Change(
        project, before, {"gone": None, "added": "1\n2\n", "old name": None, "né": edited}
    )
    assert change.places == ["added:1-2", "gone (no longer there)", "né:1", "né:9"]
    assert change.files((3, 4)) == before | {"old name": edited}
    assert change.files((0, 3)) == {"added": "1\n2\n", "né": NUMBERS}


def test_lines_are_numbered_at_head(project):
    edited = NUMBERS.replace("line 9\n", "nine\n")
    change = Change(project, {"f": NUMBERS}, {"f": edited}, {"f": None, "g": f"1\n2\n{edited}"})
    assert change.places == ["g:11"]


def test_heads_tests_are_laid_over_an_older_commit(project):
    old = {"a.py": "1", "test_a.py": "1", "test_gone.py": "1"}
    change = Change(project, {}, old, {"a.py": "2", "test_a.py": "2", "test_gone.py": None})
    assert change.files(parent="", keep_tests=True) == {"a.py": "1", "test_a.py": "2"}


def test_hunks_that_share_a_new_or_a_lost_name_go_together(project):
    before = {"a.py": "def old(): pass\n\nlimit = 1\n\nold()\n", "b.py": "import os\n\nold()\n"}
    after = {name: text.replace("old", "new") for name, text in before.items()}
    after["a.py"] = after["a.py"].replace("1", "2")
    first, limit, *others = Change(project, before, after).tree()[1].groups
    assert others == [first, first] != [limit, limit]
