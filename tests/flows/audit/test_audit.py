"""Audits on the server, of a project with no torch."""

from dataclasses import replace

import pytest

from bot.audit.findings import Findings
from bot.comments.render import render
from bot.confirm.probe.test_inventory.model import Collision, Site
from bot.experiments.collisions import all_collisions
from bot.flows.audit.annotations import annotations_for
from bot.github import pulls
from bot.jobs.job import Job
from tests.flows.confirmation.lab import PROJECT, WORKFLOW, in_actions, local
from tests.harness import AUTHOR, MAINTAINER, known_job

AUTOMATIC = "audit: {automatic: true}"
TESTS = PROJECT["test_scale.py"]
HIDING = {"test_scale.py": TESTS + "\n    def test_double(self):\n        pass\n"}
SKIPPING = {
    "scale.py": "def double(x):\n    return 2 + x\n",
    "test_scale.py": TESTS.replace("    def test", "    @unittest.skip('@later')\n    def test"),
}
# As much of PyTorch's private module as an audit touches, since importing the real one is slow.
TORCH = {
    "torch/__init__.py": "",
    "torch/testing/_internal/common_device_type.py": """
from unittest import TestCase
class DeviceTypeTestBase(TestCase):
    device_type = "cpu"
    @classmethod
    def instantiate_test(cls, name, test):
        setattr(cls, f"{name}_{cls.device_type}", test)
class CUDATestBase(DeviceTypeTestBase):
    device_type = "cuda"
device_type_test_bases = [DeviceTypeTestBase]
def instantiate_device_type_tests(generic, scope):
    for base in device_type_test_bases:
        made = type(generic.__name__ + base.device_type.upper(), (base, generic), {})
        for name in filter(lambda name: name.startswith("test"), vars(generic)):
            made.instantiate_test(name, getattr(generic, name))
        scope[made.__name__] = made
""",
}
COLLIDING = {
    "test_scale.py": TESTS + "    def test_double_cuda(self): pass\n"
    "from torch.testing._internal.common_device_type import instantiate_device_type_tests\n"
    "instantiate_device_type_tests(TestScale, globals())\n"
}


def propose(sheriff, files, policy="", runners=None, by=MAINTAINER, fork=False):
    sheriff.configure(local() if runners is None else runners)
    repo = sheriff.watch(policy, private=True)
    repo.commit("main", PROJECT | WORKFLOW | TORCH, "Add the project")
    repo.create_branch("sheriff-runs")
    repo.commit("topic", files, "Change the tests", by)
    return repo.open_pull("Change the tests", "topic", author=by, fork=fork)


def checks(sheriff, pull):
    sheriff.settle()
    return [each for each in pull.repo.check_runs if each.name == "Sheriff audit"]


def test_a_fork_is_audited_only_at_a_named_commit_and_a_push_outdates_the_reply(sheriff):
    pull = propose(sheriff, SKIPPING, AUTOMATIC, fork=True)
    base, head = pull.repo.branches["main"][:7], pull.head_sha
    pull.repo.commit("main", {"test_later.py": TESTS})
    assert checks(sheriff, pull) == []
    assert f"then post `!audit {head}`" in sheriff.ask(pull, "!audit")
    assert "needs write access" in sheriff.ask(pull, f"!audit {head}", by=AUTHOR)

    reply = sheriff.ask(pull, f"!audit {head}")
    assert reply == (
        "### 1 test newly skipped\n"
        f"Sheriff collected 1 test file at `{head[:7]}` and at its base `{base}`.\n\n"
        "**These tests ran before, and are now skipped.**\n"
        "- `test_scale.py::TestScale::test_double`: `@later`\n"
        "  Without the skip it fails with `AssertionError: 5 != 6`. Use `xfail(strict=True)` or `expectedFailure` instead, and CI will tell you when it is fixed.\n\n"
        "| Device | Tests before | Tests after | Skipped before | Skipped after |\n"
        "|---|--:|--:|--:|--:|\n"
        "| CPU | 1 | 1 | 0 | 1 |\n\n"
        "<details><summary>What this can't see</summary>\n\n"
        "No GPU was used. Sheriff misses tests that are generated only where one is present, names that depend on the card, and skips that are decided as a test runs, such as `@onlyCUDA`. A skip's condition is judged on a machine with no GPU.\n\n"
        f"To repeat this: `sheriff audit --base {base} --head {head[:7]}`\n\n"
        "</details>"
    )
    assert [each.conclusion for each in checks(sheriff, pull)] == ["failure"]

    newer = pull.push({"README": "Hello"})
    sheriff.settle()
    assert sheriff.comments(pull)[-1] == (
        f"**Outdated:** `{newer[:7]}` was pushed after this audit. Post `!audit` again to check it.\n\n{reply}"
    )


def test_the_author_may_ask_where_the_code_needs_no_approval(sheriff):
    marked = TESTS.replace("    def test", "    @unittest.expectedFailure\n    def test")
    pull = propose(sheriff, {"test_scale.py": marked}, by=AUTHOR)
    assert "needs write access" in sheriff.ask(pull, "!audit", by="passer-by")

    reply = sheriff.ask(pull, "!audit", by=AUTHOR)
    assert reply.startswith("### 1 test newly expected to fail\n")
    assert "say why in the description.\n- `test_scale.py::TestScale::test_double`\n" in reply
    (check,) = checks(sheriff, pull)
    assert (check.conclusion, check.annotations[0]["title"]) == (
        "failure",
        "Newly expected to fail",
    )


