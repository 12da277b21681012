from tests.flows.confirmation.lab import BAD, PROJECT, local
from tests.flows.lab import RELEASE, merged


def test_by_setting_the_tests_that_a_pick_changes_run_before_and_after(sheriff):
    sheriff.configure(local())
    repo = sheriff.watch("cherry_pick: {test_on: cpu}")
    repo.commit("main", PROJECT, "Add the project")
    repo.commit(RELEASE, BAD, "Only on the release")
    added = "\n    def test_ten(self):\n        self.assertEqual(double(5), 10)\n"
    pr = merged(repo, "Test more", {"test_scale.py": PROJECT["test_scale.py"] + added})

    sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}")
    (report,) = sheriff.comments(repo.pull(2))
    assert report.startswith(
        "### Do not merge yet: with this pick, this branch fails `test_scale.py::TestScale::test_ten`\n"
        "Tested on a CPU. 4/4 runs fail at head; the base lacks the test.\n"
    )
    assert "AssertionError: 7 != 10" in report
