import pytest

from bot.config import override
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput
from tests.config.keys import is_operators, keys_of

OPERATORS = Policy.model_validate(
    {
        "upstreams": "pytorch/pytorch",
        "cherry_pick": {"targets": ["release/*", "lts"], "test_on": "h100"},
        "sync": {
            "2.9": {
                "schedule": "0 6 * * *",
                "upstream": "pytorch/pytorch:release/2.9",
                "carry": {"from": "2.8", "upstream": "pytorch/pytorch:release/2.8"},
            }
        },
    }
)
# A new key goes here only if it spends no runner time, lets the token read nothing more, and makes
# Sheriff believe nobody new. Otherwise it goes in OPERATORS_KEYS or ONE_WAY_KEYS.
REPOSITORYS_KEYS = {
    "cherry_pick": "targets label branch title body on_conflict copy_labels copy_reviewers pytorchbot",
    "sync.*": "schedule labels milestones reverts carry.skip max_open_prs max_open_drafts frozen",
    "diagnosis": "automatic comment update_seconds baseline_commits reports unstable_jobs flaky_days",
    "audit": "devices fail_on_lost_tests",
    "gate": "enabled required required_in_queue ignore quiet_seconds start_minutes stall_hours "
    "pass_without_ci warn_on_ignored",
    "merge": "method",
    "trunk": "action culprits_per_day on_call opt_out_label revert_label",
}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
CLEAN = "cherry_pick:\n  targets: ['2.10']\n"


def judge(content, policy=OPERATORS):
    return override.judge(policy, content.encode() if isinstance(content, str) else content, "F")


def mistake(content, policy=OPERATORS):
    with pytest.raises(BadInput) as refusal:
        judge(content, policy)
    return str(refusal.value)


def nested(key, value):
    names = key.replace("*", "next").split(".")
    return "".join(f"{{{name}: " for name in names) + value + "}" * len(names)


def test_someone_has_decided_for_each_key_whether_a_repository_may_set_it():
    free = [f"{top}.{key}" for top, keys in REPOSITORYS_KEYS.items() for key in keys.split()]
    refused = filter(is_operators, keys_of(Policy))
    assert sorted([*free, *refused, "sign_off", *override.ONE_WAY_KEYS]) == sorted(keys_of(Policy))


def test_what_is_the_operators_is_refused_by_name():
    servers = Config.model_fields.keys() - {"dry_run", "repositories"}
    for key in {*override.OPERATORS_KEYS, *servers}:
        place = key.replace("*", "next")
        assert mistake(nested(key, "x")).startswith(f"F: {place}: only Sheriff's operator can set")


@pytest.mark.parametrize(("key", "quiet"), override.ONE_WAY_KEYS.items())
def test_a_switch_moves_only_towards_less(key, quiet):
    to_less, to_more = nested(key, str(quiet)), nested(key, "no" if quiet else "yes")
    less, more = (Policy.model_validate(setting(key, value)) for value in (quiet, not quiet))
    assert judge(to_less, more) == less
    assert judge(to_more, more) == more
    assert mistake(to_more, less).startswith(f"F: {key}: only Sheriff's operator can switch this")
    assert override.apply(less, to_more.encode()) == less  # the file was there first


def setting(key, value):
    top, _, rest = key.partition(".")
    return {top: setting(rest, value) if rest else value}


def test_mappings_merge_and_lists_replace():
    policy = judge(
        "cherry_pick: {targets: next, test_on: }\n"
        "sync: {2.9: {frozen: true, carry: {skip: '#12'}}, 2.10: &hourly {schedule: '@hourly'},\n"
        "       2.11: {<<: *hourly, reverts: false}, 2.12: }\n"
    )
    assert (policy.cherry_pick.targets, policy.cherry_pick.test_on) == (("next",), "h100")
    assert policy.upstreams == ("pytorch/pytorch",)
    schedules = {branch: each.schedule for branch, each in policy.sync.items()}
    assert schedules == {"2.9": "0 6 * * *", "2.10": "@hourly", "2.11": "@hourly", "2.12": None}
    old = policy.sync["2.9"]
    assert (old.frozen, old.carry.skip, old.carry.previous) == (True, ("#12",), "2.8")
    assert old.upstream == OPERATORS.sync["2.9"].upstream


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "---\n", "sync:\ngate:\n"])
def test_a_file_with_no_settings_changes_nothing(content):
    assert judge(content) == OPERATORS


@pytest.mark.parametrize(
    "content", [CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16")]
)
def test_a_file_as_people_save_it(content):
    assert judge(content).cherry_pick.targets == ("2.10",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gate: {enable: true}", ": gate: unknown key 'enable'; did you mean 'enabled'?"),
        ("dry-run: true", ": unknown key 'dry-run'; did you mean 'dry_run'?"),
        ("repositories: {acme/lab: }", ": repositories: this file is for one repository; move its keys to the top level"),
        ("sync: {2.9: {<<: {upstream: 'a/b:c'}}}", ": sync.2.9.upstream: only Sheriff's operator can set this, in config.yaml, as it widens what Sheriff reads"),
        ("sync: {a: {schedule: '* * * * * *'}}", ": sync.a.schedule: write five fields, with none for seconds"),
        pytest.param("sync:\n" + "".join(f"  b{n}:\n" for n in range(51)), ": sync: list at most 50 branches", id="branches"),
        ("../../etc/passwd", ": write `key: value` pairs here"),
        pytest.param(BOMB, ", line 16: aliases repeat too much; write the values out.", id="bomb"),
        ("gate: &self {ignore: *self}", ", line 1: aliases repeat too much; write the values out."),
        ("? [a]\n: b", ", line 1: a key must be a single name."),
        ('sync: {"a\\0": }', ", line 1: an escape here stands for no character; remove it."),
        ('gate: {ignore: "\\ud800"}', ", line 1: an escape here stands for no character; remove it."),
        ('gate: "\\UFFFFFFFF"', " has a `!!` tag or an escape that is wrong. Remove it."),
        ("dry_run: !!bool maybe", " has a `!!` tag or an escape that is wrong. Remove it."),
        ("gate: !!timestamp now", " has a `!!` tag or an escape that is wrong. Remove it."),
        pytest.param("#" * 64_001, " is over the limit of 64 KB. Is it the right file?", id="huge"),
    ],
)  # fmt: skip
def test_a_mistake_is_named(content, message):
    assert mistake(content) == f"F{message}"


@pytest.mark.parametrize(
    ("content", "asks"),
    [
        (b"dry_run: yes\ngate: {enable: true}", True),
        (b"\xef\xbb\xbfdry_run: true\r\ngate:\r\n\tenabled: true", True),
        (b"# dry_run: true\ngate: [", False),
        (b"dry_run: false\ngate: 1", False),
        (b"dry_run: maybe", False),
        (b"[dry_run]", False),
    ],
)
def test_a_wish_for_a_dry_run_is_seen_through_other_mistakes(content, asks):
    assert override.is_dry(content) == asks


def test_a_dry_run_at_the_top_covers_every_repository():
    listed = {"acme/lab": None, "acme/live": {"dry_run": False}}
    config = Config.model_validate({"dry_run": True, "repositories": listed})
    assert [config.policy(name).dry_run for name in listed] == [True, True]
    assert config.policy("acme/other") is None