def test_the_author_of_a_fork_may_ask_only_about_what_has_landed(sheriff):
    pull = propose(sheriff, {"README": "Hello"}, by=AUTHOR, fork=True)
    assert "needs write access" in sheriff.ask(pull, "!audit", by=AUTHOR)
    pull.merge("squash")
    assert "needs write access" in sheriff.ask(pull, f"!audit {pull.head_sha}", by=AUTHOR)
    assert sheriff.ask(pull, "!audit", by=AUTHOR).startswith("There is nothing to audit: ")


def test_a_trusted_push_gets_a_check_run_and_no_comment(sheriff):
    pull = propose(sheriff, HIDING, AUTOMATIC)
    (check,) = checks(sheriff, pull)
    assert (check.conclusion, check.title) == ("failure", "1 hidden test")
    assert [(a["path"], a["start_line"], a["title"]) for a in check.annotations] == [
        ("test_scale.py", 10, "Hides a test")
    ]
    fixed = pull.push({"test_scale.py": TESTS + "\n"})
    check = checks(sheriff, pull)[-1]
    assert (check.head_sha, check.conclusion) == (fixed, "success")
    assert sheriff.comments(pull) == []


@pytest.mark.parametrize(
    ("files", "policy", "by"),
    [
        (HIDING, "", MAINTAINER),
        (HIDING, AUTOMATIC, AUTHOR),
        ({"scale.py": ""}, AUTOMATIC, MAINTAINER),
    ],
    ids=["by default", "with no write access", "if it touches no test"],
)
def test_a_push_is_left_alone(sheriff, files, policy, by):
    assert checks(sheriff, propose(sheriff, files, policy, by=by)) == []


def test_in_actions_a_push_cancels_one_audit_and_the_next_finds_a_collision(sheriff):
    pull = propose(sheriff, HIDING, "audit: {automatic: true, devices: cuda}", in_actions())
    assert [each.conclusion for each in checks(sheriff, pull)] == [None]
    head = pull.push(COLLIDING)
    sheriff.settle()
    sheriff.let_time_pass()
    [run for run in pull.repo.runs if run.event == "workflow_dispatch"][-1].execute()
    outdated, check = checks(sheriff, pull)
    assert (outdated.conclusion, check.conclusion) == ("cancelled", "failure")
    assert check.title == "1 test-name collision on CUDA"
    file = f"{sheriff.context(pull.repo).github.repo.html_url}/blob/{head}/test_scale.py"
    assert check.summary.endswith(
        "<details><summary>The colliding name</summary>\n\n"
        "| Name | Device | Generated from | Already defined at |\n|---|---|---|---|\n"
        f"| `test_double_cuda` | CUDA | [test_scale.py:7]({file}#L7) | [test_scale.py:9]({file}#L9) |\n\n"
        "</details>"
    )


def test_what_can_t_be_audited_says_why(sheriff):
    pull = propose(sheriff, {"README": "Hello"}, runners="runners: []")
    assert "Sheriff has no runner for Python tests." in sheriff.ask(pull, "!audit")
    sheriff.configure(local(more="setup: exit 7"))
    assert sheriff.ask(pull, "!audit").startswith("There is nothing to audit: ")
    pull.push(HIDING)
    assert "The set-up exited with status 7" in sheriff.ask(pull, "!audit")
    assert [(each.conclusion, each.title) for each in checks(sheriff, pull)] == [
        ("neutral", "1 file not checked")
    ]


HEARD = {}


@known_job
class ListNames(Job):
    name = "test-list-names"
    base: str
    head: str

    @property
    def key(self):
        return "names"

    def run(self, context):
        HEARD[self.repo] = all_collisions(context, self.base, self.head, self)


def test_a_diagnosis_gets_the_colliding_names_but_runs_no_unapproved_code(sheriff):
    pull = propose(sheriff, COLLIDING, "audit: {devices: cuda}")
    context, base = sheriff.context(pull.repo), pull.repo.branches["main"]
    job = ListNames(repo=pull.repo.full_name, base=base, head=pull.head_sha)
    all_collisions(context, base, job.head, job, pulls.get(context.github, pull.number))
    sheriff.settle()
    assert job.repo not in HEARD
    context.enqueue(job)
    sheriff.settle()
    assert [each.name for each in HEARD[job.repo]] == ["test_double_cuda"]


def test_hundreds_of_collisions_fit_in_one_comment():
    site = Site("test/test_nn.py", 14280)
    one = Collision(site.path, "TestNN", "", "cuda", (site, site), "add_test")
    many = tuple(replace(one, name=f"test_MultiMarginLoss_no_reduce_{n}_cuda") for n in range(400))
    findings = Findings("a" * 40, "b" * 40, (site.path,), collisions=many)
    text = render("audit/findings", findings=findings, repo=None)
    assert text.endswith("And 100 more, which `sheriff audit --json` lists.\n\n</details>")
    assert "that `add_test` generates" in text
    assert " in `add_test` |" in text
    assert annotations_for(findings)[0].start_line == 14280
