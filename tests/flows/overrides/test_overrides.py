from types import SimpleNamespace

import pytest

from bot.config.file import Config
from bot.config.policy import Policy
from bot.flows.overrides.in_force import policy_in_force
from bot.flows.overrides.jobs import CHECK_NAME, RefreshOverride
from bot.flows.overrides.reading import read_override
from bot.store import overrides, withheld
from handlers.events.overrides import refresh_override
from handlers.events.payloads import PushEvent
from tests.flows.lab import propose, writes

FILE = ".github/sheriff.yaml"
GOOD, TYPO = "cherry_pick: {targets: lts}\n", "cherry_pick: {target: next}\n"
UNKNOWN_KEY = f"{FILE}: cherry_pick: unknown key 'target'; did you mean 'targets'?"


@pytest.fixture
def repo(sheriff):
    repo = sheriff.watch("allow_override: true\ncherry_pick: {targets: 'release/*'}")
    repo.commit("main", {"README": "lab\n"}, "Start")
    return repo


def targets(sheriff, repo):
    sheriff.settle()
    return sheriff.service.policy(repo.full_name).cherry_pick.targets


def verdict(sheriff, repo, sha):
    sheriff.settle()
    ours = [each for each in repo.check_runs if (each.name, each.head_sha) == (CHECK_NAME, sha)]
    return next(((each.conclusion, each.title, each.summary) for each in ours), None)


def calls(sheriff):
    sheriff.settle()
    return len(sheriff.github.requests)


def test_the_last_good_file_holds_through_a_typo_until_it_is_deleted(sheriff, repo):
    good = repo.commit("main", {FILE: GOOD})
    assert targets(sheriff, repo) == ("lts",)
    assert verdict(sheriff, repo, good)[:2] == ("success", "Sheriff's settings are valid")
    first_push = next(each for each in reversed(sheriff.github.deliveries) if each.event == "push")

    before = calls(sheriff)
    repo.commit("main", {"README": "A lab\n"})
    repo.commit("topic", {FILE: "cherry_pick: {targets: topic}"})
    assert calls(sheriff) == before

    typo = repo.commit("main", {FILE: TYPO})
    assert verdict(sheriff, repo, typo) == (
        "failure",
        "Sheriff's settings have a mistake",
        f"{UNKNOWN_KEY}\n\n"
        "Sheriff passes over the whole file until that is put right, and keeps its last good settings.",
    )
    assert targets(sheriff, repo) == ("lts",)

    repo.commit("main", {FILE: None})
    assert targets(sheriff, repo) == ("release/*",)
    late = PushEvent.model_validate(first_push.payload)
    sheriff.service.accept("late", refresh_override(late, Policy()))
    assert targets(sheriff, repo) == ("release/*",)


def test_a_force_push_can_take_the_file_away(sheriff, repo):
    repo.commit("rewritten", {"README": "A lab\n"})
    repo.commit("main", {".github/sheriff.yml": GOOD.encode("utf-16")})
    assert targets(sheriff, repo) == ("lts",)
    repo.move_ref("refs/heads/main", repo.branches["rewritten"], "contributor")
    assert targets(sheriff, repo) == ("release/*",)


def test_a_pull_request_is_checked_only_if_it_changes_the_file_and_gains_nothing(sheriff, repo):
    repo.commit("main", {FILE: GOOD})
    bystander = propose(repo, "Describe", {"README": "A lab\n"})
    pull = propose(repo, "Tune", {FILE: "'<img src=x> @ada [a](b)': 1"}, fork=True)
    conclusion, _, summary = verdict(sheriff, repo, pull.head_sha)
    assert conclusion == "failure"
    assert "unknown key '\\<img src=x\\> @\N{WORD JOINER}ada \\[a\\](b)'" in summary
    assert "If this is merged" in summary
    pull.push({FILE: "cherry_pick: {targets: mine}"})
    assert verdict(sheriff, repo, pull.head_sha)[0] == "success"
    assert verdict(sheriff, repo, bystander.head_sha) is None
    assert targets(sheriff, repo) == ("lts",)


def test_a_file_from_before_sheriff_is_found_and_its_schedule_kept(sheriff):
    repo = sheriff.github.create_repository("acme/older")
    repo.commit("main", {FILE: "sync: {lts: {schedule: '5 4 1 1 *'}}"})
    sheriff.settle()
    assert sheriff.service.policy(repo.full_name) is None

    def scheduled():
        ours = (s for s in sheriff.service.schedules() if s.ticket.payload["repo"] == "acme/older")
        return {each.ticket.name: each for each in ours}

    sheriff.set_policy(repo, "allow_override: true")
    assert "sync" not in scheduled()
    sheriff.service.queue.put(scheduled()[RefreshOverride.name].ticket)
    sheriff.settle()
    assert scheduled()["sync"].cron == "5 4 1 1 *"


