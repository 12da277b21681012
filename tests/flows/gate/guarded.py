"""A gated project, and its merge bot."""

from tests.flows.diagnosis.ci import SOURCE

MERGE_BOT = "pytorchmergebot"


def set_gate(sheriff, repo, settings="quiet_seconds: 0"):
    gated = f"gate: {{enabled: true, {settings}}}"
    sheriff.set_policy(repo, f"{{diagnosis: {{update_seconds: 0}}, {gated}}}")


def project(sheriff):
    repo = sheriff.watch()
    set_gate(sheriff, repo)
    repo.commit("main", {"ops.py": SOURCE}, "Start")
    return repo


def checks(sheriff, repo, sha):
    """The gate's check runs on a commit, oldest first."""
    sheriff.settle()
    return [each for each in repo.check_runs if (each.name, each.head_sha) == ("Sheriff", sha)]


def gate(sheriff, pull, sha=None):
    check = checks(sheriff, pull.repo, sha or pull.head_sha)[-1]
    return check.conclusion, check.title


def ignoring(*checks):
    """What the merge bot says. Each of `checks` is a job, a check run, or its own text."""
    listed = ", ".join(map(_listed, checks))
    return (
        "### Merge started\n"
        f"Your change will be merged while ignoring the following {len(checks)} checks: {listed}"
    )


def _listed(check):
    if isinstance(check, str):
        return check
    workflow = f"{check.run.name} / " if hasattr(check, "run") else ""
    return f"[{workflow}{check.name}]({check.html_url})"
