"""One job on a runner: real shell steps in a scratch workspace. `container:` is not honoured."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from tests.fake_github.actions.expressions import BadExpression, expand, holds, text
from tests.fake_github.actions.uses import ACTIONS, StepFailed
from tests.fake_github.payloads.accounts import timestamp
from tests.fake_github.state.jobs import stamped

_NAME = "runner-1"
_SHELLS = {
    None: "bash -e {0}",
    "bash": "bash --noprofile --norc -eo pipefail {0}",
    "sh": "sh -e {0}",
    "python": "python {0}",
}
_FILES = ("ENV", "OUTPUT", "PATH", "STEP_SUMMARY")
_ASSIGNMENT = re.compile(r"^([^=\n]+?)(?:<<(.+)\n((?s:.*?))\n?^\2$|=(.*))", re.MULTILINE)


class Runner:
    def __init__(self, job, key, contexts):
        self.job, self.repo, self.github = job, job.repo, job.repo.github
        self._workflow = job.run.document
        self._spec = self._workflow["jobs"][key]
        self._contexts = {**contexts, "steps": {}, "env": {}, "job": {"status": "success"}}
        self._contexts["github"] = {**contexts["github"], "job": key}
        self._path = [str(Path(sys.executable).parent), os.environ["PATH"]]
        self._log, self._steps = ["\ufeff"], []
        self._process = None
        self._interrupted = False

    def work(self):
        with self.repo.acting():
            if self.job.status != "queued":
                return
            self.job.start(_NAME)
        with tempfile.TemporaryDirectory(dir=self.github.folder, prefix="runner-") as home:
            self._set_up(Path(home))
            for step in self._spec["steps"]:
                self._step(step)
        self.github.tokens.holder(self.token).expires_at = 0
        self.job.outputs = self._texts(self._spec.get("outputs"))
        with self.repo.acting():
            if self.job.status == "completed":  # cancelled meanwhile
                self.job.write_log("".join(self._log))
            else:
                self.job.finish(self._contexts["job"]["status"], "".join(self._log), self._steps)

    def interrupt(self):
        self._interrupted = True
        self._kill()

    def say(self, message):
        self._log.append(stamped(message.replace(self.token, "***")))

    def spawn(self, command, folder, environment=None):
        """Run a command, with its output going to the log."""
        with tempfile.TemporaryFile() as output:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=self._environment() | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                code = self._process.wait(0 if self._interrupted else self._deadline - time.time())
            except subprocess.TimeoutExpired:
                code = None
            self._kill()
            self._process.wait()
            self._process = None
            output.seek(0)
            if written := output.read():
                self.say(written.decode(errors="replace"))
        if code is None or self._interrupted:
            raise StepFailed("The operation was canceled.")
        if code:
            raise StepFailed(f"Process completed with exit code {code}.")

    def _kill(self):
        if process := self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _set_up(self, home):
        self._home, self._temp = home, home / "_temp"
        self.workspace = home / self.repo.name / self.repo.name
        self.workspace.mkdir(parents=True)
        self._temp.mkdir()
        permissions = self._spec.get("permissions", self._workflow.get("permissions"))
        self.token = self.github.tokens.for_job(self.repo, permissions)
        contexts, event = self._contexts, self._temp / "event.json"
        event.write_text(json.dumps(contexts["github"]["event"]))
        contexts["github"] |= {"workspace": str(self.workspace), "event_path": str(event)}
        contexts["runner"] = {"name": _NAME, "os": "Linux", "arch": "X64", "temp": str(self._temp)}
        self._variables = {
            f"{context}_{name}".upper(): value
            for context in ("github", "runner")
            for name, value in contexts[context].items()
            if isinstance(value, str)
        }
        contexts["github"]["token"] = self.token  # in the context, but not in the environment
        contexts["secrets"] = {"GITHUB_TOKEN": self.token, **self.repo.secrets}
        for level in (self._workflow, self._spec):
            contexts["env"] |= self._texts(level.get("env"))
        self._job_deadline = self._deadline_of(self._spec)

    def _step(self, step):
        contexts, status = self._contexts, self._contexts["job"]["status"]
        command = (step.get("uses") or step["run"]).strip().partition("\n")[0]
        name, started_at, outputs = step.get("name", f"Run {command}"), time.time(), {}
        try:
            name, outcome = text(expand(name, contexts)), "skipped"
            if not self._interrupted and holds(step.get("if"), contexts, status):
                self.say(f"##[group]Run {command}\n##[endgroup]")
                self._deadline = min(self._job_deadline, self._deadline_of(step))
                self._perform(step, outputs)
                outcome = "success"
        except (StepFailed, BadExpression, OSError) as error:
            self.say(f"##[error]{error}")
            outcome = "cancelled" if time.time() >= self._job_deadline else "failure"
        forgiven = outcome == "failure" and expand(step.get("continue-on-error"), contexts)
        conclusion = "success" if forgiven else outcome
        if conclusion in ("failure", "cancelled") and status == "success":
            contexts["job"]["status"] = conclusion
        result = {"outputs": outputs, "outcome": outcome, "conclusion": conclusion}
        contexts["steps"][step.get("id", "")] = result
        times = {"started_at": timestamp(started_at), "completed_at": timestamp(time.time())}
        self._steps.append({"name": name, "conclusion": conclusion, **times})

    def _perform(self, step, outputs):
        if "run" in step:
            self._script(step, outputs)
        elif action := ACTIONS.get(name := step["uses"].partition("@")[0]):
            outputs |= action(self, self._texts(step.get("with"))) or {}
        elif folder := self.github.composite_actions.get(name):
            self._composite(folder, self._texts(step.get("with")))
        else:
            self.github.violations.append(f"the stand-in cannot run {step['uses']}")
            raise StepFailed(f"Unable to resolve action `{step['uses']}`")

    def _composite(self, folder, given):
        """Its steps see only its own inputs and steps, and no secrets."""
        action, outer = yaml.safe_load((folder / "action.yml").read_text()), self._contexts
        defaults = {name: each.get("default") for name, each in action.get("inputs", {}).items()}
        own = {"inputs": self._texts(defaults) | given, "steps": {}, "job": {"status": "success"}}
        self._contexts = {name: it for name, it in outer.items() if name != "secrets"} | own
        self._variables["GITHUB_ACTION_PATH"] = str(folder)
        listed = len(self._steps)
        for step in action["runs"]["steps"]:
            if "run" in step and "shell" not in step:
                self.github.violations.append(f"{folder}/action.yml: a step has no `shell`")
            self._step(step)
        del self._steps[listed:], self._variables["GITHUB_ACTION_PATH"]
        self._contexts = outer
        if own["job"]["status"] != "success":
            raise StepFailed("A step of the action failed.")

    def _script(self, step, outputs):
        defaults = (
            level.get("defaults", {}).get("run", {}) for level in (self._workflow, self._spec)
        )
        step = {key: value for level in (*defaults, step) for key, value in level.items()}
        own = self._texts(step.get("env"))
        contexts = {**self._contexts, "env": self._contexts["env"] | own}
        folder = Path(tempfile.mkdtemp(dir=self._temp))
        script, files = folder / "step", {name: folder / name for name in _FILES}
        script.write_text(text(expand(step["run"], contexts)))
        for name, file in files.items():
            file.touch()
            own[f"GITHUB_{name}"] = str(file)
        shell = _SHELLS.get(step.get("shell"), step.get("shell"))
        command = [word.replace("{0}", str(script)) for word in shlex.split(shell)]
        try:
            self.spawn(
                command, self.workspace / expand(step.get("working-directory", ""), contexts), own
            )
        finally:
            outputs |= _assignments(files["OUTPUT"])
            self._contexts["env"] |= _assignments(files["ENV"])
            self._path[:0] = reversed(files["PATH"].read_text().splitlines())
            self.job.summary += files["STEP_SUMMARY"].read_text()

    def _environment(self):
        return {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "HOME": str(self._home),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join(self._path),
            **self.repo.runner_environment,
            **self._contexts["env"],
            **self._variables,
        }

    def _texts(self, mapping):
        return {key: text(value) for key, value in expand(mapping or {}, self._contexts).items()}

    def _deadline_of(self, spec):
        return time.time() + 60 * float(expand(spec.get("timeout-minutes", 360), self._contexts))


def _assignments(file):
    """`name=value` lines and `name<<END` blocks."""
    return {name: block or line for name, _, block, line in _ASSIGNMENT.findall(file.read_text())}