def installed_late(sheriff, name, content):
    repo = sheriff.github.create_repository(name)
    repo.commit("main", {FILE: content})
    sheriff.settle()
    sheriff.set_policy(repo, "allow_override: true")
    return repo, repo.open_issue("Notes")


@pytest.mark.parametrize("rest", ["", TYPO], ids=["good", "typo"])
def test_a_dry_run_from_before_sheriff_holds_for_the_first_command(sheriff, rest):
    repo, issue = installed_late(sheriff, f"acme/watching-{len(rest)}", f"dry_run: true\n{rest}")
    before = writes(sheriff)
    assert sheriff.ask(issue, "!help") is None
    assert writes(sheriff) == before
    recorded = withheld.recent(sheriff.service.database, repo.full_name)
    assert "Comment on #1" in [each.summary for each in recorded]
    repo.commit("main", {FILE: GOOD})
    assert targets(sheriff, repo) == ("lts",)
    assert sheriff.comments(issue) == []


def test_the_first_job_waits_out_an_outage_for_the_file_but_not_a_refusal(sheriff):
    repo, issue = installed_late(sheriff, "acme/unread", GOOD)
    sheriff.github.fail("GET", "/unread/contents/", 403)
    assert "!cherry-pick" in sheriff.ask(issue, "!help")
    assert targets(sheriff, repo) == ("*",)
    sheriff.github.fail("GET", "/unread/contents/", 502, times=3)
    assert "!cherry-pick" in sheriff.ask(issue, "!help")
    assert targets(sheriff, repo) == ("lts",)


def test_the_file_changes_what_webhooks_mean_and_can_begin_and_end_a_dry_run(sheriff, repo):
    issue, before = repo.open_issue("Notes"), writes(sheriff)
    repo.commit("main", {FILE: "dry_run: true\ncherry_pick: {pytorchbot: true}"})
    sheriff.settle()
    assert sheriff.ask(issue, "@pytorchbot cherry-pick --onto lts") is None
    [last, *_] = withheld.recent(sheriff.service.database, repo.full_name)
    assert (last.summary, last.number, last.url) == ("Comment on #1", 1, issue.html_url)
    assert writes(sheriff) == before
    ended = repo.commit("main", {FILE: ""})
    assert verdict(sheriff, repo, ended)[0] == "success"
    assert sheriff.comments(issue) == []


def test_a_stored_file_that_no_longer_fits_still_keeps_its_dry_run(sheriff):
    database, stale = sheriff.service.database, b"dry_run: yes\nsync: {lts: {carry: {skip: a}}}"
    overrides.save(database, "acme/stale", overrides.Override(stale))
    config = Config.model_validate({"repositories": ["acme/stale"]})
    assert policy_in_force(config, database, "acme/stale") == Policy(dry_run=True)


@pytest.mark.parametrize(
    ("entries", "mistake"),
    [
        ([(FILE, "symlink", 9)], f"{FILE} is a symlink. Make it an ordinary file."),
        ([(FILE, "dir", 0)], f"{FILE} is a folder. Make it an ordinary file."),
        ([(FILE, "file", 0)], f"{FILE} is a submodule. Make it an ordinary file."),
        ([(FILE, "file", 10**8)], f"{FILE} is over the limit of 64 KB. Is it the right file?"),
        ([(FILE, "file", 9), (".github/Sheriff.yml", "file", 9)], f"There are both {FILE} and .github/Sheriff.yml. Keep one."),
    ],
)  # fmt: skip
def test_what_only_has_the_files_name_is_a_mistake(entries, mistake):
    listing = [dict(zip(("path", "type", "size"), entry, strict=True)) for entry in entries]
    answers = {"/contents/.github": listing, f"/contents/{FILE}": {"type": "submodule"}}
    github = SimpleNamespace(get=lambda path, ref: answers[path])
    assert read_override(github, Policy(), "main").mistake == mistake


@pytest.mark.parametrize(
    ("commits", "looks"),
    [
        ([["README", ".github/workflows/sheriff.yml", f"docs/{FILE}"]], False),
        ([[f"{FILE}/inside"], ["README"]], True),
        ([], True),
        ([["README"]] * 2048, True),
        ([["README"] * 3000], True),
    ],
    ids=["ordinary", "folder", "no commits", "too many commits", "too many files"],
)
def test_a_push_is_looked_into_unless_it_surely_left_the_file_alone(commits, looks):
    listed = [{"id": "1", "message": "", "modified": paths} for paths in commits]
    event = PushEvent(
        repo="acme/lab", ref="refs/heads/main", trunk="main", before="0", after="1", commits=listed
    )
    assert bool(list(refresh_override(event, Policy()))) == looks
