"""One listed repository: its own settings, its branches, its upstreams and its workflow."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config import override
from bot.config.policy import Policy
from bot.config.runners import Runner
from bot.confirm.actions.parcel import workflow_text
from bot.doctor.gather.machine import installed_git
from bot.doctor.judge import repository as judge
from bot.doctor.judge import runners
from bot.doctor.report import DoctorFinding, ok, problem, skipped
from bot.flows.overrides.reading import read_override
from bot.git.mirror import Mirror
from bot.github import actions, checks, contents, pulls, repo_settings
from bot.github.client import GitHub
from bot.github.refusals import NotFound


@dataclass
class RepositoryChecks:
    github: GitHub
    policy: Policy  # config.yaml's, until `own_settings` has run

    @cached_property
    def _settings(self) -> repo_settings.RepoSettings:
        return repo_settings.of(self.github)

    def reach(self) -> str:
        return self._settings.full_name

    def own_settings(self) -> Iterator[DoctorFinding]:
        found = self.policy.allow_override and read_override(self.github, self.policy)
        if found and found.mistake:
            trunk = self._settings.default_branch
            yield problem(
                found.mistake, f"Correct it on {trunk}. Until then, its last good copy holds."
            )
            if found.asks_for_dry_run and not self.policy.dry_run:
                yield judge.dry_run("there", found.path)
        elif found:
            before, self.policy = self.policy, override.apply(self.policy, found.content)
            yield ok(f"{found.path} is valid.")
            if self.policy.dry_run and not before.dry_run:
                yield judge.dry_run("there", found.path)

    def standing(self, by_token: bool) -> Iterator[DoctorFinding]:
        yield from judge.standing(self.github.name, self._settings, self.policy, by_token)

    def gate(self) -> Iterator[DoctorFinding]:
        """By the checks on the newest pull request."""
        newest = pulls.newest(self.github) if self.policy.gate.enabled else None
        if sha := newest and newest.head.sha:
            runs, others = (
                actions.runs_of(self.github, sha),
                checks.of_other_systems(self.github, sha),
            )
            yield from judge.never_excused(self.policy, runs, others)

    def branches(self) -> Iterator[DoctorFinding]:
        if not installed_git():
            yield skipped("fetching, branches and upstreams, as there is no git.")
            return
        yield from judge.branches(self.policy, self._branches_at(self._settings.clone_url))
        for name, named in judge.upstreams(self.policy).items():
            try:
                existing = self._branches_at(self.github.elsewhere(name).repo.clone_url)
            except NotFound:
                remedy = "Correct the name or, if it is private, install the App on it too."
                yield problem(f"Sheriff can't see the upstream {name}.", remedy)
                continue
            for key, branch in named.items():
                yield from judge.branch_exists(branch, existing, key)

    def workflow(self, runner: Runner) -> Iterator[DoctorFinding]:
        path, trunk = f".github/workflows/{runner.workflow}", self._settings.default_branch
        found = runners.Workflow(
            repo=self.github.name,
            default_branch=trunk,
            on_default_branch=self._file(path, trunk) is not None,
            state=repo_settings.workflow_state(self.github, runner.workflow),
            ref_exists=repo_settings.has_ref(self.github, runner.ref),
            at_ref=self._file(path, runner.ref),
        )
        yield from runners.workflow(runner, found, workflow_text())

    def _branches_at(self, url: str) -> dict[str, str]:
        with TemporaryDirectory(prefix="sheriff-") as folder:
            return Mirror(Path(folder, "empty.git"), url, self.github.token).branches()

    def _file(self, path: str, ref: str) -> bytes | None:
        with suppress(NotFound):
            return contents.read(self.github, path, ref)
        return None
